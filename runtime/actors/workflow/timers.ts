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

type Pending = { source: AnyActorRef; timer: Timer };

/** Timers stand still while the computer sleeps, and Node's cannot count 25 days, so a long one reads the time of day this often. */
const MAX_WAIT_MS = 60_000;

/**
 * A workflow's delayed events. Each has a deadline by the time of day, which a snapshot can keep. All that are due fire
 * together, in the order of their deadlines, so they share one commit.
 */
export class Timers implements Scheduler {
  readonly #clock: Required<Clock>;
  readonly #bySource = new Map<AnyActorRef, Map<string, Pending>>();
  /** The one timer of the clock's, and its monotonic time. A cancel may leave it earlier than it need be. */
  #alarm?: { at: number; handle: unknown };
  /** No timer with a later deadline fires. */
  #until = Infinity;

  constructor(clock: Required<Clock>) {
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
    this.#bySource.set(source, (this.#bySource.get(source) ?? new Map()).set(timer.id, { source, timer }));
    this.#wakeBy(timer.dueAt);
  }

  /** Fires the timers that were due by a time, and holds the others back. */
  allowUntil(time: number): void {
    this.#until = time;
    this.#silence();
    this.#fire();
  }

  cancel(source: AnyActorRef, id: string): void {
    const own = this.#bySource.get(source);
    if (own?.delete(id) && own.size === 0) this.#bySource.delete(source);
    if (this.#bySource.size === 0) this.#silence();
  }

  cancelAll(source: AnyActorRef): void {
    for (const { id } of this.of(source)) this.cancel(source, id);
  }

  #wakeBy(dueAt: number): void {
    if (dueAt > this.#until) return;
    const wait = Math.min(Math.max(0, dueAt - this.#clock.now()), MAX_WAIT_MS);
    const at = this.#clock.monotonic() + wait;
    if (this.#alarm && this.#alarm.at <= at) return;
    this.#silence();
    this.#alarm = { at, handle: this.#clock.setTimeout(() => this.#fire(), wait) };
  }

  #silence(): void {
    if (this.#alarm) this.#clock.clearTimeout(this.#alarm.handle);
    this.#alarm = undefined;
  }

  #fire(): void {
    this.#alarm = undefined;
    const now = Math.min(this.#clock.now(), this.#until);
    const due = this.#all().filter(({ timer }) => timer.dueAt <= now);
    for (const pending of due.sort((a, b) => a.timer.dueAt - b.timer.dueAt)) {
      const { source, timer } = pending;
      if (this.#bySource.get(source)?.get(timer.id) !== pending) continue;
      this.cancel(source, timer.id);
      if (timer.target.getSnapshot().status === 'active') relay(source, timer.target, timer.event);
    }
    const next = this.#all().reduce((earliest, { timer }) => Math.min(earliest, timer.dueAt), Infinity);
    if (next < Infinity) this.#wakeBy(next);
  }

  #all(): Pending[] {
    return [...this.#bySource.values()].flatMap((own) => [...own.values()]);
  }
}
