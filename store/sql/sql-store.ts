import type { OutcomeData, ReinsEvent, Request, Response, TurnInput } from '../../machines/contract/index.js';
import { claimSession, createSession } from '../ownership/claims.js';
import { SqlNamedLocks } from '../ownership/named-locks.js';
import { postMessage, readMessages, readResult } from '../ownership/owner-calls.js';
import { endWaitingTurn, settleUnheld } from '../ownership/recovery.js';
import { Settler } from '../ownership/settler.js';
import type {
  AgentRecord,
  AskEnd,
  Claim,
  Erased,
  Lease,
  Message,
  NewAsk,
  NewSession,
  ReleaseReason,
  RequestFilter,
  SessionFilter,
  SessionHead,
  SessionInfo,
  SessionWrite,
  Store,
  StoredSession,
  StoredTurn,
  UsageLimit,
} from '../store.js';
import { Access, type Work } from './access.js';
import { isHomeUsed, readAgents, unusedHomes, writeAgent } from './agents.js';
import { append } from './append.js';
import { openAsk, readSettledAsks, settleAsk } from './asks.js';
import type { Backend } from './backend.js';
import { readCheckpoints } from './checkpoints.js';
import { Eraser } from './eraser.js';
import { readSessions } from './listing.js';
import {
  readEvents,
  readHeads,
  readParkedIds,
  readRequests,
  readSession,
  readTurn,
  readWaitingTurns,
} from './queries.js';
import type { Db } from './schema.js';
import { SqlBudgets } from './sql-budgets.js';
import { SqlConversations } from './sql-conversations.js';
import { SqlWorkflows } from './sql-workflows.js';
import { SqlWorktrees } from './sql-worktrees.js';
import { readUsageLimit } from './usage-limits.js';

/** The store, on any database that has a `Backend`. */
export class SqlStore implements Store {
  readonly retention: Store['retention'];
  readonly file?: string;
  readonly identity?: string;
  readonly address?: string;
  readonly lease?: Lease;
  readonly notices?: Store['notices'];
  readonly workflows: SqlWorkflows;
  readonly worktrees: SqlWorktrees;
  readonly budgets: SqlBudgets;
  readonly namedLocks: SqlNamedLocks;
  readonly conversations?: SqlConversations;
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #settler: Settler;
  readonly #eraser: Eraser;

  constructor(backend: Backend) {
    this.retention = backend.retention;
    this.file = backend.file;
    this.identity = backend.identity;
    this.address = backend.address;
    this.lease = backend.lease;
    this.notices = backend.notices;
    this.#backend = backend;
    this.#access = new Access(backend);
    this.workflows = new SqlWorkflows(backend, this.#access);
    this.worktrees = new SqlWorktrees(backend, this.#access);
    this.budgets = new SqlBudgets(this.#access);
    this.namedLocks = new SqlNamedLocks(backend, this.#access);
    if (backend.retention === 'disk') this.conversations = new SqlConversations(this.#access, backend.locks);
    this.#settler = new Settler(backend, this.#access, this);
    this.#eraser = new Eraser(backend, this.#access, this.#settler, this);
  }

  recover(): Promise<void> {
    return this.#settler.recover();
  }

  create(claim: Claim, session: NewSession): Promise<void> {
    return this.#access.write((db, holder) => createSession(db, this.#backend.locks, holder, claim, session));
  }

  claim(claim: Claim): Promise<StoredSession> {
    return this.#writeTo(claim.sessionId, (db, holder) => claimSession(db, this.#backend.locks, holder, claim));
  }

  release(claim: Claim, reason: ReleaseReason): Promise<void> {
    return this.#settler.release(claim, reason);
  }

  /** Tries once: the journal's writer waits out a lock or an outage on the session's own clock. */
  append(writes: SessionWrite[]): Promise<string[]> {
    // A turn whose mark a power cut took would be sent again.
    const synced = writes.some(({ patch }) => patch.dispatched !== undefined);
    return this.#access.writeOnce(async (db, holder) => {
      const ids = writes.map(({ claim }) => claim.sessionId);
      return append(db, holder, writes, await this.#backend.locks.sessions(db, ids));
    }, synced);
  }

  remove(sessionId: string): Promise<Erased> {
    return this.#eraser.remove(sessionId);
  }

  session(sessionId: string): Promise<StoredSession | undefined> {
    return this.#read((db) => readSession(db, sessionId));
  }

  heads(sessionIds: string[]): Promise<SessionHead[]> {
    return this.#read((db) => readHeads(db, sessionIds));
  }

  sessions(filter: SessionFilter): Promise<SessionInfo[]> {
    return this.#read((db) => readSessions(db, filter));
  }

  turn(sessionId: string, turnId: string): Promise<StoredTurn | undefined> {
    return this.#read((db) => readTurn(db, sessionId, turnId));
  }

  checkpoints(sessionId: string): ReturnType<Store['checkpoints']> {
    return this.#read((db) => readCheckpoints(db, sessionId));
  }

  usageLimit(login: string): Promise<UsageLimit | undefined> {
    return this.#read((db) => readUsageLimit(db, login));
  }

  waitingTurns(sessionId: string): Promise<StoredTurn[]> {
    return this.#read((db) => readWaitingTurns(db, sessionId));
  }

  endWaitingTurn(sessionId: string, turnId: string, outcome: OutcomeData): Promise<'ended' | 'held' | 'over'> {
    return this.#writeTo(sessionId, async (db, holder) =>
      (await settleAsk(db, holder, sessionId, { type: 'cancel' }, Date.now()))
        ? 'ended'
        : endWaitingTurn(db, holder, { sessionId, turnId }, outcome),
    );
  }

  queueContinuation(
    { sessionId, turnId }: { sessionId: string; turnId: string },
    data: TurnInput,
    at: number,
  ): Promise<boolean> {
    const ids = { sessionId, requestId: data.continues?.request.id, at };
    return this.#writeTo(sessionId, (db, holder) =>
      settleUnheld(db, holder, ids, [turnId, { type: 'turn.queued', data }]),
    );
  }

  dismiss(sessionId: string, requestId: string, at: number): Promise<boolean> {
    const event = { type: 'request.dismissed', data: { id: requestId } } as const;
    return this.#writeTo(sessionId, (db, holder) =>
      settleUnheld(db, holder, { sessionId, requestId, at }, [null, event]),
    );
  }

  openAsk(ask: NewAsk): Promise<Request> {
    return this.#access.write(async (db, holder) => {
      await this.#backend.locks.name(db, 'session', ask.request.sessionId);
      return openAsk(db, holder, ask);
    });
  }

  settleAsk(sessionId: string, response: Response | undefined, at: number): Promise<boolean> {
    return this.#writeTo(sessionId, (db, holder) => settleAsk(db, holder, sessionId, response, at));
  }

  settledAsks(requestIds: string[]): Promise<AskEnd[]> {
    return this.#read((db) => readSettledAsks(db, requestIds));
  }

  parkedRequests(sessionIds: string[]): Promise<string[]> {
    return this.#read((db) => readParkedIds(db, sessionIds));
  }

  requests(filter: RequestFilter): Promise<Request[]> {
    return this.#read((db) => readRequests(db, filter));
  }

  events(sessionId: string, after: number, turnId?: string): Promise<ReinsEvent[]> {
    return this.#read((db) => readEvents(db, sessionId, after, turnId));
  }

  post(sessionId: string, body: unknown): Promise<number> {
    return this.#writeTo(sessionId, (db) => postMessage(db, sessionId, body));
  }

  messages(): Promise<Message[]> {
    return this.#read((db) => readMessages(db, this.#backend.holders.self));
  }

  async answer(key: number, result: unknown): Promise<void> {
    await this.#access.writeOnce((db) =>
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
    await this.#access.write((db) => db.deleteFrom('messages').where('key', '=', key).execute());
  }

  prune(limits: Parameters<Store['prune']>[0]): Promise<Erased[]> {
    return this.#eraser.prune(limits);
  }

  isHomeUsed(home: string): Promise<boolean> {
    return this.#read((db) => isHomeUsed(db, home));
  }

  unusedHomes(homes: string[]): Promise<string[]> {
    return this.#read((db) => unusedHomes(db, homes));
  }

  agents(filter?: Parameters<Store['agents']>[0]): Promise<AgentRecord[]> {
    return this.#read((db) => readAgents(db, filter));
  }

  saveAgent(agent: AgentRecord, replaces?: number): Promise<boolean> {
    return this.#access.write((db) => writeAgent(db, agent, replaces));
  }

  removeAgent(name: string): Promise<boolean> {
    return this.#eraser.removeAgent(name);
  }

  backup(path: string): Promise<void> {
    return this.#read(() => this.#backend.backup(path));
  }

  close(): Promise<void> {
    return this.#access.close();
  }

  #read<T>(query: (db: Db) => Promise<T>): Promise<T> {
    return this.#access.read(query);
  }

  /** A transaction that has one session to itself. */
  #writeTo<T>(sessionId: string, work: Work<T>): Promise<T> {
    return this.#access.write(async (db, holder) => {
      await this.#backend.locks.sessions(db, [sessionId]);
      return work(db, holder);
    });
  }
}
