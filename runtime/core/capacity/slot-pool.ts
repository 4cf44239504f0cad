import type { SlotUse } from '../../../machines/charts/effects.js';

/** Whoever holds or waits for a slot. */
export interface Holder {
  /** Asks it to give up its slots. It answers by freeing them, or by marking them anew. */
  giveWay(): void;
}

/** A limited number of slots, given out in the order in which they were asked for. */
export class SlotPool {
  readonly #limit: number;
  readonly #waiting = new Map<Holder, () => void>();
  /** The holders by use. A set keeps its order, so the one that has been spare longest comes first. */
  readonly #holders: Record<SlotUse, Set<Holder>> = {
    using: new Set(),
    spare: new Set(),
    overdue: new Set(),
    leaving: new Set(),
  };

  constructor(limit: number) {
    this.#limit = limit;
  }

  get isWanted(): boolean {
    return this.#waiting.size > 0;
  }

  /** Whether a holder has a slot, or could have one without passing anybody. */
  hasRoomFor(holder: Holder): boolean {
    return this.#useOf(holder) !== undefined || (!this.isWanted && this.#taken < this.#limit);
  }

  /** Takes a slot whether or not there is room. */
  seize(holder: Holder): void {
    if (!this.#useOf(holder)) this.#holders.using.add(holder);
  }

  /** Resolves when the holder has a slot. If `free` is called first, it never does. */
  take(holder: Holder): Promise<void> {
    return new Promise((resolve) => {
      if (this.#useOf(holder)) return resolve();
      this.#waiting.set(holder, resolve);
      this.#serve();
    });
  }

  /** Gives up a slot, or a wait for one. */
  free(holder: Holder): void {
    this.#waiting.delete(holder);
    for (const holders of Object.values(this.#holders)) holders.delete(holder);
    this.#serve();
  }

  mark(holder: Holder, use: SlotUse): void {
    const before = this.#useOf(holder);
    if (before === undefined || before === use) return;
    this.#holders[before].delete(holder);
    this.#holders[use].add(holder);
    this.#serve();
  }

  get #taken(): number {
    return Object.values(this.#holders).reduce((sum, holders) => sum + holders.size, 0);
  }

  #useOf(holder: Holder): SlotUse | undefined {
    return (Object.keys(this.#holders) as SlotUse[]).find((use) => this.#holders[use].has(holder));
  }

  #serve(): void {
    const { using, spare, overdue, leaving } = this.#holders;
    for (const [holder, admit] of this.#waiting) {
      if (this.#taken >= this.#limit) break;
      this.#waiting.delete(holder);
      using.add(holder);
      admit();
    }
    while (this.#taken - leaving.size + this.#waiting.size > this.#limit && this.isWanted) {
      const [holder] = spare.size > 0 ? spare : overdue;
      if (!holder) break;
      if (!spare.delete(holder)) overdue.delete(holder);
      leaving.add(holder);
      holder.giveWay();
    }
  }
}
