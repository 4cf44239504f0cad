import { Coalescer } from '../../../adapters/shared/coalescer.js';
import type { Store, Topic } from '../../../store/store.js';
import { type Deferred, deferred } from './deferred.js';
import { whileWanted } from './on-abort.js';
import { Poller } from './poller.js';

/** How often a store that sends no notices is read. */
const POLL_MS = 100;

interface Waiter<Found> extends Deferred<Found> {
  isOver(found: Found): boolean;
}

/** What is waited on. */
interface Subject<Found> {
  store: Store;
  topic: Topic;
  /** Reads all these at once. */
  read(ids: string[]): Promise<Found>;
  /** What else each poll does first. */
  prepare?(): Promise<void>;
}

/** Waits for changes in the store with one read for all who wait, so that waiting costs the same however many do. */
export class SharedWaits<Found> {
  readonly #subject: Subject<Found>;
  readonly #waiters = new Map<string, Set<Waiter<Found>>>();
  /** The ids to look at next. */
  readonly #due = new Set<string>();
  readonly #looks = new Coalescer(() => this.#look().catch((error: unknown) => this.fail(error)));
  readonly #poller: Poller;

  constructor(subject: Subject<Found>) {
    const { store, topic } = subject;
    this.#subject = subject;
    const hear = (id: string | undefined): void => void this.#lookAt(id === undefined ? this.#waiters.keys() : [id]);
    const poll = (): Promise<void> => this.#poll().catch((error: unknown) => this.fail(error));
    this.#poller = new Poller(poll, { everyMs: POLL_MS, on: { store, topic, hear } });
  }

  /** Resolves with the first read of `id` that `isOver`. Fails if the store does, or with a signal's reason. */
  async until(id: string, isOver: (found: Found) => boolean, signals: (AbortSignal | undefined)[]): Promise<Found> {
    const waiter = { ...deferred<Found>(), isOver };
    const waiters = this.#waiters.get(id) ?? new Set();
    try {
      return await whileWanted(signals, () => {
        this.#waiters.set(id, waiters.add(waiter));
        this.#poller.isRunning = true;
        // A notice may have come since the caller's own read.
        if (this.#subject.store.notices) void this.#lookAt([id]);
        return waiter.promise;
      });
    } finally {
      if (waiters.delete(waiter) && waiters.size === 0) this.#waiters.delete(id);
      this.#poller.isRunning = this.#waiters.size > 0;
    }
  }

  /** Ends every wait with an error. */
  fail(error: unknown): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(error);
  }

  async #poll(): Promise<void> {
    await this.#subject.prepare?.();
    await this.#lookAt(this.#waiters.keys());
  }

  async #lookAt(ids: Iterable<string>): Promise<void> {
    for (const id of ids) if (this.#waiters.has(id)) this.#due.add(id);
    if (this.#due.size > 0) await this.#looks.request();
  }

  async #look(): Promise<void> {
    const ids = [...this.#due];
    this.#due.clear();
    // One that begins to wait during the read may have seen something newer.
    const waiters = ids.flatMap((id) => [...(this.#waiters.get(id) ?? [])]);
    const found = await this.#subject.read(ids);
    for (const { isOver, resolve } of waiters) if (isOver(found)) resolve(found);
  }
}
