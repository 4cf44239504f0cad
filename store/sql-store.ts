import { randomUUID } from 'node:crypto';
import { setTimeout as delay, setImmediate } from 'node:timers/promises';
import { ReinsError } from '../machines/errors.js';
import type { OutcomeData, ReinsEvent } from '../machines/events.js';
import type { Request } from '../machines/requests.js';
import { DEFAULT_TIMEOUTS } from '../machines/timeouts.js';
import { isHomeUsed, readAgents, writeAgent } from './agents.js';
import { append } from './append.js';
import { claimSession, createSession, readUnheld } from './claims.js';
import { StoreBusyError } from './errors.js';
import { readSessions } from './listing.js';
import { postMessage, readMessages, readResult } from './messages.js';
import { condemn, eraseSome, firstPrunable } from './prune.js';
import { readEvents, readRequests, readSession, readTurn, readWaitingTurns } from './queries.js';
import { endWaitingTurn, settleClaim } from './recovery.js';
import type { Db } from './schema.js';
import type {
  AgentRecord,
  Claim,
  Message,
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

/** Clears away what belongs to rows and is not in the database. */
export interface Janitor {
  /** Ends what a dead owner left running, by the `traces` of its claims. */
  reap(traces: unknown): Promise<void>;
  /** Removes a home that no row has any more. It never rejects. */
  discard(home: string, store: Store): Promise<void>;
}

/** What differs between databases. Its transactions take the write lock when they begin. */
export interface Backend extends Janitor {
  readonly file?: string;
  readonly db: Db;
  readonly retention: Store['retention'];
  readonly holders: Holders;
  /** Names the cause of a driver's error. */
  explain(error: unknown): ReinsError;
  /** The bytes in use. */
  size(): number;
  /** Gives some unused space back to the system, and says whether that was all. */
  shrink(): boolean;
}

/** Few enough that settling a dead fleet holds up no living session. */
const CLAIMS_PER_STEP = 100;

/** The store, on any database that has a `Backend`. */
export class SqlStore implements Store {
  readonly retention: Store['retention'];
  readonly file?: string;
  readonly #backend: Backend;
  /** Tokens whose release has not been committed. They count as dead although their holder lives. */
  readonly #released = new Map<string, ReleaseReason>();
  #closed = false;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.retention = backend.retention;
    this.file = backend.file;
  }

  async recover(): Promise<void> {
    const { holders } = this.#backend;
    const held = await this.#read((db) =>
      db.selectFrom('sessions').select('holder').distinct().where('holder', 'is not', null).execute(),
    );
    const dead = held.map((row) => row.holder as string).filter((holder) => !holders.isAlive(holder));
    const released = [...this.#released.keys()];
    if (dead.length === 0 && released.length === 0) return;
    // Before the sessions are free, so that no conversation is resumed while its old agent still runs.
    const traces = await this.#read((db) =>
      db.selectFrom('sessions').select('traces').distinct().where('holder', 'in', dead).execute(),
    );
    await Promise.allSettled(traces.map((row) => this.#backend.reap(JSON.parse(row.traces ?? 'null'))));
    const settleSome = async (db: Db): Promise<boolean> => {
      const left = await db
        .selectFrom('sessions')
        .select(['id as sessionId', 'claim as token'])
        .where('holder', 'is not', null)
        .where((eb) => eb.or([eb('holder', 'in', dead), eb('claim', 'in', released)]))
        .limit(CLAIMS_PER_STEP)
        .$narrowType<Claim>()
        .execute();
      for (const claim of left)
        await settleClaim(db, holders.self, claim, this.#released.get(claim.token) ?? 'lostEvents');
      return left.length < CLAIMS_PER_STEP;
    };
    while (!(await this.#write(settleSome))) await setImmediate();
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

  async remove(sessionId: string): Promise<void> {
    await this.#erase(async (db) => (await readUnheld(db, sessionId)).info.id);
    await this.#shrink();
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

  waitingTurns(sessionId: string): Promise<StoredTurn[]> {
    return this.#read((db) => readWaitingTurns(db, sessionId));
  }

  endWaitingTurn(sessionId: string, turnId: string, outcome: OutcomeData): Promise<'ended' | 'held' | 'over'> {
    return this.#write((db) => endWaitingTurn(db, this.#backend.holders.self, { sessionId, turnId }, outcome));
  }

  async dismiss(id: string): Promise<boolean> {
    const change = { status: 'resolved', response: JSON.stringify({ type: 'cancel' }) } as const;
    const { numUpdatedRows } = await this.#write((db) =>
      db
        .updateTable('requests')
        .set(change)
        .where((eb) => eb.and({ id, status: 'parked' }))
        .executeTakeFirstOrThrow(),
    );
    return numUpdatedRows > 0;
  }

  requests(filter: RequestFilter): Promise<Request[]> {
    return this.#read((db) => readRequests(db, filter));
  }

  events(sessionId: string, after: number): Promise<ReinsEvent[]> {
    return this.#read((db) => readEvents(db, sessionId, after));
  }

  post(sessionId: string, body: unknown): Promise<number> {
    return this.#write((db) => postMessage(db, sessionId, body));
  }

  messages(): Promise<Message[]> {
    return this.#read((db) => readMessages(db, this.#backend.holders.self));
  }

  async answer(key: number, result: unknown): Promise<void> {
    await this.#writeOnce((db) =>
      db
        .updateTable('messages')
        .set({ result: JSON.stringify(result) })
        .where('key', '=', key)
        .execute(),
    );
  }

  resultOf(key: number): Promise<unknown> {
    return this.#read((db) => readResult(db, key));
  }

  async withdraw(key: number): Promise<void> {
    await this.#write((db) => db.deleteFrom('messages').where('key', '=', key).execute());
  }

  async prune(limits: Parameters<Store['prune']>[0]): Promise<string[]> {
    const { before = Number.MIN_SAFE_INTEGER, maxBytes = Number.POSITIVE_INFINITY, spared = 0 } = limits;
    const choose = (db: Db): Promise<string | undefined> =>
      firstPrunable(db, this.#backend.size() > maxBytes ? Number.MAX_SAFE_INTEGER : before, spared);
    const deleted: string[] = [];
    // Looking first spares the write lock when there is nothing to do, which is nearly always.
    while ((await this.#read(choose)) !== undefined) {
      deleted.push(...(await this.#erase(choose)));
      await setImmediate();
    }
    if (deleted.length > 0) await this.#shrink();
    return deleted;
  }

  agents(filter?: Parameters<Store['agents']>[0]): Promise<AgentRecord[]> {
    return this.#read((db) => readAgents(db, filter));
  }

  saveAgent(agent: AgentRecord, replaces?: number): Promise<boolean> {
    return this.#write((db) => writeAgent(db, agent, replaces));
  }

  async removeAgent(name: string): Promise<boolean> {
    const removed = await this.#write((db) =>
      db.deleteFrom('agents').where('name', '=', name).returning('home').executeTakeFirst(),
    );
    await this.#discardIfUnused(removed?.home);
    return removed !== undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#backend.db.destroy();
    this.#backend.holders.close();
  }

  /** Deletes the session that `choose` names under the write lock, if any, and gives its id. */
  async #erase(choose: (db: Db) => Promise<string | undefined>): Promise<string[]> {
    const token = randomUUID();
    const claim = await this.#write(async (db) => {
      const sessionId = await choose(db);
      if (sessionId === undefined) return undefined;
      return { sessionId, token, home: await condemn(db, this.#backend.holders.self, { sessionId, token }) };
    });
    try {
      while (claim && !(await this.#write((db) => eraseSome(db, claim)))) await setImmediate();
    } catch (error) {
      this.#released.set(token, 'notStarted');
      throw error;
    }
    await this.#discardIfUnused(claim?.home);
    return claim ? [claim.sessionId] : [];
  }

  async #discardIfUnused(home: string | null | undefined): Promise<void> {
    if (home && !(await this.#read((db) => isHomeUsed(db, home)))) await this.#backend.discard(home, this);
  }

  /** It takes the connection, so that no transaction is open. If it fails, the space is still reused. */
  async #shrink(): Promise<void> {
    const step = (): Promise<boolean> => this.#backend.db.connection().execute(async () => this.#backend.shrink());
    while (!(await step().catch(() => true))) await setImmediate();
  }

  async #read<T>(query: (db: Db) => Promise<T>): Promise<T> {
    try {
      return await query(this.#backend.db);
    } catch (error) {
      if (this.#closed)
        throw new ReinsError('runtime_closed', 'The store has been closed. Read it from a new runtime.');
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
