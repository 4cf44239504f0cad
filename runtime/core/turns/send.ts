import { randomUUID } from 'node:crypto';
import { ReinsError } from '../../../machines/contract/index.js';
import { onAbort } from '../async/on-abort.js';
import type { SessionSource, TurnSource } from '../events/sources.js';
import type { PreparedTurn } from '../options/turn-options.js';
import type { SessionDriver } from '../session/session-driver.js';
import type { LiveTurn } from './turn-cache.js';
import { abortedBefore, turnInProgress } from './turn-error.js';
import { recordOf, refuseOtherInput } from './turn-input.js';

/** Accepts a turn, or finds the one that has its id already. Calls for one session must not overlap. */
export async function accept(session: SessionDriver, source: SessionSource, prepared: PreparedTurn): Promise<LiveTurn> {
  const { id, input } = prepared;
  const known = id === undefined ? undefined : await findTurn(session, source, id);
  if (!known) return begin(session, prepared);
  refuseOtherInput(known.id, known.input, recordOf(input, session.secrets.redact));
  session.queue.judgeBy(known.id, prepared.schema);
  return known;
}

async function findTurn(session: SessionDriver, source: SessionSource, id: string): Promise<TurnSource | undefined> {
  const turn = await source.findTurn(id);
  if (turn) return turn;
  session.refuseEnded();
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
  session.refuseEnded();
  const { active } = session.queue;
  if (whenBusy !== 'queue' && active) throw turnInProgress(active.id);
  if (signal?.aborted) throw abortedBefore('sent', signal);
  const turnId = id ?? randomUUID();
  session.trace?.sending(turnId);
  const { turn } = session.accept(turnId, input, { named: id !== undefined, schema });
  const stopListening = onAbort(signal, () => turn.cancel());
  if (signal) turn.ended().then(stopListening, stopListening);
  return turn;
}
