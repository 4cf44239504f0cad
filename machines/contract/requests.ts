import type { BudgetRaise } from './budgets.js';
import type { Rule } from './rules.js';

/** What an agent may do without asking. Each mode includes the ones before it. */
export const PERMISSION_MODES = ['read-only', 'allow-reads', 'allow-edits', 'allow-all'] as const;

/** One of `PERMISSION_MODES`. */
export type PermissionMode = (typeof PERMISSION_MODES)[number];

/** What a tool call would do, in words that are the same for every agent. */
export interface Action {
  type: 'read' | 'edit' | 'command' | 'network' | 'tool';
  /** As the model wrote it. */
  command?: string;
  /** Every path that a read or an edit touches. With none, it counts as outside the workspace. */
  paths?: string[];
  /** A unified diff of an edit. */
  diff?: string;
  url?: string;
}

/** The agent wants to use a tool. */
export interface ApprovalAsk {
  kind: 'approval';
  tool: string;
  toolCallId?: string;
  /** The tool call that started the sub-agent which asks. */
  parentToolCallId?: string;
  input?: unknown;
  action: Action;
  /** The folder that a command runs in, if the agent says that it is not the workspace. */
  cwd?: string;
  /** The rule that has a person asked first: one in the agent's own settings, or in `rules`. No mode then lets the call run unasked. */
  askRule?: string;
  /** Set by an adapter for a call that no mode stops, so that only deny and ask rules judge it. Callers never see it. */
  rulesOnly?: true;
  /** Set if it is Reins that asks, to raise a budget. Only a response decides that, and no mode, rule or grant. */
  budget?: BudgetRaise;
}

/** One question of a request. */
export interface Question {
  id: string;
  text: string;
  options?: { label: string; description?: string }[];
  /** Whether several options may be chosen. */
  multiple: boolean;
  /** Whether an answer may be something other than an option's label. */
  freeText: boolean;
  /** Set if it may be left unanswered, as an optional field of a form may. */
  optional?: true;
}

/** The agent wants answers from a person. */
export interface QuestionAsk {
  kind: 'question';
  questions: Question[];
  /** The tool call that started the sub-agent which asks. */
  parentToolCallId?: string;
  /** The JSON Schema of an MCP form. Its properties are the questions, by id. */
  schema?: Record<string, unknown>;
}

/** A request as an adapter raises it, before the runtime gives it an id. */
export type Ask = ApprovalAsk | QuestionAsk;

/** A request is settled once: `resolved` by a response, `expired` without one, or `parked` for a later response. */
export type RequestStatus = 'pending' | 'resolved' | 'expired' | 'parked';

/** An approval or a question that blocks a turn. Only one that no agent has asked has a `title`. */
export type Request = Ask & {
  id: string;
  sessionId: string;
  turnId: string;
  status: RequestStatus;
  title?: string;
  body?: string;
  /** What it was resolved with. Only `listRequests` gives this, under `withResponse`. */
  response?: Response;
};

/** The `kind` and `agent` of the session that holds a program's own question to a person. */
export const ASK_KIND = 'reins:ask';

/** Answers by question id. A list is for questions that allow `multiple`. */
export type Answers = Record<string, string | string[]>;

/** The caller's decision on a request. `cancel` also cancels the turn. With the scope `session`, `rule` is allowed from then on. */
export type Response =
  | { type: 'approve'; scope?: 'once' | 'session' | undefined; rule?: Rule | undefined }
  | { type: 'deny'; reason?: string | undefined }
  | { type: 'answer'; answers: Answers }
  | { type: 'cancel' };

/** A response as an adapter gets it. It has no scope: the runtime holds grants, and the agent hears "once". */
export type Reply = { type: 'approve' } | Exclude<Response, { type: 'approve' }>;

/** Why a request ended without a response. */
export type ExpiryReason = 'withdrawn' | 'timeout' | 'undelivered' | 'turn_ended';

/** An action that was refused, by a rule, the permission mode or the caller. */
export interface Denial {
  tool: string;
  action: Action;
  reason?: string;
  /** The deny rule that refused it. */
  rule?: Rule;
}
