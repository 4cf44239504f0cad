import type { Usage } from './usage.js';

/** Every error code, and whether its cause may pass by itself. */
const RETRYABLE = {
  invalid_options: false,
  invalid_response: false,
  unsupported: false,
  unknown_agent: false,
  not_found: false,
  not_installed: false,
  launch_failed: false,
  auth: false,
  billing_route: false,
  usage_limit: false,
  budget_exceeded: false,
  rate_limit: true,
  overloaded: true,
  model: false,
  refused: false,
  invalid_output: false,
  mcp_failed: true,
  agent_limit: false,
  agent_error: true,
  timeout: true,
  crashed: true,
  protocol: false,
  frame_too_large: false,
  resume_failed: false,
  conflict: false,
  cancelled: false,
  interrupted: true,
  turn_in_progress: true,
  turn_not_running: false,
  session_retired: false,
  session_closed: false,
  session_owned: true,
  session_limit: true,
  session_start_ack_timeout: true,
  workflow_owned: true,
  workflow_ended: false,
  workflow_changed: false,
  runtime_closed: false,
  request_expired: false,
  already_resolved: false,
  history_unavailable: false,
  seal_key: false,
  workspace: false,
  setup_failed: false,
  unsaved_work: false,
  store: true,
  temporal: true,
} as const;

/** Whether some text is an error code. */
export function isErrorCode(text: string): text is ErrorCode {
  return Object.hasOwn(RETRYABLE, text);
}

/** The stable part of an error. Branch on this, never on the message. */
export type ErrorCode = keyof typeof RETRYABLE;

/** Every error code. */
export const ERROR_CODES = Object.keys(RETRYABLE) as readonly ErrorCode[];

/** A `ReinsError` as plain data, the form it takes in events and in the store. */
export interface ErrorInfo {
  code: ErrorCode;
  message: string;
  retryable: boolean;
  uncertain: boolean;
  resetsAt?: number;
  outOfCredit?: boolean;
  sessionId?: string;
  turnId?: string;
  text?: string;
  usage?: Usage;
}

/** What a `ReinsError` may carry beside its code and message. */
export interface ErrorDetails extends Partial<Omit<ErrorInfo, 'code' | 'message'>> {
  cause?: unknown;
}

/** The one error class of Reins. Its message gives the cause and the next step. */
export class ReinsError extends Error {
  override readonly name = 'ReinsError';
  /** What went wrong. Branch on this, and not on the message. */
  readonly code: ErrorCode;
  /** The cause may pass, so the same call may work later. */
  readonly retryable: boolean;
  /** The agent may have acted. Look at the workspace before sending the prompt again. */
  readonly uncertain: boolean;
  /** When a rate or usage limit lifts, in milliseconds since the epoch. */
  declare readonly resetsAt?: number;
  /** Set on a `usage_limit` that only money lifts, such as an empty balance or a spend cap. */
  declare readonly outOfCredit?: true;
  /** The session of a `run` that failed. */
  declare readonly sessionId?: string;
  /** The turn concerned: the active one for `turn_in_progress`. */
  declare readonly turnId?: string;
  /** For `invalid_output`, the whole of the last answer. */
  declare readonly text?: string;
  /** What a `run` that failed had used, in all its turns, or what a turn had when its budget stopped it. */
  declare readonly usage?: Usage;

  constructor(code: ErrorCode, message: string, details: ErrorDetails = {}) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.code = code;
    this.retryable = details.retryable ?? RETRYABLE[code];
    this.uncertain = details.uncertain ?? false;
    if (details.resetsAt !== undefined) this.resetsAt = details.resetsAt;
    if (details.outOfCredit) this.outOfCredit = true;
    if (details.sessionId !== undefined) this.sessionId = details.sessionId;
    if (details.turnId !== undefined) this.turnId = details.turnId;
    if (details.text !== undefined) this.text = details.text;
    if (details.usage !== undefined) this.usage = details.usage;
  }

  /** Rebuilds an error from an event or a stored outcome. */
  static fromJSON({ code, message, ...details }: ErrorInfo): ReinsError {
    return new ReinsError(code, message, details);
  }

  /** Returns a `ReinsError` as it is, and wraps anything else under `code`, after the words in `doing`. */
  static wrap(error: unknown, code: ErrorCode, doing: string, details: ErrorDetails = {}): ReinsError {
    if (error instanceof ReinsError) return error;
    return new ReinsError(code, `${doing}: ${messageOf(error)}`, { ...details, cause: error });
  }

  /** A copy with some details changed. */
  with(details: ErrorDetails): ReinsError {
    return new ReinsError(this.code, this.message, { ...this.toJSON(), cause: this.cause, ...details });
  }

  toJSON(): ErrorInfo {
    const { code, message, retryable, uncertain, resetsAt, outOfCredit, sessionId, turnId, text, usage } = this;
    return {
      code,
      message,
      retryable,
      uncertain,
      ...(resetsAt !== undefined && { resetsAt }),
      ...(outOfCredit && { outOfCredit }),
      ...(sessionId !== undefined && { sessionId }),
      ...(turnId !== undefined && { turnId }),
      ...(text !== undefined && { text }),
      ...(usage !== undefined && { usage }),
    };
  }
}

/** The message of whatever was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
