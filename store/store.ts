import type {
  Conversation,
  Denial,
  OutcomeData,
  PermissionMode,
  Postponement,
  ReinsEvent,
  Request,
  RequestStatus,
  Response,
  TurnInput,
  Usage,
} from '../machines/contract/index.js';
import type { BudgetStore, Charge } from './budget-store.js';
import type { CheckpointEntry } from './checkpoint-entry.js';
import type { ConversationStore } from './conversation-store.js';
import type { HeldBy } from './held-by.js';
import type { Stored } from './journal/delta-run.js';
import type { WorkflowStore } from './workflow-store.js';
import type { WorktreeStore } from './worktree-store.js';

export type { HeldBy };

/** Where a stored session stands. */
export type StoredState = 'idle' | 'busy' | 'asleep' | 'retired' | 'closed';

/** What a listing shows of a session. It holds no secret. */
export interface SessionInfo {
  id: string;
  /** Its `metadata.title`, or else the first 120 characters of its first prompt. Absent while it has neither. */
  title?: string;
  agent: string;
  kind: string;
  state: StoredState;
  /** Whether a runtime holds it now. */
  live: boolean;
  /** Who holds it, while it is live. */
  heldBy?: HeldBy;
  /** Whether it has a pending or parked request. */
  needsInput: boolean;
  cwd: string;
  /** The folder that it was started on, if it works in a worktree of that. */
  sourceCwd?: string;
  /** Set if it was started on a stored agent, which may have been removed since. */
  onStoredAgent?: true;
  /** Set if its agent runs in the sandbox. */
  sandboxed?: true;
  /** Set if it records the files around each turn. */
  checkpoints?: true;
  permissions: PermissionMode;
  model?: string;
  /** The total of its turns, the running one included. Absent without a store, or while that fails. */
  usage?: Usage;
  nativeId?: string;
  /** The turn in progress, or else the first that is queued. */
  turnId?: string;
  /** Set while that turn waits for a usage limit: since when, and until when if that is known. */
  postponed?: Pick<Postponement, 'since' | 'resetsAt'>;
  threadId?: string;
  owner?: string;
  org?: string;
  metadata?: Record<string, unknown>;
  createdAt: number;
  /** When it was last prompted, answered or rewound, or its agent last worked. A sleep, a close or a restart does not count. */
  updatedAt: number;
  /** Its place in the listing, for the filter's `after`. */
  cursor: string;
}

/** A session's options as stored: JSON, and the secret ones as sealed text. The store reads only what a listing shows. */
export interface StoredOptions {
  plain: Record<string, unknown>;
  sealed: string | null;
}

/** The row of a new session. */
export interface NewSession
  extends Omit<
    SessionInfo,
    'title' | 'state' | 'live' | 'heldBy' | 'needsInput' | 'permissions' | 'turnId' | 'updatedAt' | 'cursor'
  > {
  options: StoredOptions;
}

/** All that is stored of a session, other than its turns, requests and events. */
export interface StoredSession {
  info: SessionInfo;
  options: StoredOptions;
  conversation?: Conversation;
  /** The keys of the actions that were approved for the whole session. */
  grants: string[];
  lastSeq: number;
  /** How far its furthest turn got, which says whether there is a conversation to lose. */
  history: 'none' | 'queued' | 'started';
  /** Whether its last owner held that the conversation can be continued. */
  resumable: boolean;
  /** The public key that calls to its owner are sealed to, while it is live. */
  callKey?: string;
}

/** As much of a session as shows whether its readers have more to read. */
export type SessionHead = Pick<SessionInfo, 'id' | 'live' | 'createdAt'> & Pick<StoredSession, 'lastSeq'>;

/** What a commit can tell other hosts of: a change to a session or a workflow, an ask's end, or a message for an owner. */
export type Topic = 'session' | 'workflow' | 'ask' | 'call' | 'workflowMessage';

/** Word of every host's commits. A notice can be lost, so it only spares a wait. */
export interface Notices {
  /** Gives the id of each one that may have changed, or none if any may have, until the result is called. */
  subscribe(topic: Topic, listener: (id: string | undefined) => void): () => void;
}

/** Names that one caller at a time can have, among all the processes on a store. */
export interface NamedLocks {
  /** False if a living holder has the name. */
  take(name: string, token: string): Promise<boolean>;
  /** If this fails, the lock still counts as free in this store, and elsewhere once this store is closed. */
  release(token: string): Promise<void>;
}

/** A session that has been deleted. */
export interface Erased {
  id: string;
  /** Present if it had checkpoints, which are left to the caller, or a home, which is if it lies on another machine. */
  options?: StoredOptions;
}

/** A stored agent. Its `id` is never used again, although its name may be. */
export interface AgentRecord {
  id: string;
  name: string;
  kind: string;
  home: string;
  options: StoredOptions;
  createdAt: number;
  updatedAt: number;
}

/** A turn, and its end if it has one. `seq` is that of its `turn.queued` event. */
export interface StoredTurn {
  id: string;
  seq: number;
  input: TurnInput;
  end?: { seq: number; outcome: OutcomeData };
  /** Set while it waits for a usage limit. */
  postponed?: Postponement;
}

/** A usage limit that a login has reached. Its times are in milliseconds since the epoch. */
export interface UsageLimit {
  login: string;
  resetsAt?: number;
  /** When work on that login is next tried. */
  retryAt: number;
}

/** One period of ownership of a session. Writes under any other token are refused. */
export interface Claim {
  sessionId: string;
  token: string;
  /**
   * JSON by which the owner's processes can be found if it dies. The store reads only who that is, its public key, and
   * the `mode` of a `run` that holds the session under another than the stored one.
   */
  traces?: HeldBy & { callKey?: string; mode?: PermissionMode };
}

/**
 * Why a claim ends without a closing event: a new session's start was rolled back, so its row goes; a reopening was
 * rolled back; or the owner stopped, and its subscribers may have seen events that were never stored.
 */
export type ReleaseReason = 'notStarted' | 'notReopened' | 'lostEvents';

/** Changes to a session's row that no event carries. */
export interface SessionPatch {
  /** The row to insert first, for a session that started while the store was failing. */
  create?: NewSession;
  /** Clears the mark of a start that its caller has not acknowledged. */
  acknowledged?: true;
  /** `null` once it has been rewound to before its first turn. */
  conversation?: Conversation | null;
  checkpoints?: CheckpointEntry[];
  options?: StoredOptions;
  /** Where it works, which is known only once its agent has been launched. */
  place?: { cwd: string; home?: string };
  resumable?: boolean;
  grants?: string[];
  /** The turn whose prompt is about to be sent. */
  dispatched?: string;
  /** The record that replaces that of a turn whose response was sealed. */
  unsealed?: { turnId: string; input: TurnInput };
  /** The turn that its caller has asked to stop. */
  cancelling?: string;
  /** What the running turn has denied so far. No event shows a refusal by a mode or a rule, and a crash would lose it. */
  denied?: { turnId: string; denied: Denial[] };
  /** A limit that the session's login has reached, for other work to wait for. */
  limit?: UsageLimit & { metAt: number };
}

/** What one session adds to a commit. */
export interface SessionWrite {
  claim: Claim;
  events: Stored[];
  /** What its `usage` events add, by their seq. */
  charges?: Map<number, Charge>;
  patch: SessionPatch;
}

/** Narrows `listSessions`. Every field that is set must match. */
export interface SessionFilter {
  /** One id, or a list of up to 1 000. */
  id?: string | string[] | undefined;
  /** The start of its id. */
  idPrefix?: string | undefined;
  /** The name of its agent. */
  agent?: string | undefined;
  /** Its stored state. */
  state?: StoredState | undefined;
  /** The folder that it works in. */
  cwd?: string | undefined;
  /**
   * Folders, one of which is or holds its `cwd`, or the folder that its worktree was made from. The session of an `ask`
   * has no folder, and always matches.
   */
  within?: string[] | undefined;
  /** Its `threadId` label. */
  threadId?: string | undefined;
  /** Its `owner` label. */
  owner?: string | undefined;
  /** Its `org` label. */
  org?: string | undefined;
  /** Each of these words, in any case, is in its `title`, model or folder, or begins its id. */
  search?: string | undefined;
  /** Has a turn of this id. */
  turnId?: string | undefined;
  /** Whether it has a pending or parked request. */
  needsInput?: boolean | undefined;
  /** Has a turn that waits for a usage limit. */
  postponed?: boolean | undefined;
  /** The most to return. Default: all. */
  limit?: number | undefined;
  /** The `cursor` of the last session of the page before. */
  after?: string | undefined;
}

/** A call for the owner of a session, from another runtime. */
export interface Message {
  key: number;
  sessionId: string;
  body: unknown;
}

/** Narrows `listRequests`. */
export interface RequestFilter {
  /** The request's id. */
  id?: string | undefined;
  /** The start of its id. */
  idPrefix?: string | undefined;
  /** The session that it belongs to. */
  sessionId?: string | undefined;
  /** The turn that it belongs to. */
  turnId?: string | undefined;
  /** One status, or a list. Default: `pending` and `parked`. */
  status?: RequestStatus | RequestStatus[] | undefined;
  /** Gives each resolved one its `response`. */
  withResponse?: boolean | undefined;
}

/** A question to a person, with no agent behind it. */
export interface NewAsk {
  request: Request;
  owner?: string;
  /** Set if the question is to expire when this process dies. */
  heldBy?: HeldBy;
  at: number;
}

/** How a question to a person has ended. One that was withdrawn or deleted has no response. */
export interface AskEnd {
  id: string;
  response?: Response;
}

/** One unbroken stretch of a lease. The sessions that were claimed during it are lost when it is over. */
export interface LeaseTerm {
  /** Aborts when it is over, which is before another host can take its sessions. */
  readonly signal: AbortSignal;
  /** Reads the clock, since a host that wakes from a freeze may act before its timers do. `signal` aborts if so. */
  isOver(): boolean;
}

/** How a host holds sessions in a store that other machines share. */
export interface Lease {
  /** The longest outage that a term is sure to outlast. */
  readonly leaseMs: number;
  /** How long a term lasts after its last renewal. */
  readonly holdMs: number;
  /** The term under which sessions are claimed now. */
  term(): LeaseTerm;
}

/** Where sessions are kept. Failures are `ReinsError`s, with code `store` unless a method says otherwise. */
export interface Store {
  /** How long what is written lasts. */
  readonly retention: 'disk' | 'memory' | 'none';
  /** The real path of its database, if that is a file. */
  readonly file?: string;
  /** What tells a lasting store from any other, and from a copy of itself. */
  readonly identity?: string;
  /** Where its server is. Nothing else tells it from a snapshot of that server's disk. */
  readonly address?: string;
  /** Present if hosts on other machines can share it. */
  readonly lease?: Lease;
  /** Present if the database tells of commits. */
  readonly notices?: Notices;
  /** Absent if nothing is kept. */
  readonly workflows?: WorkflowStore;
  /** Absent if nothing is kept. */
  readonly worktrees?: WorktreeStore;
  /** Absent if nothing is kept. */
  readonly budgets?: BudgetStore;
  /** Absent if nothing is kept. */
  readonly namedLocks?: NamedLocks;
  /** Present if it is on disk. */
  readonly conversations?: ConversationStore;
  /** Settles what dead owners left: unacknowledged starts are deleted, processes ended, turns interrupted and sessions closed. */
  recover(): Promise<void>;
  /** Inserts a row marked pending. Fails with `conflict` for a used id, `session_owned` for a held conversation. */
  create(claim: Claim, session: NewSession): Promise<void>;
  /** Takes a stored session. Fails with `not_found` or `session_owned`. */
  claim(claim: Claim): Promise<StoredSession>;
  /** Gives up a claim that no closing event has ended. If this fails, the next `recover` finishes it. */
  release(claim: Claim, reason: ReleaseReason): Promise<void>;
  /**
   * Commits events and the rows that follow from them in one transaction, skipping events that are stored already.
   * Resolves with the tokens of the claims that are stale, whose writes were refused.
   */
  append(writes: SessionWrite[]): Promise<string[]>;
  /** Deletes a session and its history. Fails with `not_found` or `session_owned`. */
  remove(sessionId: string): Promise<Erased>;
  session(sessionId: string): Promise<StoredSession | undefined>;
  /** Those of these sessions that exist. */
  heads(sessionIds: string[]): Promise<SessionHead[]>;
  /** Most recently active first. */
  sessions(filter: SessionFilter): Promise<SessionInfo[]>;
  turn(sessionId: string, turnId: string): Promise<StoredTurn | undefined>;
  /** What has been recorded of a session's turns and rewinds, oldest first. */
  checkpoints(sessionId: string): Promise<CheckpointEntry[]>;
  /** Of the limits that a login has reached, the one that is due first. It may have lifted. */
  usageLimit(login: string): Promise<UsageLimit | undefined>;
  /** The turns whose prompts have not been sent or that are postponed, oldest first. */
  waitingTurns(sessionId: string): Promise<StoredTurn[]>;
  /** Ends one of those, unless its session is `held` or the turn is `over` already. */
  endWaitingTurn(sessionId: string, turnId: string, outcome: OutcomeData): Promise<'ended' | 'held' | 'over'>;
  /** Queues the turn that takes up a parked request, for the session's next owner. False if the session is held, or the request is not parked. */
  queueContinuation(ids: { sessionId: string; turnId: string }, input: TurnInput, at: number): Promise<boolean>;
  /** Dismisses a parked request. False if the session is held, or the request is not parked. */
  dismiss(sessionId: string, requestId: string, at: number): Promise<boolean>;
  /** Stores a question to a person, or finds the one that has its session id, and gives the request. */
  openAsk(ask: NewAsk): Promise<Request>;
  /** Resolves a question to a person, or with no response withdraws it. False if the session has no such open question. */
  settleAsk(sessionId: string, response: Response | undefined, at: number): Promise<boolean>;
  /** Those of these questions to a person that are no longer pending. */
  settledAsks(requestIds: string[]): Promise<AskEnd[]>;
  /** The ids of the parked requests of these sessions. */
  parkedRequests(sessionIds: string[]): Promise<string[]>;
  /** Oldest first. */
  requests(filter: RequestFilter): Promise<Request[]>;
  /** The next page of events after a seq; empty at the end. With `turnId`, only those of that turn, which must have ended. */
  events(sessionId: string, after: number, turnId?: string): Promise<ReinsEvent[]>;
  /** Leaves a message for a session's owner, and gives its key. */
  post(sessionId: string, body: unknown): Promise<number>;
  /** The unanswered messages for the sessions that are held through this store. */
  messages(): Promise<Message[]>;
  answer(key: number, result: unknown): Promise<void>;
  resultOf(key: number): Promise<unknown>;
  /** Deletes a message. Its key is never used again. */
  withdraw(key: number): Promise<void>;
  /** Deletes idle history from `before` a time, then the oldest down to a size, but for the `spared` newest. */
  prune(limits: { before?: number; maxBytes?: number; spared?: number }): Promise<Erased[]>;
  /** Whether any session or agent needs a home. */
  isHomeUsed(home: string): Promise<boolean>;
  /** Those of some homes that no session or agent needs. */
  unusedHomes(homes: string[]): Promise<string[]>;
  /** By name. */
  agents(filter?: { id?: string; name?: string }): Promise<AgentRecord[]>;
  /** Inserts an agent, or replaces the one that was last updated at `replaces`. False if another write came first. */
  saveAgent(agent: AgentRecord, replaces?: number): Promise<boolean>;
  /** False if there is none. */
  removeAgent(name: string): Promise<boolean>;
  /** Copies the store to a new file at an absolute path. Fails with `conflict` if that exists, or with `unsupported`. */
  backup(path: string): Promise<void>;
  close(): Promise<void>;
}
