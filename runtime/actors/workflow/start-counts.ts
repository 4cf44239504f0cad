import type { StoredMachine } from './stored-machine.js';

type Stored = Pick<StoredMachine, 'started' | 'forgotten'>;

/** A machine that spawns under ever new ids would otherwise have a snapshot that only grows. */
const MAX_IDS = 200;

/** How often a machine has started an actor under each id. No id gets the same count twice. */
export class StartCounts {
  /** The least recently used first. */
  readonly #counts: Map<string, number>;
  #forgotten: number | undefined;

  constructor({ started, forgotten }: Stored = { started: {} }) {
    this.#counts = new Map(Object.entries(started));
    this.#forgotten = forgotten;
  }

  get stored(): Stored {
    return { started: Object.fromEntries(this.#counts), forgotten: this.#forgotten };
  }

  /** Counts a start. An id that may have been forgotten goes on above all that have been. */
  next(id: string): number {
    const count = (this.#counts.get(id) ?? this.#forgotten ?? 0) + 1;
    this.#counts.delete(id);
    this.#counts.set(id, count);
    for (const [oldest, itsCount] of this.#counts) {
      if (this.#counts.size <= MAX_IDS) break;
      this.#counts.delete(oldest);
      this.#forgotten = Math.max(this.#forgotten ?? 0, itsCount);
    }
    return count;
  }
}
