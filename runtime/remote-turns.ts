import { NO_USAGE } from '../machines/events.js';
import type { Store } from '../store/store.js';
import type { Mailbox } from './mailbox.js';
import { notRunning } from './turns/turn-error.js';

/** Has some other runtime open a stored session, and resolves once one holds it. */
export type Place = (sessionId: string) => Promise<void>;

/** Acts on the turns of sessions that this runtime does not hold. */
export class RemoteTurns {
  /** Set where queued turns need not wait for a caller to open their session. */
  readonly place?: Place;
  readonly #store: Store;
  readonly #mailbox: Mailbox;

  constructor(store: Store, mailbox: Mailbox, place?: Place) {
    this.place = place;
    this.#store = store;
    this.#mailbox = mailbox;
  }

  /** False if the turn had ended. A queued turn of a session that nobody holds is cancelled in the store. */
  async cancel(sessionId: string, turnId: string): Promise<boolean> {
    const outcome = { status: 'cancelled' as const, text: '', usage: NO_USAGE, denied: [] };
    for (;;) {
      await this.#store.recover();
      const result = await this.#store.endWaitingTurn(sessionId, turnId, outcome);
      if (result !== 'held') return result === 'ended';
      const reply = await this.#mailbox.call<boolean>(sessionId, { type: 'cancel', turnId });
      if (reply) return reply.value;
    }
  }

  async steer(sessionId: string, turnId: string, text: string): Promise<void> {
    if (!(await this.#mailbox.call(sessionId, { type: 'steer', turnId, text }))) throw notRunning();
  }
}
