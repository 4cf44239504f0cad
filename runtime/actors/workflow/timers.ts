import { randomUUID } from 'node:crypto';
import type { AnyActorRef, AnyEventObject } from 'xstate';
import type { Clock } from '../../index.js';
import { relay, type Scheduler } from '../xstate-internals.js';

/** A delayed event. Its times are in milliseconds since the epoch. */
export interface Timer {
  id: string;
  target: AnyActorRef;
  event: AnyEventObject;
  setAt: number;
  dueAt: number;
}

/** Timers stand still while the computer sleeps, and Node's cannot count 25 days, so a long one reads the time of day this often. */
const MAX_WAIT_MS = 60_000;

/** A workflow's delayed events. Each has a deadline by the time of day, which a snapshot can keep. */
export class Timers implements Scheduler {
  readonly #clock: Clock;
  readonly #bySource = new Map<AnyActorRef, Map<string, { timer: Timer; handle: unknown }>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The timers that an actor has set. */
  of(source: AnyActorRef): Timer[] {
    return [...(this.#bySource.get(source)?.values() ?? [])].map(({ timer }) => timer);
  }

  schedule(
    source: AnyActorRef,
    target: AnyActorRef,
    event: AnyEventObject,
    delay: number,
    id: string = randomUUID(),
  ): void {
    const setAt = this.#clock.now();
    // As in XState, an earlier timer of this id still fires, and can no longer be cancelled by it.
    const earlier = this.#bySource.get(source)?.get(id)?.timer;
    if (earlier) this.set(source, { ...earlier, id: randomUUID() });
    this.set(source, { id, target, event, setAt, dueAt: Math.min(setAt + delay, Number.MAX_SAFE_INTEGER) });
  }

  /** Sets a timer for its deadline. One that is overdue fires at once. */
  set(source: AnyActorRef, timer: Timer): void {
    const left = timer.dueAt - this.#clock.now();
    const fire = (): void => {
      this.cancel(source, timer.id);
      if (timer.target.getSnapshot().status === 'active') relay(source, timer.target, timer.event);
    };
    this.cancel(source, timer.id);
    const handle =
      left > MAX_WAIT_MS
        ? this.#clock.setTimeout(() => this.set(source, timer), MAX_WAIT_MS)
        : this.#clock.setTimeout(fire, Math.max(0, left));
    this.#bySource.set(source, (this.#bySource.get(source) ?? new Map()).set(timer.id, { timer, handle }));
  }

  cancel(source: AnyActorRef, id: string): void {
    const own = this.#bySource.get(source);
    const set = own?.get(id);
    if (set) this.#clock.clearTimeout(set.handle);
    if (own?.delete(id) && own.size === 0) this.#bySource.delete(source);
  }

  cancelAll(source: AnyActorRef): void {
    for (const { id } of this.of(source)) this.cancel(source, id);
  }
}
