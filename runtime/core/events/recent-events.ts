import type { ReinsEvent } from '../../../machines/contract/index.js';

/** The latest events of a session, up to a number and a weight. It is a ring, so that a delta allocates nothing here. */
export class RecentEvents {
  /** It holds every event after this seq. */
  floor = 0;
  readonly #capacity: number;
  readonly #maxBytes: number;
  #events: (ReinsEvent | undefined)[] = [];
  #weights: number[] = [];
  #oldest = 0;
  #count = 0;
  #bytes = 0;

  /** It keeps the latest event whatever that weighs. */
  constructor(capacity: number, maxBytes: number) {
    this.#capacity = capacity;
    this.#maxBytes = maxBytes;
  }

  push(event: ReinsEvent, bytes: number): void {
    const slot = this.#slot(this.#count++);
    this.#events[slot] = event;
    this.#weights[slot] = bytes;
    this.#bytes += bytes;
    while (this.#count > (this.#bytes > this.#maxBytes ? 1 : this.#capacity)) {
      this.floor = (this.#events[this.#oldest] as ReinsEvent).seq;
      this.#bytes -= this.#weights[this.#oldest] as number;
      this.#events[this.#oldest] = undefined;
      this.#oldest = this.#slot(1);
      this.#count--;
    }
  }

  after(cursor: number): ReinsEvent[] {
    const all = Array.from({ length: this.#count }, (_, index) => this.#events[this.#slot(index)] as ReinsEvent);
    return all.filter(({ seq }) => seq > cursor);
  }

  /** Drops them all. The next event comes after `floor`. */
  clear(floor: number): void {
    this.floor = floor;
    this.#events = [];
    this.#weights = [];
    this.#oldest = this.#count = this.#bytes = 0;
  }

  /** There is one slot to spare, for the event that pushes the oldest out. */
  #slot(index: number): number {
    return (this.#oldest + index) % (this.#capacity + 1);
  }
}
