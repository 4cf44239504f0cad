import { type Actor, createActor, type InspectionEvent } from 'xstate';
import { LIMIT_CHECK_MS, type LimitEvent, limitMachine } from '../../../machines/charts/limit-machine.js';
import type { Clock } from '../../../machines/contract/index.js';
import type { UsageLimit } from '../../../store/store.js';
import { Drivers } from '../async/drivers.js';

/** A turn that waits for a usage limit. */
export interface Waiter {
  /** The time of day at which it has waited too long. */
  deadline: number;
  /** Lets its session take it again. */
  release(): void;
  /** Ends it, unless its session has taken it. */
  outlast(): void;
}

/** What a limit needs of its runtime. */
export interface LimitParts {
  clock: Clock;
  inspect?: (event: InspectionEvent) => void;
  /** Called once no turn waits any more. */
  forget(): void;
}

const limits = new Drivers<ReachedLimit>();

/** `limitMachine` with its real effects. */
const wiredLimit = limitMachine.provide({
  actions: {
    readTime: (scope) => limits.of(scope).readTime(),
    failOverdue: (scope) => limits.of(scope).failOverdue(),
    sendProbe: (scope) => limits.of(scope).sendProbe(),
    releaseAll: (scope) => limits.of(scope).releaseAll(),
  },
  delays: { due: (scope) => limits.of(scope).untilDue() },
});

/** The turns of one runtime that wait for one login's limit. `limitMachine` decides when they go on. */
export class ReachedLimit {
  /** Of those that turns have met, the one that is due first. */
  limit: UsageLimit;
  readonly #clock: Clock;
  readonly #waiters = new Set<Waiter>();
  readonly #actor: Actor<typeof limitMachine>;
  readonly #forget: () => void;
  #probe?: Waiter;

  constructor(limit: UsageLimit, first: Waiter, { clock, inspect, forget }: LimitParts) {
    this.limit = limit;
    this.#clock = clock;
    this.#waiters.add(first);
    this.#forget = forget;
    this.#actor = createActor(wiredLimit, { id: `limit:${limit.login.slice(0, 8)}`, clock, inspect });
    limits.set(this.#actor, this);
    this.#actor.start().send({ type: 'hit' });
  }

  /** Whether a turn would have to wait. */
  holds(waiter: Waiter | undefined): boolean {
    return waiter === undefined || waiter !== this.#probe;
  }

  /** Whether a turn has joined, and is not the probe. */
  keepsWaiting(waiter: Waiter): boolean {
    return this.#waiters.has(waiter) && waiter !== this.#probe;
  }

  join(waiter: Waiter): void {
    this.#waiters.add(waiter);
  }

  /** A limit that is due later may be another model's, so it delays no turn that waits already. */
  hit(limit: UsageLimit): void {
    const { retryAt } = this.limit;
    if (retryAt <= this.#clock.now() || limit.retryAt < retryAt) this.limit = limit;
    this.#probe = undefined;
    this.#tell({ type: 'hit' });
  }

  /** Takes a turn off the list, because the model has `answered` it or because it has ended. */
  leave(waiter: Waiter, answered: boolean): void {
    const wasProbe = waiter === this.#probe;
    this.#waiters.delete(waiter);
    if (wasProbe) this.#probe = undefined;
    if (this.#waiters.size === 0) this.#tell({ type: 'unwanted' });
    else if (wasProbe) this.#tell({ type: answered ? 'passed' : 'probe.ended' });
  }

  untilDue(): number {
    return Math.max(1, Math.min(this.limit.retryAt - this.#clock.now(), LIMIT_CHECK_MS));
  }

  readTime(): void {
    const { retryAt, resetsAt } = this.limit;
    this.#tell({ type: 'time', isDue: this.#clock.now() >= retryAt, hasResetTime: resetsAt !== undefined });
  }

  failOverdue(): void {
    for (const waiter of [...this.#waiters])
      if (waiter !== this.#probe && waiter.deadline <= this.#clock.now()) waiter.outlast();
  }

  sendProbe(): void {
    [this.#probe] = this.#waiters;
    this.#probe?.release();
  }

  releaseAll(): void {
    this.#forget();
    for (const waiter of this.#waiters) waiter.release();
  }

  #tell(event: LimitEvent): void {
    if (this.#actor.getSnapshot().status === 'active') this.#actor.send(event);
  }
}
