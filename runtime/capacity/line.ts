/** What a holder would do if its place were wanted: keep it, give it up, give it up as a last resort, or is leaving. */
export type Stance = 'using' | 'spare' | 'overdue' | 'leaving';

/** Whoever holds or waits for a place. */
export interface Holder {
  /** Asks it to give up its places. It answers by freeing them, or by taking a new stance. */
  giveWay(): void;
}

/** A limited number of places, given out in the order in which they were asked for. */
export class Line {
  readonly #limit: number;
  readonly #waiting = new Map<Holder, () => void>();
  /** The holders by stance. A set keeps its order, so the one that has been spare longest comes first. */
  readonly #holders: Record<Stance, Set<Holder>> = {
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

  /** Whether a holder has a place, or could have one without passing anybody. */
  hasRoomFor(holder: Holder): boolean {
    return this.#stanceOf(holder) !== undefined || (!this.isWanted && this.#taken < this.#limit);
  }

  /** Takes a place whether or not there is room. */
  seize(holder: Holder): void {
    if (!this.#stanceOf(holder)) this.#holders.using.add(holder);
  }

  /** Resolves when the holder has a place. If `free` is called first, it never does. */
  take(holder: Holder): Promise<void> {
    return new Promise((resolve) => {
      if (this.#stanceOf(holder)) return resolve();
      this.#waiting.set(holder, resolve);
      this.#serve();
    });
  }

  /** Gives up a place, or a wait for one. */
  free(holder: Holder): void {
    this.#waiting.delete(holder);
    for (const holders of Object.values(this.#holders)) holders.delete(holder);
    this.#serve();
  }

  setStance(holder: Holder, stance: Stance): void {
    const before = this.#stanceOf(holder);
    if (before === undefined || before === stance) return;
    this.#holders[before].delete(holder);
    this.#holders[stance].add(holder);
    this.#serve();
  }

  get #taken(): number {
    return Object.values(this.#holders).reduce((sum, holders) => sum + holders.size, 0);
  }

  #stanceOf(holder: Holder): Stance | undefined {
    return (Object.keys(this.#holders) as Stance[]).find((stance) => this.#holders[stance].has(holder));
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
