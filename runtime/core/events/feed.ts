import type { ReinsEvent } from '../../../machines/contract/index.js';
import { isActivity } from '../../../store/activity.js';
import type { StoredTurn } from '../../../store/store.js';
import { gistOf } from '../../../store/title.js';
import { pace } from '../async/time-slice.js';
import { RecentEvents } from './recent-events.js';
import { cursorTooLate } from './streams.js';

/** The most that the recent events of a session, or the unread ones of a reader, may weigh. */
const MAX_BYTES = 8 << 20;

type ReadOlder = (after: number, turn?: StoredTurn) => Promise<ReinsEvent[]>;

/** The events that one reader has not taken yet: all those after `from`. */
interface Inbox {
  from: number;
  events: ReinsEvent[];
  bytes: number;
  wake?: () => void;
}

/**
 * A live session's published events. Readers pull, so a slow one costs a bounded inbox; when that overflows, it
 * catches up from the recent events or from `readOlder`.
 */
export class Feed {
  /** When the latest activity happened. */
  activeAt?: number;
  /** The start of the first prompt that it has published. */
  gist?: string;
  readonly #readOlder: ReadOlder;
  readonly #inboxes = new Set<Inbox>();
  readonly #recent: RecentEvents;
  #head = 0;
  #ended = false;
  /** What was published before `tap`. */
  #untapped: ReinsEvent[] = [];
  #tap = (event: ReinsEvent): void => void this.#untapped.push(event);

  constructor(capacity: number, readOlder: ReadOlder) {
    this.#recent = new RecentEvents(capacity, MAX_BYTES);
    this.#readOlder = readOlder;
  }

  get lastSeq(): number {
    return this.#head;
  }

  get hasReaders(): boolean {
    return this.#inboxes.size > 0;
  }

  /** Continues the numbering of a stored session. */
  continueFrom(lastSeq: number): void {
    this.#head = lastSeq;
    this.forget();
  }

  /** Passes every event to `listener`, the ones so far included. */
  tap(listener: (event: ReinsEvent) => void): void {
    for (const event of this.#untapped.splice(0)) listener(event);
    this.#tap = listener;
  }

  push(event: ReinsEvent, bytes: number): void {
    this.#head = event.seq;
    if (isActivity(event)) this.activeAt = event.at;
    if (event.type === 'turn.queued') this.gist ??= gistOf(event.data);
    this.#recent.push(event, bytes);
    for (const inbox of this.#inboxes) {
      if (inbox.bytes > MAX_BYTES) Object.assign(inbox, { from: inbox.events.at(-1)?.seq, events: [], bytes: 0 });
      inbox.events.push(event);
      inbox.bytes += bytes;
      wake(inbox);
    }
    this.#tap(event);
  }

  /** Drops the recent events. Readers get them from `readOlder` instead. */
  forget(): void {
    this.#recent.clear(this.#head);
  }

  end(): void {
    this.#ended = true;
    for (const inbox of this.#inboxes) wake(inbox);
  }

  pages(after: number | 'now', signal: AbortSignal, turn?: StoredTurn): AsyncIterable<ReinsEvent[]> {
    if (after !== 'now' && after > this.#head) throw cursorTooLate(after, this.#head);
    return this.#follow(after === 'now' ? this.#head : after, signal, turn);
  }

  async *#follow(after: number, signal: AbortSignal, turn?: StoredTurn): AsyncGenerator<ReinsEvent[]> {
    const inbox: Inbox = { from: this.#head, events: [], bytes: 0 };
    const stop = (): void => wake(inbox);
    this.#inboxes.add(inbox);
    signal.addEventListener('abort', stop);
    try {
      for (let cursor = after, replays = 0; !signal.aborted; ) {
        if (cursor < this.#recent.floor && cursor < inbox.from) await pace(replays++);
        const { from } = inbox;
        const page = cursor < from ? await this.#replay(cursor, turn) : take(inbox, cursor);
        // A replay comes up empty where seqs were skipped.
        cursor = page.at(-1)?.seq ?? Math.max(cursor, from);
        if (page.length > 0) yield page;
        else if (cursor < this.#head && inbox.events.length > 0) continue;
        else if (this.#ended) return;
        else await woken(inbox);
      }
    } finally {
      this.#inboxes.delete(inbox);
      signal.removeEventListener('abort', stop);
    }
  }

  async #replay(after: number, turn?: StoredTurn): Promise<ReinsEvent[]> {
    let cursor = after;
    while (cursor < this.#recent.floor) {
      const { floor } = this.#recent;
      const page = await this.#readOlder(cursor, turn);
      // From the floor on, memory has more than the store: events that are never stored, and `raw`.
      const older = page.filter((event) => event.seq <= floor);
      if (older.length > 0) return older;
      cursor = floor;
    }
    return this.#recent.after(cursor);
  }
}

function take(inbox: Inbox, cursor: number): ReinsEvent[] {
  const { events } = inbox;
  const isAllNew = inbox.from >= cursor;
  inbox.from = events.at(-1)?.seq ?? inbox.from;
  inbox.events = [];
  inbox.bytes = 0;
  return isAllNew ? events : events.filter((event) => event.seq > cursor);
}

function woken(inbox: Inbox): Promise<void> {
  return new Promise((resolve) => {
    inbox.wake = resolve;
  });
}

/** Once only: Node reports each further call of a promise's `resolve`, at a cost. */
function wake(inbox: Inbox): void {
  inbox.wake?.();
  inbox.wake = undefined;
}
