import { setImmediate as nextTurn } from 'node:timers/promises';
import { StepClock } from '../../machines/graph/index.js';

/** A timer, the commit that it leads to, and a step that waited for that commit each take a turn of the event loop. */
const TURNS_TO_SETTLE = 6;

/** A clock for `createRuntime` that moves only when it is told to. It starts at 0. */
export class SimulatedClock extends StepClock {
  #slept = 0;

  override now(): number {
    return this.monotonic() + this.#slept;
  }

  monotonic(): number {
    return super.now();
  }

  /** Moves the time of day and no timer, as when a computer sleeps. */
  suspend(ms: number): void {
    this.#slept += ms;
  }

  /** Moves time on. Timers fire in order, those set on the way included, and the runtime reacts to each. */
  async advance(ms: number): Promise<void> {
    const limit = this.monotonic() + ms;
    do {
      for (let turns = 0; turns < TURNS_TO_SETTLE; turns++) await nextTurn();
    } while (this.tick(limit));
  }
}
