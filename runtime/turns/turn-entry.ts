import type { ReinsError } from '../../machines/errors.js';
import type { TurnDriver } from './turn-driver.js';

/**
 * The effects of a turn's way to its agent. A turn is marked in the store before its prompt is sent, because one
 * without the mark is sent by the session's next owner.
 */
export class TurnEntry {
  /** Whether the turn has that mark, or soon will. */
  dispatched = false;
  readonly #turn: TurnDriver;

  constructor(turn: TurnDriver) {
    this.#turn = turn;
  }

  /** Resolves once the turn is stored, with whether it can go straight to the agent. Its mark then shares that commit. */
  async record(): Promise<boolean> {
    const { agent, journal, sleep } = this.#turn.session;
    const { seq } = this.#turn.accepted;
    const direct = agent.isAwake && !journal.isPublished(seq) && !journal.mayBeStored(seq) && sleep.seat.tryTurn();
    if (direct) this.mark();
    await journal.synced();
    return direct;
  }

  async wake(signal: AbortSignal): Promise<void> {
    const { agent } = this.#turn.session;
    await agent.open(signal).catch((error: ReinsError) => {
      this.#turn.error = error;
      throw error;
    });
    if (!signal.aborted) agent.announceReady();
  }

  /** A failing store may be done without only if it cannot have the turn either. */
  dispatch(): Promise<void> {
    const { journal } = this.#turn.session;
    this.mark();
    return journal.mayBeStored(this.#turn.accepted.seq) ? journal.stored() : journal.synced();
  }

  mark(): void {
    const { agent, journal } = this.#turn.session;
    this.dispatched = true;
    if (agent.history === 'none') agent.history = 'queued';
    journal.patch({ dispatched: this.#turn.id });
  }
}
