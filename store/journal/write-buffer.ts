import { type DeltaType, type ReinsEvent, streamOf } from '../../machines/contract/index.js';
import type { Charge } from '../budget-store.js';
import type { SessionPatch } from '../store.js';
import { continues, type DeltaRun, deltasOf, runOf } from './delta-run.js';

/** An event, a run of deltas or a change to the session's row, on its way to the store and to subscribers. */
export interface Entry {
  /** The journal's own copy, which no adapter or subscriber can change. */
  event?: ReinsEvent;
  charge?: Charge;
  run?: DeltaRun;
  patch?: SessionPatch;
  /** Roughly what it weighs in memory. */
  bytes: number;
  /** Whether it must be committed before it, or anything after it, is published. */
  barrier: boolean;
}

const MAX_BYTES = 64 << 20;
const ENTRY_OVERHEAD = 128;
/** One huge frame must not fill the buffer of a healthy store. */
const MAX_BYTES_COUNTED = 8 << 20;
const MAX_RUN_BYTES = 1 << 20;
/** Bounds how long one commit holds the event loop. */
const MAX_BATCH = 1_000;

/** How many events fit in a full buffer. Recovery skips more seqs than this. */
export const MAX_UNWRITTEN_EVENTS = MAX_BYTES / ENTRY_OVERHEAD;

/** Weighs an event that is no delta. Throws if it is not JSON, before it can spoil a commit that other sessions share. */
export function entryOf(event: ReinsEvent): Entry {
  const json = JSON.stringify(event);
  return { event: JSON.parse(json), bytes: ENTRY_OVERHEAD + json.length, barrier: true };
}

/** What one session has yet to commit, in order. */
export class WriteBuffer {
  #entries: Entry[] = [];
  #bytes = 0;
  #barriers = 0;
  /** How many entries, from the front, are in a commit that has not settled. */
  #inFlight = 0;
  /** How many were in one that failed and may have worked all the same. */
  #doubtful = 0;
  /** The run that deltas may still join, and the time of its last. One that the store may have is never changed. */
  #open?: Entry & { run: DeltaRun };
  #lastAt = 0;

  get isEmpty(): boolean {
    return this.#entries.length === 0;
  }

  get isFull(): boolean {
    return this.#bytes > MAX_BYTES;
  }

  get hasBarrier(): boolean {
    return this.#barriers > 0;
  }

  /** A copy of its events. */
  eventsOf(sessionId: string): ReinsEvent[] {
    return this.#entries.flatMap(({ event, run }) => (run ? deltasOf(run, sessionId) : (structuredClone(event) ?? [])));
  }

  /** Keeps a delta's text and time, and gives its weight. */
  pushDelta(delta: ReinsEvent<DeltaType>): number {
    const open = this.#open;
    const { text } = delta.data;
    const bytes = ENTRY_OVERHEAD + text.length;
    if (open && open.bytes + bytes <= MAX_RUN_BYTES && continues(open.run, delta, streamOf(delta), delta.seq)) {
      open.run.texts.push(text);
      open.run.gaps.push(delta.at - this.#lastAt);
      open.run.seq = delta.seq;
      open.bytes += bytes;
      this.#bytes += bytes;
    } else {
      const entry = { run: runOf(delta), bytes, barrier: false };
      this.push(entry);
      this.#open = entry;
    }
    this.#lastAt = delta.at;
    return bytes;
  }

  push(entry: Entry): void {
    this.#open = undefined;
    this.#entries.push(entry);
    this.#count(entry, 1);
  }

  /** The entries for the next commit. They stay in the buffer until it has worked. */
  begin(): Entry[] {
    this.#open = undefined;
    // A turn that reached the store without the mark of its dispatch would be sent again by the next owner.
    const marked = this.#entries.findLastIndex(({ patch }) => patch?.dispatched !== undefined) + 1;
    this.#inFlight = Math.min(this.#entries.length, Math.max(MAX_BATCH, marked));
    return this.#entries.slice(0, this.#inFlight);
  }

  /** Ends the commit in flight, and returns the entries that it stored. */
  committed(): Entry[] {
    const stored = this.#entries.splice(0, this.#inFlight);
    for (const entry of stored) this.#count(entry, -1);
    this.#inFlight = this.#doubtful = 0;
    return stored;
  }

  /** Ends the commit in flight, whose entries will be in the next one too. */
  failed(uncertain: boolean): void {
    if (uncertain) this.#doubtful = this.#inFlight;
    this.#inFlight = 0;
  }

  /** Whether the store may have an event that is still here. */
  isOffered(seq: number): boolean {
    return this.#entries.slice(0, this.#offered).some(({ event }) => event?.seq === seq);
  }

  /** Takes back an entry that the store has not been offered. */
  retract(entry: Entry): void {
    this.#entries.splice(this.#entries.indexOf(entry), 1);
    this.#count(entry, -1);
  }

  get #offered(): number {
    return Math.max(this.#inFlight, this.#doubtful);
  }

  #count(entry: Entry, sign: 1 | -1): void {
    this.#bytes += sign * Math.min(entry.bytes, MAX_BYTES_COUNTED);
    if (entry.barrier) this.#barriers += sign;
  }
}
