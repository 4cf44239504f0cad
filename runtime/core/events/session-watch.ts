import type { ReinsEvent } from '../../../machines/contract/index.js';
import type { SessionHead, Store, StoredSession } from '../../../store/store.js';
import { Coalescer } from '../async/coalescer.js';
import { type Deferred, deferred } from '../async/deferred.js';
import { whileWanted } from '../async/on-abort.js';
import { Poller } from '../async/poller.js';
import { SharedReads } from '../async/shared-reads.js';

/** How often the sessions that readers wait on are looked at. With notices, only for a lost notice or a dead owner. */
const POLL_MS = { alone: 100, withNotices: 1_000 };

interface Waiter extends Deferred<void> {
  seen: StoredSession;
}

/** Reads stored sessions for all of a runtime's readers, so that waiting costs the same however many there are. */
export class SessionWatch {
  readonly #store: Store;
  readonly #pages = new SharedReads<ReinsEvent[]>();
  readonly #rows = new SharedReads<StoredSession | undefined>();
  /** By session. */
  readonly #waiters = new Map<string, Set<Waiter>>();
  /** The sessions to look at next. */
  readonly #due = new Set<string>();
  readonly #looks = new Coalescer(() => this.#look().catch((error: unknown) => this.#fail(error)));
  readonly #poller: Poller;
  #unsubscribe?: () => void;

  constructor(store: Store) {
    this.#store = store;
    const everyMs = store.notices ? POLL_MS.withNotices : POLL_MS.alone;
    this.#poller = new Poller(() => this.#poll().catch((error: unknown) => this.#fail(error)), { everyMs });
  }

  /** See `Store.events`. */
  events(sessionId: string, after: number): Promise<ReinsEvent[]> {
    return this.#pages.get(`${after} ${sessionId}`, () => this.#store.events(sessionId, after));
  }

  /** A session, once dead owners have been settled. */
  session(sessionId: string): Promise<StoredSession | undefined> {
    return this.#rows.get(sessionId, () => this.#store.recover().then(() => this.#store.session(sessionId)));
  }

  /** Resolves once a session may no longer be as it was seen. Fails if the store does, or with a signal's reason. */
  async changed(seen: StoredSession, signals: (AbortSignal | undefined)[]): Promise<void> {
    const { id } = seen.info;
    const waiter = { ...deferred<void>(), seen };
    const waiters = this.#waiters.get(id) ?? new Set();
    try {
      await whileWanted(signals, () => {
        this.#waiters.set(id, waiters.add(waiter));
        this.#poller.isRunning = true;
        this.#unsubscribe ??= this.#store.notices?.subscribe((changed) => this.#hear(changed));
        // A notice may have come since the session was seen.
        if (this.#unsubscribe) void this.#lookAt([id]);
        return waiter.promise;
      });
    } finally {
      if (waiters.delete(waiter) && waiters.size === 0) this.#waiters.delete(id);
      if (this.#waiters.size === 0) this.#rest();
    }
  }

  #hear(sessionId: string | undefined): void {
    if (sessionId === undefined) void this.#lookAt(this.#waiters.keys());
    else for (const waiter of this.#waiters.get(sessionId) ?? []) waiter.resolve();
  }

  async #poll(): Promise<void> {
    this.#store.notices?.keepListening();
    await this.#store.recover();
    await this.#lookAt(this.#waiters.keys());
  }

  #lookAt(ids: Iterable<string>): Promise<void> {
    for (const id of ids) this.#due.add(id);
    return this.#looks.request();
  }

  async #look(): Promise<void> {
    const ids = [...this.#due];
    this.#due.clear();
    // One that begins to wait during the read may have seen something newer.
    const waiters = ids.flatMap((id) => [...(this.#waiters.get(id) ?? [])]);
    const heads = new Map((await this.#store.heads(ids)).map((head) => [head.id, head]));
    for (const { seen, resolve } of waiters) if (!isAsSeen(heads.get(seen.info.id), seen)) resolve();
  }

  #fail(error: unknown): void {
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(error);
  }

  #rest(): void {
    this.#poller.isRunning = false;
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
  }
}

function isAsSeen(head: SessionHead | undefined, { info, lastSeq }: StoredSession): boolean {
  return head?.lastSeq === lastSeq && head.live === info.live && head.createdAt === info.createdAt;
}
