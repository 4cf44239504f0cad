import type { JsonSchema, Part } from './abilities.js';
import type { Budget } from './budgets.js';
import type { ErrorInfo } from './errors.js';
import type { Action, Denial, ExpiryReason, PermissionMode, Request, Response } from './requests.js';
import type { Usage, UsageStep } from './usage.js';

/** The four ways in which a turn ends. */
export const TURN_ENDS = ['completed', 'failed', 'cancelled', 'interrupted'] as const;

/**
 * How a turn ended.
 *
 * - `completed`: the agent itself reported success, even if a cancel was on its way.
 * - `cancelled`: you asked, and the agent stopped.
 * - `interrupted`: the session was closed, your program died, or the turn's request was parked. If a cancel was under
 *   way, the error's code is `cancelled`.
 * - `failed`: any other bad end.
 */
export type TurnEnd = (typeof TURN_ENDS)[number];

/** A turn's outcome as plain data: the payload of its terminal event. */
export interface OutcomeData {
  /** How the turn ended. */
  status: TurnEnd;
  /** The final answer, or the last message of a turn that ended early. */
  text: string;
  /** The answer as JSON, if the turn had a schema and completed. */
  output?: unknown;
  /** Whether the agent's own support for a schema gave `output`, or it was taken from the text. */
  outputSource?: 'native' | 'extracted';
  /** The tokens and dollars that the turn used. */
  usage: Usage;
  /** The tool calls that were refused. */
  denied: Denial[];
  /** The agent's own id of the conversation. */
  nativeId?: string;
  /** The request whose response began the turn, if the turn ended before it could use that. The request is parked again. */
  parkedAgain?: string;
  error?: ErrorInfo;
}

/** What the caller asked of a turn. */
export interface TurnInput {
  /** All the prompt's text. */
  prompt: string;
  /** The prompt in order, if it has images. */
  parts?: Part[];
  /** Set on work that the agent began by itself. */
  origin?: 'agent';
  /**
   * Set on the turn that a response to a parked request starts. With `sealed`, another process recorded the response,
   * and its text reads `[sealed]` until the turn is sent.
   */
  continues?: { request: Request; response: Response; sealed?: string };
  /** Set on the turn with which `run` takes up an interrupted one: that turn's id. */
  takesUp?: string;
  /** Set if its program takes it up after an interruption. A response to its parked request then waits for that program. */
  awaited?: true;
  /** With `awaited`: a sealed constant, by which a process that responds tells whether it has that program's seal key. */
  keyCheck?: string;
  /** Set if no program comes back for it, so that a server may take it up. */
  detached?: true;
  /** Set if a credential was taken out of this record of the input. */
  redacted?: true;
  budget?: Budget;
  /** On a turn that continues another and has a `budget`: the first turn of that work, whose spending it shares. */
  firstTurnId?: string;
  outputSchema?: JsonSchema;
  repairs?: number;
  timeoutMs?: number;
  onUsageLimit?: 'fail' | 'wait';
  model?: string;
  permissions?: PermissionMode;
  /** The mode of the `run` that made the turn, if the session's stored mode is another. It binds a later owner too. */
  runPermissions?: PermissionMode;
  providerOptions?: Record<string, unknown>;
  metadata?: Record<string, unknown>;
}

/** Why a turn has gone back into its session's queue, and what it had done by then. */
export interface Postponement {
  /** When it began to wait, and when the limit lifts if that is known. Both are in milliseconds since the epoch. */
  since: number;
  resetsAt?: number;
  /** Whether the agent has had its prompt. If not, other work on the same login has met the limit. */
  started: boolean;
  usage: Usage;
  denied: Denial[];
  /** How much of `timeouts.turn` it has used, and how many of its `repairs`. */
  workedMs?: number;
  repairs?: number;
  /** The steers that the agent had taken. */
  steers?: string[];
  /** The ids that those had, if any. */
  steerIds?: string[];
  /** Set if the turn takes up a parked request, and has used that approval. */
  approvalUsed?: true;
}

/** A session's return to just before a turn. */
export interface Rewind {
  /** Pass this to `rewind` in place of a turn's id, to go back to just before this rewind. */
  id: string;
  /** The turn, or the earlier rewind, that it went back to. */
  to: string;
  /** Whether the files were to go back. */
  files: boolean;
  /** Whether the conversation was to go back. */
  conversation: boolean;
  /** The files that it changed. Like the paths of a diff, they start at the top of the repository. */
  paths: string[];
  /** The turns that the model no longer knows. */
  rewoundTurns: string[];
  /** The turns that the model knows again. */
  restoredTurns: string[];
}

/** Marks the work of a sub-agent with the tool call that started it. */
interface Attributed {
  parentToolCallId?: string;
}

/** The events that an adapter reports, by type. */
export interface AgentEventData {
  'message.delta': { messageId: string; text: string };
  'message.completed': Attributed & { messageId: string; text: string };
  /** The message's deltas so far are void, as after a broken stream. */
  'message.discarded': { messageId: string };
  'thinking.delta': { messageId: string; text: string };
  'tool.started': Attributed & { toolCallId: string; name: string; input?: unknown; action?: Action };
  /** A piece of a tool's input while the model writes it, so before `tool.started`. */
  'tool.input': { toolCallId: string; text: string };
  'tool.progress': Attributed & { toolCallId: string; text?: string; elapsedMs?: number };
  'tool.completed': Attributed & {
    toolCallId: string;
    name: string;
    output: string;
    isError: boolean;
    /** An MCP result's own. */
    structuredContent?: unknown;
    _meta?: Record<string, unknown>;
  };
  'file.changed': Attributed & {
    path: string;
    change: 'created' | 'modified' | 'deleted';
    diff?: string;
    toolCallId?: string;
  };
  /** The turn's usage so far. Each one replaces the one before. */
  usage: Usage;
  compaction: { trigger?: 'auto' | 'manual'; tokensBefore?: number; tokensAfter?: number };
  retry: { attempt: number; maxAttempts?: number; delayMs?: number; reason: string };
  rate_limit: {
    status: 'allowed' | 'warning' | 'rejected';
    resetsAt?: number;
    utilization?: number;
    overage?: boolean;
  };
  /** On `steer_dropped`, `count` is how many of the turn's last steers the model never got. */
  warning: { code: string; message: string; count?: number };
  /** Anything else that the agent said. The frame is the event's `raw`. */
  'provider.event': { name: string };
}

/** The events that the runtime publishes, by type. */
export interface LifecycleEventData {
  /** Some lines from the setup of the session's worktree. They come before `session.ready`. */
  'setup.output': { text: string };
  'session.ready': { agent: string; kind: string; resumed: boolean; nativeId?: string; forkedFrom?: string };
  'session.updated': { nativeId: string };
  'session.asleep': Record<string, never>;
  'session.rewound': Rewind;
  'session.retired': { error: ErrorInfo };
  'session.closed': { reason: 'closed' | 'host_died' };
  'turn.queued': TurnInput;
  'turn.started': Record<string, never>;
  'turn.steered': { text: string; id?: string };
  /** It waits for a usage limit to lift. */
  'turn.postponed': Postponement;
  /** A turn that had started before it was postponed goes on. */
  'turn.resumed': Record<string, never>;
  'turn.completed': OutcomeData;
  'turn.failed': OutcomeData & { error: ErrorInfo };
  'turn.cancelled': OutcomeData;
  'turn.interrupted': OutcomeData;
  'request.created': Request;
  'request.resolved': { id: string; response: Response };
  'request.expired': { id: string; reason: ExpiryReason };
  'request.parked': { id: string };
  /** A parked request was closed, and no turn takes it up. Its own turn has ended, so `turnId` is `null`. */
  'request.dismissed': { id: string };
  /** Never stored. */
  'store.failed': { error: ErrorInfo };
}

/** The payload of every event, by type. */
export type EventData = AgentEventData & LifecycleEventData;

/** The name of an event. */
export type EventType = keyof EventData;

/** An event before the journal numbers it. `raw` is the agent's own frame. */
export type EventDraft<T extends EventType = EventType> = {
  [K in T]: { type: K; data: EventData[K]; raw?: unknown };
}[T];

/** An event as an adapter reports it. */
export type AgentEvent = EventDraft<keyof AgentEventData> & { step?: UsageStep };

/** Where an event stands in its session. */
export interface EventHeader {
  /** Rises strictly within a session and is never reused. It may skip. */
  seq: number;
  sessionId: string;
  /** `null` outside a turn. */
  turnId: string | null;
  /** Milliseconds since the epoch. */
  at: number;
}

/** A published event: a union on `type`. */
export type ReinsEvent<T extends EventType = EventType> = {
  [K in T]: EventHeader & { type: K; data: EventData[K]; raw?: unknown };
}[T];

/** The types of the small, frequent events that bypass the machines and are stored as runs. */
export const DELTA_TYPES = ['message.delta', 'thinking.delta', 'tool.input'] as const;

/** One of `DELTA_TYPES`. */
export type DeltaType = (typeof DELTA_TYPES)[number];

/** Whether an event is a piece of streamed text. */
export function isDelta<E extends { type: EventType }>(event: E): event is Extract<E, { type: DeltaType }> {
  return event.type === 'message.delta' || event.type === 'thinking.delta' || event.type === 'tool.input';
}

/** The message or tool call that a delta is a piece of. */
export function streamOf(delta: EventDraft<DeltaType>): string {
  return delta.type === 'tool.input' ? delta.data.toolCallId : delta.data.messageId;
}

/** The warning that the model never got the last `count` steers of a turn. */
export function steersDropped(count: number): EventDraft<'warning'> {
  const message = `The turn ended before the model got ${count === 1 ? 'a steer' : `${count} steers`}.`;
  return { type: 'warning', data: { code: 'steer_dropped', message, count } };
}

/** The one event that ends a turn. */
export type TerminalEvent = ReinsEvent<`turn.${TurnEnd}`>;

const TERMINAL_TYPES: ReadonlySet<string> = new Set(TURN_ENDS.map((end) => `turn.${end}`));

/** Whether an event ends its turn. */
export function isTerminal(event: ReinsEvent): event is TerminalEvent {
  return TERMINAL_TYPES.has(event.type);
}
