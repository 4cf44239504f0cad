import { ReinsError } from '../../../machines/contract/index.js';

/** Older ids are forgotten, so that a host which runs for months does not grow. */
const MOST_SESSIONS = 100_000;

/**
 * The ids that callers have given to their runs, in a store that drops old sessions unasked. An id outlasts its session,
 * so that a repeat does not do the work again.
 */
export class FinishedRuns {
  readonly #bySession = new Map<string, Set<string>>();

  add(sessionId: string, turnId: string): void {
    this.#bySession.set(sessionId, (this.#bySession.get(sessionId) ?? new Set<string>()).add(turnId));
    if (this.#bySession.size > MOST_SESSIONS) this.free(this.#bySession.keys().next().value as string);
  }

  /** Refuses a run that the store does not have, if it once did. */
  refuseRepeat(sessionId: string, turnId: string): void {
    if (!this.#bySession.get(sessionId)?.has(turnId)) return;
    throw new ReinsError(
      'history_unavailable',
      `Run "${turnId}" has been made already, and the store in memory has since dropped its result. ` +
        'To keep results, give createRuntime a path as its "store". To run it again, use a new id.',
      { sessionId, turnId },
    );
  }

  /** Frees the ids of a session that the caller has had deleted. */
  free(sessionId: string): void {
    this.#bySession.delete(sessionId);
  }
}
