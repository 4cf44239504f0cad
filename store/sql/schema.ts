import type { Generated, Kysely, Selectable } from 'kysely';
import type { EventType, RequestStatus } from '../../machines/contract/index.js';
import type { UsageKey } from '../budget-store.js';
import type { StoredState } from '../store.js';
import type { WorkflowStatus } from '../workflow-store.js';

/** Text that holds JSON. JSON escapes NUL and lone surrogates, so any string comes back as it went in. */
type Json = string;

interface SessionsTable {
  key: Generated<number>;
  id: string;
  agent: string;
  kind: string;
  cwd: string;
  state: StoredState;
  /** 1 until the caller has acknowledged the start. */
  pending: 0 | 1;
  /** The open store whose runtime owns the session, and the token of that ownership. */
  holder: string | null;
  claim: string | null;
  traces: Json | null;
  resumable: 0 | 1;
  /** An agent chooses it, so it is kept by `escapeText`. */
  native_id: string | null;
  resume_state: Json | null;
  thread_id: string | null;
  owner: string | null;
  org: string | null;
  metadata: Json | null;
  /** The start of its first prompt, kept by `escapeText`. A listing would be slow if it read that from the turns. */
  gist: string | null;
  /** A home folder that Reins made, which goes when no session or agent has it. */
  home: string | null;
  options: Json;
  sealed: string | null;
  grants: Json;
  created_at: number;
  /** Its last activity, by which listings go. */
  updated_at: number;
  /** Its last change of any kind, by which retention goes, so that a session is not deleted as it closes. */
  changed_at: number;
}

interface AgentsTable {
  id: string;
  name: string;
  kind: string;
  home: string;
  options: Json;
  sealed: string | null;
  created_at: number;
  updated_at: number;
}

/** How far a turn has got. From `dispatched` on, its prompt is never sent again. */
export const PHASE = { waiting: 0, dispatched: 1, started: 2, cancelling: 3 } as const;

interface TurnsTable {
  key: Generated<number>;
  session_key: number;
  id: string;
  seq: number;
  input: Json;
  phase: (typeof PHASE)[keyof typeof PHASE];
  end_seq: number | null;
  /** Until the turn has an `end_seq`, this has only `denied`. */
  outcome: Json | null;
  /** Set while it waits for a usage limit. Whatever its phase, the next owner then takes it up. */
  postponed: Json | null;
  /** Set while a rewind keeps it out of the conversation. */
  rewound: 1 | null;
  /** Its usage so far. */
  input_tokens: number | null;
  output_tokens: number | null;
  cached_tokens: number | null;
  cost_usd: number | null;
}

interface RequestsTable {
  key: Generated<number>;
  session_key: number;
  id: string;
  turn_id: string;
  status: RequestStatus;
  request: Json;
  response: Json | null;
}

/** A row is one event, or a run of deltas or a pack of rows under the seq of its last one. */
interface EventsTable {
  session_key: number;
  seq: number;
  turn_key: number | null;
  type: EventType | 'pack';
  at: number;
  data: Json;
  raw: Json | null;
  pack: Uint8Array | null;
}

interface MessagesTable {
  key: Generated<number>;
  session_key: number;
  body: Json;
  result: Json | null;
}

/** A row without a status only keeps an id: its workflow has had no commit yet, or has been deleted. */
interface WorkflowsTable {
  key: Generated<number>;
  id: string;
  generation: number;
  version: number;
  machine: string | null;
  status: WorkflowStatus | null;
  state: Json | null;
  snapshot: Json | null;
  chart: Json | null;
  sealed: string | null;
  owner: string | null;
  holder: string | null;
  claim: string | null;
  traces: Json | null;
  created_at: number | null;
  updated_at: number | null;
}

/** A step is stored before its session is made, so it names that by id. */
interface WorkflowStepsTable {
  key: Generated<number>;
  workflow_key: number;
  session_id: string;
  turn_id: string;
  state_id: string;
}

interface WorkflowMessagesTable {
  key: Generated<number>;
  workflow_key: number;
  event: Json | null;
}

/** See `StoredBudget`. Only one without an id has a session. */
interface BudgetsTable extends Record<`${'raised' | 'spent'}_${'usd' | 'tokens'}`, number> {
  name: string;
  session_key: number | null;
  owner: string | null;
  usd: number | null;
  tokens: number | null;
}

/** Totals, which outlast their sessions. */
interface SpendingTable
  extends Record<UsageKey | 'hash', string>,
    Record<`${'input' | 'output' | 'cached' | 'cache_write'}_tokens` | 'cost_usd' | 'priced', number> {}

/** A row has a holder while its worktree is being made, and options once that is planned. */
interface WorktreesTable extends Record<'holder' | 'traces' | 'options' | 'sealed', string | null> {
  key: Generated<number>;
  id: string;
  claim: string;
}

/** The tables of the current format. */
export interface Schema {
  reins_format: { version: number };
  sessions: SessionsTable;
  agents: AgentsTable;
  turns: TurnsTable;
  requests: RequestsTable;
  events: EventsTable;
  messages: MessagesTable;
  checkpoints: { key: Generated<number>; session_key: number; entry: Json };
  named_locks: Record<'hash' | 'holder' | 'claim', string>;
  usage_limits: { login: string; resets_at: number | null; retry_at: number };
  conversations: { session_key: number; revision: number; seq: number; manifest: string };
  conversation_pieces: { session_key: number; part: string; start: number; data: string };
  budgets: BudgetsTable;
  spending: SpendingTable;
  worktrees: WorktreesTable;
  workflows: WorkflowsTable;
  workflow_steps: WorkflowStepsTable;
  workflow_messages: WorkflowMessagesTable;
}

/** A connection or a transaction. */
export type Db = Kysely<Schema>;

/** A row of `sessions`. */
export type SessionRow = Selectable<SessionsTable>;

/** A row of `workflows`. */
export type WorkflowRow = Selectable<WorkflowsTable>;

/** A row of `events`. */
export type EventRow = Omit<Selectable<EventsTable>, 'pack'>;
