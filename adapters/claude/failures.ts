import { type ErrorCode, ReinsError } from '../../machines/contract/index.js';
import { CUT_OFF, failuresOf } from '../shared/failures.js';
import { classifyModelFailure, isOutOfCredit } from '../shared/model-failures.js';
import type { Frame } from './frames.js';

/** What a turn showed before its result, which does not say by itself why it failed. */
export interface Evidence {
  /** The `error` of the message that Claude Code wrote in the model's place. */
  error?: string;
  /** Its finer `api_error`. */
  apiError?: string;
  /** When the limit that refused a request lifts. */
  resetsAt?: number;
  /** Whether the model called a tool. */
  acted: boolean;
}

/** By Claude Code's own words: an `api_error`, a `terminal_reason`, or the `error` of a message. */
export const CODES: Record<string, ErrorCode> = {
  usage_limit_reached: 'usage_limit',
  max_turns: 'agent_limit',
  prompt_too_long: 'agent_limit',
  blocking_limit: 'agent_limit',
  budget_exhausted: 'agent_limit',
  max_output_tokens: 'agent_limit',
  authentication_failed: 'auth',
  oauth_org_not_allowed: 'auth',
  account_on_hold: 'auth',
  verification_required: 'auth',
  cloud_credential_error: 'auth',
  billing_error: 'usage_limit',
  model_not_found: 'model',
  rate_limit: 'rate_limit',
  overloaded: 'overloaded',
};

const failure = failuresOf('claude auth login');

/** Notes what a frame would explain of a failure. Claude Code writes one as if the model had said it. */
export function noteEvidence(evidence: Evidence, frame: Frame | undefined): void {
  if (frame?.type === 'assistant' && frame.error && !frame.parent_tool_use_id)
    Object.assign(evidence, { error: frame.error, apiError: frame.api_error });
  if (frame?.type !== 'rate_limit_event') return;
  const { status, resetsAt } = frame.rate_limit_info;
  if (status === 'rejected') evidence.resetsAt = resetsAt && resetsAt * 1000;
}

/** The error of a turn whose result is a failure. */
export function turnFailure(result: Frame<'result'>, { error, apiError, resetsAt, acted }: Evidence): ReinsError {
  const { terminal_reason: reason, api_error_status: status } = result;
  const named = [apiError, reason, error].map((word) => CODES[word ?? '']).find(Boolean);
  const said = result.result || result.errors?.join(' ') || reason || result.subtype;
  const found = classifyModelFailure({ status, type: error, stopReason: result.stop_reason, message: said });
  // A spend cap can come with the status of a rate limit.
  const isCapped = named === 'rate_limit' && found.code === 'usage_limit';
  const { code, retryable } = named && !isCapped ? { code: named, retryable: undefined } : found;
  return failure(code, `Claude Code failed: ${said}`, {
    uncertain: acted,
    retryable,
    outOfCredit: isOutOfCredit({ status, type: error }),
    resetsAt: code === 'usage_limit' || code === 'rate_limit' ? resetsAt : undefined,
  });
}

/** The error of a turn that Claude Code calls a success although its answer stops at the output limit. */
export function cutOff({ acted }: Evidence): ReinsError {
  return failure('agent_limit', CUT_OFF, { uncertain: acted });
}

/** The error of a turn that we stopped because Claude Code would retry a refused credential for minutes. */
export function credentialRefused({ acted }: Evidence): ReinsError {
  return failure('auth', 'The API refused the credential of Claude Code', { uncertain: acted });
}

/** The error of a refused `set_model`. No prompt was sent. */
export function modelRefused(model: string | undefined, reason: string): ReinsError {
  return failure('model', `Claude Code cannot switch to the model "${model}": ${reason}`);
}

/** The error of a Claude Code that gave up before its handshake. */
export function startupFailure({ startup_failure_reason: reason = '', errors }: Frame<'result'>): ReinsError {
  const said = errors?.join(' ') || reason;
  if (reason === 'resume_target_not_found') return new ReinsError('resume_failed', said);
  const code = /^(org_(pin|verify|signin)|gateway_|consumer_terms)/.test(reason) ? 'auth' : 'launch_failed';
  return failure(code, `Claude Code did not start: ${said}`);
}
