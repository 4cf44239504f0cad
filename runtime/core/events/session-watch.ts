import type { ReinsEvent, Request } from '../../../machines/contract/index.js';
import type { SessionHead, Store, StoredSession } from '../../../store/store.js';
import { SharedReads } from '../async/shared-reads.js';
import { SharedWaits } from '../async/shared-waits.js';

/** Reads stored sessions for all of a runtime's readers, so that waiting costs the same however many there are. */
export class SessionWatch {
  readonly #store: Store;
  readonly #pages = new SharedReads<ReinsEvent[]>();
  readonly #rows = new SharedReads<StoredSession | undefined>();
  readonly #heads: SharedWaits<Map<string, SessionHead>>;
  readonly #parked: SharedWaits<Set<string>>;

  constructor(store: Store) {
    this.#store = store;
    this.#heads = new SharedWaits({
      store,
      topic: 'session',
      read: async (ids) => new Map((await store.heads(ids)).map((head) => [head.id, head])),
      prepare: () => store.recover(),
    });
    const read = async (ids: string[]): Promise<Set<string>> => new Set(await store.parkedRequests(ids));
    this.#parked = new SharedWaits({ store, topic: 'session', read });
  }

  /** See `Store.events`. */
  events(sessionId: string, after: number, turnId?: string): Promise<ReinsEvent[]> {
    const key = JSON.stringify([sessionId, after, turnId]);
    return this.#pages.get(key, () => this.#store.events(sessionId, after, turnId));
  }

  /** A session, once dead owners have been settled. */
  session(sessionId: string): Promise<StoredSession | undefined> {
    return this.#rows.get(sessionId, () => this.#store.recover().then(() => this.#store.session(sessionId)));
  }

  /** Resolves once a session may no longer be as it was seen. Fails if the store does, or with a signal's reason. */
  async changed(seen: StoredSession, signals: (AbortSignal | undefined)[]): Promise<void> {
    const { id } = seen.info;
    await this.#heads.until(id, (heads) => !isAsSeen(heads.get(id), seen), signals);
  }

  /** Resolves once a request is no longer parked. It keeps the program alive meanwhile. */
  async unparked({ id, sessionId }: Request, signal: AbortSignal): Promise<void> {
    await this.#parked.until(sessionId, (parked) => !parked.has(id), [signal]);
  }
}

function isAsSeen(head: SessionHead | undefined, { info, lastSeq }: StoredSession): boolean {
  return head?.lastSeq === lastSeq && head.live === info.live && head.createdAt === info.createdAt;
}
