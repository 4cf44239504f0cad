import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ReinsError } from '../../machines/errors.js';
import type { TurnInput } from '../../machines/events.js';
import { defined } from '../options/parse.js';
import { checkTurnOptions, parseTurnProviderOptions, type TurnOptions } from '../options/turn-options.js';
import type { SessionSource, TurnSource } from '../reading/sources.js';
import type { SessionDriver } from './session-driver.js';
import type { LiveTurn } from './turn-book.js';
import { TurnDriver } from './turn-driver.js';

/** Starts a turn, or finds the one that has its id already. Resolves once the turn is stored. */
export async function send(
  session: SessionDriver,
  source: SessionSource,
  prompt: string,
  options: TurnOptions,
): Promise<TurnSource> {
  const { id, model, permissions, metadata } = options;
  const providerOptions = parseTurnProviderOptions(session.config.adapter, options.providerOptions);
  const input: TurnInput = defined({ prompt, model, permissions, providerOptions, metadata });
  checkTurnOptions(session.config, options);
  // Looking in memory again after the store has answered lets two calls that race share one turn.
  const known = id === undefined ? undefined : ((await findTurn(session, source, id)) ?? session.turns.find(id));
  if (known && !isDeepStrictEqual(known.input, session.redact(input))) {
    throw new ReinsError('conflict', `Turn "${id}" exists with another prompt or other options. Use a new id.`);
  }
  const turn: LiveTurn = known ?? begin(session, input, options);
  await session.journal.synced();
  if (turn.refusal) throw turn.refusal;
  return turn;
}

async function findTurn(session: SessionDriver, source: SessionSource, id: string): Promise<TurnSource | undefined> {
  const turn = await source.findTurn(id);
  if (turn) return turn;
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

function begin(session: SessionDriver, input: TurnInput, { id, timeoutMs, signal }: TurnOptions): LiveTurn {
  const event = { type: 'send', named: id !== undefined, timeoutMs } as const;
  const snapshot = session.actor.getSnapshot();
  if (snapshot.status !== 'active' || !snapshot.can(event)) throw refusal(session);
  if (signal?.aborted)
    throw new ReinsError('cancelled', 'The signal had aborted, so nothing was sent.', { cause: signal.reason });

  const driver = new TurnDriver(session, id ?? randomUUID(), input, timeoutMs);
  const turn = session.turns.add({ id: driver.id, seq: driver.seq, input: session.redact(input) }, () =>
    driver.cancel(),
  );
  session.turn = driver;
  session.actor.send(event);
  driver.actor = session.actor.getSnapshot().children.turn as TurnDriver['actor'];

  const cancel = (): void => void driver.cancel();
  signal?.addEventListener('abort', cancel);
  driver.actor?.subscribe({ complete: () => signal?.removeEventListener('abort', cancel), error: () => {} });
  return turn;
}

function refusal({ id, actor, turn, error }: SessionDriver): ReinsError {
  const snapshot = actor.getSnapshot();
  if (snapshot.status === 'active' && snapshot.matches({ live: 'busy' })) return turnInProgress(turn?.id);
  if (snapshot.context.end === 'closed') {
    return new ReinsError('session_closed', `Session "${id}" is closed. Continue it with openSession().`);
  }
  return new ReinsError(
    'session_retired',
    `Session "${id}" is retired. Check the workspace, then continue it with openSession(). The cause: ${error?.message}`,
    { cause: error },
  );
}

/** The error for a call that needs an idle session. */
export function turnInProgress(turnId: string | undefined): ReinsError {
  return new ReinsError('turn_in_progress', `Turn "${turnId}" is still running. Wait for its outcome, or cancel it.`, {
    turnId,
  });
}
