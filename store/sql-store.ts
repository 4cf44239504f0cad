import { setTimeout as delay } from 'node:timers/promises';
import { ReinsError } from '../machines/errors.js';
import type { ReinsEvent } from '../machines/events.js';
import type { Request } from '../machines/requests.js';
import { DEFAULT_TIMEOUTS } from '../machines/timeouts.js';
import { append } from './append.js';
import { claimSession, createSession, removeSession } from './claims.js';
import { StoreBusyError } from './errors.js';
import { readEvents, readRequests, readSession, readSessions, readTurn } from './queries.js';
import { settleClaim } from './recovery.js';
import type { Db } from './schema.js';
import type {
  Claim,
  NewSession,
  ReleaseReason,
  RequestFilter,
  SessionFilter,
  SessionInfo,
  SessionWrite,
  Store,
  StoredSession,
  StoredTurn,
} from './store.js';

/** Tells live owners from dead ones. */
export interface Holders {
  /** The name under which this store holds sessions. */
  readonly self: string;
  isAlive(holder: string): boolean;
  close(): void;
}

/** What differs between databases. Its transactions take the write lock when they begin. */
export interface Backend {
  readonly db: Db;
  readonly retention: Store['retention'];
  readonly holders: Holders;
  /** Names the cause of a driver's error. */
  explain(error: unknown): ReinsError;
}

/** The store, on any database that has a `Backend`. */
export class SqlStore implements Store {
  readonly retention: Store['retention'];
  readonly #backend: Backend;
  /** Tokens whose release has not been committed. They count as dead although their holder lives. */
  readonly #released = new Map<string, ReleaseReason>();

  constructor(backend: Backend) {
    this.#backend = backend;
    this.retention = backend.retention;
  }

  async recover(): Promise<void> {
    const { holders } = this.#backend;
    const held = await this.#read((db) =>
      db.selectFrom('sessions').select('holder').distinct().where('holder', 'is not', null).execute(),
    );
    const dead = held.map((row) => row.holder as string).filter((holder) => !holders.isAlive(holder));
    const released = [...this.#released.keys()];
    if (dead.length === 0 && released.length === 0) return;
    await this.#write(async (db) => {
      const left = await db
        .selectFrom('sessions')
        .select(['id as sessionId', 'claim as token'])
        .where((eb) => eb.or([eb('holder', 'in', dead), eb('claim', 'in', released)]))
        .$narrowType<Claim>()
        .execute();
      for (const claim of left)
        await settleClaim(db, holders.self, claim, this.#released.get(claim.token) ?? 'lostEvents');
    });
    for (const token of released) this.#released.delete(token);
  }

  create(claim: Claim, session: NewSession): Promise<void> {
    return this.#write((db) => createSession(db, this.#backend.holders.self, claim, session));
  }

  claim(claim: Claim): Promise<StoredSession> {
    return this.#write((db) => claimSession(db, this.#backend.holders.self, claim));
  }

  async release(claim: Claim, reason: ReleaseReason): Promise<void> {
    this.#released.set(claim.token, reason);
    await this.#writeOnce((db) => settleClaim(db, this.#backend.holders.self, claim, reason));
    this.#released.delete(claim.token);
  }

  /** Tries once: the journal's writer waits out a lock on the session's own clock. */
  append(writes: SessionWrite[]): Promise<string[]> {
    return this.#writeOnce((db) => append(db, this.#backend.holders.self, writes));
  }

  remove(sessionId: string): Promise<void> {
    return this.#write((db) => removeSession(db, sessionId));
  }

  session(sessionId: string): Promise<StoredSession | undefined> {
    return this.#read((db) => readSession(db, sessionId));
  }

  sessions(filter: SessionFilter): Promise<SessionInfo[]> {
    return this.#read((db) => readSessions(db, filter));
  }

  turn(sessionId: string, turnId: string): Promise<StoredTurn | undefined> {
    return this.#read((db) => readTurn(db, sessionId, turnId));
  }

  requests(filter: RequestFilter): Promise<Request[]> {
    return this.#read((db) => readRequests(db, filter));
  }

  events(sessionId: string, after: number): Promise<ReinsEvent[]> {
    return this.#read((db) => readEvents(db, sessionId, after));
  }

  async close(): Promise<void> {
    await this.#backend.db.destroy();
    this.#backend.holders.close();
  }

  async #read<T>(query: (db: Db) => Promise<T>): Promise<T> {
    try {
      return await query(this.#backend.db);
    } catch (error) {
      throw error instanceof ReinsError ? error : this.#backend.explain(error);
    }
  }

  #writeOnce<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return this.#read((db) => db.transaction().execute(work));
  }

  #write<T>(work: (db: Db) => Promise<T>): Promise<T> {
    return whenUnlocked(() => this.#writeOnce(work));
  }
}

/** Repeats an attempt while another connection has the lock, without blocking the event loop in between. */
export async function whenUnlocked<T>(attempt: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + DEFAULT_TIMEOUTS.store;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof StoreBusyError) || Date.now() >= deadline) throw error;
      await delay(50);
    }
  }
}
