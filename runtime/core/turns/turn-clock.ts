import type { Clock } from '../../../machines/contract/index.js';

/** Measures what the turn machine's `turn` and `silence` delays have left, since a finite context cannot. */
export class TurnClock {
  readonly #clock: Required<Clock>;
  #spent: number;
  #since?: number;
  #heardAt = 0;

  constructor(clock: Required<Clock>, spent = 0) {
    this.#clock = clock;
    this.#spent = spent;
  }

  resume(): void {
    this.#since = this.#clock.monotonic();
  }

  pause(): void {
    this.#spent = this.elapsed;
    this.#since = undefined;
  }

  /** Starts the silence anew. */
  heard(): void {
    this.#heardAt = this.#clock.monotonic();
  }

  turnLeft(limit: number): number {
    return Math.max(0, limit - this.elapsed);
  }

  silenceLeft(limit: number): number {
    return Math.max(0, limit - (this.#clock.monotonic() - this.#heardAt));
  }

  get elapsed(): number {
    return this.#spent + (this.#since === undefined ? 0 : this.#clock.monotonic() - this.#since);
  }
}
