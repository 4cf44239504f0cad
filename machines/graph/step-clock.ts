import type { AnyActorRef } from 'xstate';
import type { Clock } from '../contract/timeouts.js';
import { beforeEachTimer } from './xstate-internals.js';

interface Timer {
  due: number;
  callback(): void;
  owner?: { actor: AnyActorRef; type: string };
}

/**
 * A simulated clock that can also fire one chosen timeout of a machine. Users set their own timeouts, so a test must
 * be able to take them in any order, which moving time forward cannot.
 */
export class StepClock implements Clock {
  readonly #timers = new Set<Timer>();
  #now = 0;
  #owner?: Timer['owner'];

  now(): number {
    return this.#now;
  }

  setTimeout(callback: () => void, ms: number): unknown {
    const timer = { due: this.#now + ms, callback, owner: this.#owner };
    this.#owner = undefined;
    this.#timers.add(timer);
    return timer;
  }

  clearTimeout(handle: unknown): void {
    this.#timers.delete(handle as Timer);
  }

  /** Learns whose each timer of an actor's system is. Call it before the actor starts. */
  watch(root: AnyActorRef): void {
    beforeEachTimer(root, (actor, { type }) => {
      this.#owner = { actor, type };
    });
  }

  /** Fires the timer that would send an event of this type to this actor. Time stands still. */
  fire(actor: AnyActorRef, type: string): void {
    const timer = [...this.#timers].find(({ owner }) => owner?.actor === actor && owner.type === type);
    if (!timer) throw new Error(`No timer is set for "${type}".`);
    this.#run(timer);
  }

  /** Moves to the earliest timer that is due by `limit`, and fires it. With none, moves to `limit` and returns false. */
  tick(limit: number): boolean {
    const [timer] = [...this.#timers].filter(({ due }) => due <= limit).sort((a, b) => a.due - b.due);
    this.#now = Math.max(this.#now, timer?.due ?? limit);
    if (timer) this.#run(timer);
    return timer !== undefined;
  }

  #run(timer: Timer): void {
    this.#timers.delete(timer);
    timer.callback();
  }
}
