import { type Actor, createActor, type InspectionEvent } from 'xstate';
import { LIMIT_CHECK_MS, type LimitEvent, limitMachine } from '../../../machines/charts/limit-machine.js';
import type { Clock } from '../../../machines/contract/index.js';
import type { UsageLimit } from '../../../store/store.js';

/** A turn that waits for a usage limit. */
export interface Waiter {
  /** The time of day at which it has waited too long. */
  deadline: number;
  /** Lets its session take it again. */
  release(): void;
  /** Ends it. */
  outlast(): void;
}

/** What a limit needs of its runtime. */
export interface LimitParts {
  clock: Clock;
  inspect?: (event: InspectionEvent) => void;
  /** Called once no turn waits any more. */
  forget(): void;
}

const limits = new WeakMap<object, ReachedLimit>();
const limitOf = ({ system }: { system: object }): ReachedLimit => limits.get(system) as ReachedLimit;

/** `limitMachine` with its real effects. */
export const wiredLimit = limitMachine.provide({
  actions: {
    readTime: (scope) => limitOf(scope).readTime(),
    sendProbe: (scope) => limitOf(scope).sendProbe(),
    releaseAll: (scope) => limitOf(scope).releaseAll(),
  },
  delays: { check: (scope) => limitOf(scope).untilCheck() },
});

/** The turns of one runtime that wait for one login's limit. `limitMachine` decides when they go on. */
export class ReachedLimit {
  /** What the latest turn to meet it has learned. */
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
    limits.set(this.#actor.system, this);
    this.#actor.start().send({ type: 'hit' });
  }

  /** Whether a turn would have to wait. */
  holds(waiter: Waiter | undefined): boolean {
    return waiter === undefined || waiter !== this.#probe;
  }

  join(waiter: Waiter): void {
    this.#waiters.add(waiter);
  }

  hit(limit: UsageLimit): void {
    this.limit = limit;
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

  untilCheck(): number {
    const left = this.limit.retryAt - this.#clock.now();
    return this.#probe ? LIMIT_CHECK_MS : Math.max(1, Math.min(left, LIMIT_CHECK_MS));
  }

  readTime(): void {
    const now = this.#clock.now();
    const { retryAt, resetsAt } = this.limit;
    // After a long sleep the limit may have lifted too, so a turn is given up only while it would still have to wait.
    const isDue = now >= retryAt;
    for (const waiter of isDue && !this.#probe ? [] : [...this.#waiters])
      if (waiter.deadline <= now && waiter !== this.#probe) waiter.outlast();
    this.#tell({ type: 'time', isDue, hasResetTime: resetsAt !== undefined });
  }

  sendProbe(): void {
    if (this.#probe) return;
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
