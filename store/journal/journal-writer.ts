import { type Clock, isTerminal, ReinsError } from '../../machines/contract/index.js';
import type { SessionWrite, Store } from '../store.js';
import { isRun } from './delta-run.js';

/** The writer's view of a session's journal. A `begin` is answered by `committed`, `failed` or `refused`. */
export interface WriteSource {
  /** What to commit next, if anything. */
  begin(): SessionWrite | undefined;
  committed(): void;
  failed(error: ReinsError): void;
  /** Another owner has the session. */
  refused(): void;
  /** The writer is closing, and what has failed so far will not be tried again. */
  giveUp(): Promise<void>;
}

/** Deltas gather this long, which keeps them within 100 ms of the disk. */
const GATHER_MS = 80;
/** The end of a turn rewrites its rows and wakes its callers, so hundreds in one commit would hold the event loop. */
const MAX_TURN_ENDS = 16;
const MIN_RETRY_MS = 20;
const MAX_RETRY_MS = 1_000;

/** Commits for all the sessions of a runtime, one transaction at a time. */
export class JournalWriter {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #beforeCommit: () => void;
  readonly #dirty = new Set<WriteSource>();
  #timer: unknown;
  #urgent = false;
  #writing = false;
  #retryMs = 0;
  #stopped = false;

  constructor(store: Store, clock: Clock, beforeCommit: () => void) {
    this.#beforeCommit = beforeCommit;
    this.#store = store;
    this.#clock = clock;
  }

  /** Has a source committed: on the next turn of the event loop if `urgent`, otherwise soon. */
  schedule(source: WriteSource, urgent: boolean): void {
    this.#dirty.add(source);
    if (!urgent) this.#flushAfter(GATHER_MS);
    else if (!this.#urgent) {
      this.#urgent = true;
      setImmediate(() => this.#flush());
    }
  }

  /** Makes a last attempt at what is waiting, and stops retrying. */
  async close(): Promise<void> {
    await this.#flush(Number.POSITIVE_INFINITY);
    this.#stopped = true;
    this.#clearTimer();
    await this.#giveUp();
  }

  async #giveUp(): Promise<void> {
    await Promise.all([...this.#dirty].map((source) => source.giveUp()));
  }

  /** While the store fails, every source is in each attempt, so that all of them hear of it. */
  async #flush(maxTurnEnds = this.#retryMs > 0 ? Number.POSITIVE_INFINITY : MAX_TURN_ENDS): Promise<void> {
    if (this.#writing || this.#stopped) return;
    this.#clearTimer();
    const batch = this.#takeBatch(maxTurnEnds);
    this.#urgent = this.#dirty.size > 0;
    if (batch.length === 0) return;

    this.#writing = true;
    const result = await this.#append(batch.map(({ write }) => write));
    this.#writing = false;
    if (result instanceof ReinsError) {
      this.#retryMs = Math.min(Math.max(2 * this.#retryMs, MIN_RETRY_MS), MAX_RETRY_MS);
      for (const { source } of batch) this.#dirty.add(source);
      this.#flushAfter(this.#retryMs);
      for (const { source } of batch) source.failed(result);
    } else {
      this.#retryMs = 0;
      for (const { source, write } of batch) {
        if (result.includes(write.claim.token)) source.refused();
        else source.committed();
      }
    }
    // The writer closed during the commit, and a claim that is not given up would last as long as the store.
    if (this.#stopped) await this.#giveUp();
    // What came during the commit found the writer busy.
    else if (this.#urgent) setImmediate(() => this.#flush());
    else if (this.#dirty.size > 0) this.#flushAfter(GATHER_MS);
  }

  /** The sources that it leaves out are the first of the next batch. */
  #takeBatch(maxTurnEnds: number): { source: WriteSource; write: SessionWrite }[] {
    const batch = [];
    let turnEnds = 0;
    for (const source of this.#dirty) {
      this.#dirty.delete(source);
      const write = source.begin();
      if (write) batch.push({ source, write });
      if (write?.events.some((event) => !isRun(event) && isTerminal(event)) && ++turnEnds === maxTurnEnds) break;
    }
    return batch;
  }

  async #append(writes: SessionWrite[]): Promise<string[] | ReinsError> {
    try {
      this.#beforeCommit();
      return await this.#store.append(writes);
    } catch (error) {
      return ReinsError.wrap(error, 'store', 'The store could not write');
    }
  }

  #flushAfter(ms: number): void {
    if (this.#timer !== undefined || this.#stopped) return;
    this.#timer = this.#clock.setTimeout(() => {
      this.#timer = undefined;
      void this.#flush();
    }, ms);
  }

  #clearTimer(): void {
    if (this.#timer !== undefined) this.#clock.clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
