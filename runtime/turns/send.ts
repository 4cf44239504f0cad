import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ReinsError } from '../../machines/errors.js';
import type { TurnInput } from '../../machines/events.js';
import { onAbort } from '../on-abort.js';
import type { PreparedTurn } from '../options/turn-options.js';
import type { SessionSource, TurnSource } from '../reading/sources.js';
import type { SessionDriver } from '../session/session-driver.js';
import type { LiveTurn } from './turn-book.js';

/** Accepts a turn, or finds the one that has its id already. Calls for one session must not overlap. */
export async function accept(session: SessionDriver, source: SessionSource, prepared: PreparedTurn): Promise<LiveTurn> {
  const { id, input } = prepared;
  const known = id === undefined ? undefined : await findTurn(session, source, id);
  if (known) refuseOtherInput(known.id, known.input, recordOf(session, input));
  return known ?? begin(session, prepared);
}

/** A turn's input as it is published and stored. */
export function recordOf({ redact }: SessionDriver, input: TurnInput): TurnInput {
  const record = redact(input);
  return isDeepStrictEqual(record, input) ? record : { ...record, redacted: true };
}

/** Throws unless a repeated call is the same as the first. A retry may well have less time left, or another `run`'s mode. */
export function refuseOtherInput(id: string, first: TurnInput, again: TurnInput): void {
  const ignored = { timeoutMs: null, runPermissions: null };
  if (isDeepStrictEqual({ ...first, ...ignored }, { ...again, ...ignored })) return;
  throw new ReinsError('conflict', `Turn "${id}" exists with another prompt or other options. Use a new id.`);
}

async function findTurn(session: SessionDriver, source: SessionSource, id: string): Promise<TurnSource | undefined> {
  const turn = await source.findTurn(id);
  if (turn) return turn;
  refuseEnded(session);
  const { failure } = session.journal;
  if (failure) {
    throw new ReinsError(
      'store',
      `A turn with an id of yours is refused while the store fails, as it could run twice. ${failure.message}`,
      { cause: failure },
    );
  }
  if (session.services.store.retention === 'none' && session.turns.hasEvicted) {
    throw new ReinsError(
      'history_unavailable',
      `Without a store, nothing shows whether turn "${id}" has run. Leave out the id, or raise completedTurnCacheSize.`,
    );
  }
  return undefined;
}

function begin(session: SessionDriver, { id, input, schema, signal, whenBusy }: PreparedTurn): LiveTurn {
  refuseEnded(session);
  if (whenBusy !== 'queue' && session.activeTurn) throw turnInProgress(session.activeTurn.id);
  if (signal?.aborted) {
    throw new ReinsError('cancelled', 'The signal had aborted, so nothing was sent.', { cause: signal.reason });
  }
  const turnId = id ?? randomUUID();
  session.trace?.sending(turnId);
  const { turn, driver } = session.queue.add(turnId, input, { named: id !== undefined, schema });
  if (signal)
    driver.signal.addEventListener(
      'abort',
      onAbort(signal, () => turn.cancel()),
    );
  return turn;
}

/** Throws if a session takes no more calls. */
export function refuseEnded({ id, actor, error }: SessionDriver): void {
  const { status, context } = actor.getSnapshot();
  if (context.end === 'closed') {
    throw new ReinsError('session_closed', `Session "${id}" is closed. Continue it with openSession().`);
  }
  if (context.end === 'retired' || status !== 'active') throw sessionRetired(id, error);
}

/** The error for work that a retired session will not do. */
export function sessionRetired(id: string, cause: ReinsError | undefined): ReinsError {
  return new ReinsError(
    'session_retired',
    `Session "${id}" is retired. Check the workspace, then continue it with openSession().${cause ? ` The cause: ${cause.message}` : ''}`,
    { cause, sessionId: id },
  );
}

/** The error for a call that needs an idle session. */
export function turnInProgress(turnId: string | undefined): ReinsError {
  return new ReinsError(
    'turn_in_progress',
    `Turn "${turnId}" is still running. Wait for its outcome, cancel it, or send with whenBusy: 'queue'.`,
    { turnId },
  );
}
