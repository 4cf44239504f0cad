import type { ErrorCode } from '../../machines/contract/index.js';

/** What an agent passes on of a model API's failure. Each agent keeps other parts, so every one is optional. */
export interface ModelFailure {
  /** The HTTP status. Without it, one at the start of `message` counts. */
  status?: number | null;
  /** The error's type or code, such as `insufficient_quota`. */
  type?: string | null;
  /** Why the model stopped, in its API's word, such as `max_tokens` or `SAFETY`. */
  stopReason?: string | null;
  /** The API's words or its whole body, with whatever the agent wrote around them. */
  message?: string | null;
}

/** The class of a failure. `retryable` is set only where it differs from what the code implies. */
export interface FailureClass {
  code: ErrorCode;
  retryable?: boolean;
}

type Patterns = [code: ErrorCode, ...patterns: RegExp[]][];

const STOP_REASONS: Patterns = [
  ['agent_limit', /^(max_tokens|max_output_tokens|length|model_context_window_exceeded)$/i],
  ['refused', /^(refusal|content.filter|recitation|blocklist|spii|(image_)?(safety|prohibited_content))$/i],
];

/** These outrank the status: a spend cap is a 429 too, and a 400 may mean anything. */
const DECISIVE: Patterns = [
  [
    'refused',
    /content.?filter|content.(management.)?policy|usage polic(y|ies)|invalid_prompt/i,
    /(cyber|bio).?policy|policy.?violation|flagged for possible|prohibited_content|model refused/i,
  ],
  ['auth', /api_key_invalid|api key not valid/i],
  [
    'usage_limit',
    /usage.?limit|spend(ing)?.?(limit|cap)|billing_(error|hard_limit|not_active)|out of budget|allowance/i,
    /credit.balance|insufficient.(quota|balance|credits)|credits are depleted|daily quota|PerDay/i,
    // A reset in seconds is that of a limit by the minute.
    /quota will reset after \d+[hm](?!s)/i,
    /usage_not_included|with your ChatGPT plan, upgrade/i,
    // Google says the same of a limit by the minute, and then names the pause.
    /exceeded your current quota(?![\s\S]*(retry in|PerMinute))/i,
  ],
  [
    'agent_limit',
    /prompt (is )?too long|context.(window|length)|maximum prompt length|input token count .*exceeds/i,
    /request_too_large|payload size exceeds|string_above_max_length|reason: max_output_tokens/i,
  ],
  [
    'model',
    /model.not.found|(unknown|unsupported|invalid) model|model.{0,80}(does not exist|not (found|supported))/i,
    /Requested entity was not found/,
  ],
  ['overloaded', /model_capacity_exhausted|no capacity available/i],
];

const OUT_OF_CREDIT = [
  /spend(ing)?.?(limit|cap)|specified (workspace )?API usage limit|billing_(error|hard_limit|not_active)|out of (budget|credits)/i,
  /credit.balance|insufficient.(quota|balance|credits)|credits are depleted|payment required|(^|: |\()402\b/im,
  /plan and billing details|usage_not_included|with your ChatGPT plan, upgrade/i,
];

const STATUSES: Record<number, ErrorCode> = {
  401: 'auth',
  402: 'usage_limit',
  403: 'auth',
  404: 'model',
  413: 'agent_limit',
  429: 'rate_limit',
  451: 'refused',
  503: 'overloaded',
  529: 'overloaded',
};

/** For failures with no status that says enough, as in the middle of a stream. */
const INDICATIVE: Patterns = [
  ['auth', /invalid_api_key|authentication|permission_error|UNAUTHENTICATED/i],
  ['model', /not_found_error|NOT_FOUND/],
  ['rate_limit', /rate.?limit|too many requests|throttling|RESOURCE_EXHAUSTED/i],
  ['overloaded', /overloaded|at capacity|high demand/i],
];

/** The client errors that are about the moment, and not about the request. */
const PASSING_STATUSES = new Set([408, 409, 425, 499]);
const BAD_REQUEST = /invalid.request|bad.?request|INVALID_ARGUMENT|FAILED_PRECONDITION/i;

/** Clients write it as `401 {…}`, `401: {…}` or `API error (401): {…}`. */
const LEADING_STATUS = /^(?:[\w .-]+ \()?(\d{3})\b/;

/**
 * Classifies what the APIs of Anthropic, OpenAI and Google return. A request that the API rejects as it stands is an
 * `agent_error` that is not retryable, and what is not known is one that is.
 */
export function classifyModelFailure(failure: ModelFailure): FailureClass {
  const words = `${failure.type ?? ''}\n${failure.message ?? ''}`;
  const status = failure.status ?? Number(LEADING_STATUS.exec(failure.message ?? '')?.[1] ?? 0);
  const code = codeOfStopReason(failure.stopReason) ?? match(DECISIVE, words) ?? STATUSES[status];
  if (code) return { code };
  const isRejected = status >= 400 && status < 500 && !PASSING_STATUSES.has(status);
  const hinted = isRejected ? undefined : match(INDICATIVE, words);
  if (hinted) return { code: hinted };
  const isFinal = isRejected || (status < 400 && BAD_REQUEST.test(words));
  return isFinal ? { code: 'agent_error', retryable: false } : { code: 'agent_error' };
}

/** Whether a `usage_limit` is one that only money lifts. OpenAI and Google say "current quota" of a day's limit too. */
export function isOutOfCredit({ status, type, message }: ModelFailure): boolean {
  const words = `${type ?? ''}\n${message ?? ''}`;
  return status === 402 || (OUT_OF_CREDIT.some((pattern) => pattern.test(words)) && !/daily|PerDay/i.test(words));
}

/** The failure that a model's stop reason stands for: a cut-off answer or a refusal. An ordinary end has none. */
export function codeOfStopReason(stopReason: string | null | undefined): ErrorCode | undefined {
  return match(STOP_REASONS, stopReason ?? '');
}

function match(table: Patterns, text: string): ErrorCode | undefined {
  return table.find(([, ...patterns]) => patterns.some((pattern) => pattern.test(text)))?.[0];
}
