import type { Stance } from '../capacity/line.js';
import type { Seat } from '../capacity/seat.js';
import type { SessionDriver } from './session-driver.js';

/** How soon a turn that kept its place for its background work offers it again. */
const RECHECK_MS = 5_000;

/** The effects of a session's sleeping and waking, and its dealings with those who wait for its place. */
export class SleepDriver {
  readonly seat: Seat;
  readonly #session: SessionDriver;
  /** The wait for a person that has lasted `idleMs`, while it lasts. */
  #overdue?: { recheck?: unknown };
  /** From the moment that a turn is told to park until the session sleeps. */
  #parking = false;

  constructor(session: SessionDriver) {
    this.#session = session;
    this.seat = session.services.capacity.seat(session.config.options.agent, () => this.#giveWay());
  }

  /** Whether a request that is cut off can be answered later. */
  get canPark(): boolean {
    return this.#session.agent.isResumable && this.#session.services.store.retention !== 'none';
  }

  /** Tells the lines what this session would do if its place were wanted. */
  takeStance(): void {
    const { turn, agent } = this.#session;
    // A new session's caller is about to send, and a sleep now would launch the agent twice.
    if (this.#stance === 'spare' && !turn && agent.isAwake) setImmediate(() => this.seat.setStance(this.#stance));
    else this.seat.setStance(this.#stance);
  }

  setOverdue(overdue: boolean): void {
    if (this.#overdue?.recheck) this.#session.services.clock.clearTimeout(this.#overdue.recheck);
    this.#overdue = overdue && this.canPark ? {} : undefined;
    this.takeStance();
  }

  /** Whether to go through with a sleep. A prompt that has come meanwhile calls it off, unless others are waiting. */
  async maySleep(): Promise<boolean> {
    const { agent, queue } = this.#session;
    return (await agent.isDispensable()) && (!queue.first || this.seat.isProcessWanted);
  }

  announceAsleep(): void {
    this.#parking = false;
    this.seat.free();
    this.#session.turn = undefined;
    this.#session.journal.append(null, { type: 'session.asleep', data: {} });
  }

  /** Lets go of what the store can give back. */
  shed(): void {
    const { feed, turns, journal, services } = this.#session;
    queueMicrotask(() => journal.rest());
    if (services.store.retention === 'none') return;
    feed.forget();
    turns.forget();
  }

  get #stance(): Stance {
    const snapshot = this.#session.actor.getSnapshot();
    if (snapshot.matches({ live: { idle: 'resting' } })) return this.#session.agent.isResumable ? 'spare' : 'using';
    if (this.#parking || snapshot.matches({ live: 'drowsy' }) || !snapshot.matches('live')) return 'leaving';
    return this.#overdue && !this.#overdue.recheck ? 'overdue' : 'using';
  }

  #giveWay(): void {
    if (this.#overdue) void this.#park(this.#overdue);
    else this.#session.tell({ type: 'sleep' });
  }

  async #park(wait: { recheck?: unknown }): Promise<void> {
    const { agent, services } = this.#session;
    const dispensable = await agent.isDispensable();
    if (this.#overdue !== wait) return;
    this.#parking = dispensable;
    if (dispensable) this.#session.turn?.park();
    else wait.recheck = services.clock.setTimeout(() => this.setOverdue(true), RECHECK_MS);
    this.takeStance();
  }
}
