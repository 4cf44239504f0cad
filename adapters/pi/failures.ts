import { type ErrorCode, ReinsError } from '../../machines/errors.js';
import { codeOfStatus, failuresOf } from '../failures.js';
import { OTHER_WAYS } from './billing-guard.js';
import type { Report } from './extension/messages.js';
import { PI } from './launch.js';
import { formatModel, type ModelName } from './model-name.js';

/** What a turn showed before it settled, which does not say by itself whether it succeeded. */
export interface Evidence {
  /** Of the model's last message. */
  stopReason?: string;
  errorMessage?: string;
  /** Whether the model called a tool. */
  acted: boolean;
}

/** Pi gives a failure only as text, in a form that depends on the API: `401 {…}`, `401: {…}`, `API error (401): {…}`. */
const STATUS = /^(?:[\w .-]+ \()?(\d{3})\b/;

/** These outrank the status: a spent plan is a 429 too, and a 400 may mean anything. */
const DECISIVE: [ErrorCode, RegExp][] = [
  ['usage_limit', /usage.?limit|credit balance|insufficient.(quota|balance|credits)|out of budget|allowance/i],
  ['agent_limit', /prompt (is )?too long|context.(window|length)|request_too_large|maximum prompt length/i],
  ['model', /model.not.found|(unknown|unsupported|invalid) model|model.{0,80}(does not exist|not (found|supported))/i],
];

/** For failures with no status that says enough, as in the middle of a stream. */
const INDICATIVE: [ErrorCode, RegExp][] = [
  ['auth', /no api key|api key not valid|authentication|oauth refresh failed|provider is not configured/i],
  ['rate_limit', /rate.?limit|too many requests|^throttling/i],
  ['overloaded', /overloaded|at capacity|high demand/i],
];

const failure = failuresOf('pi auth login');

/** The error of a turn that settled without an answer. */
export function turnFailure({ stopReason, errorMessage, acted: uncertain }: Evidence): ReinsError {
  if (stopReason === 'length') {
    return failure('agent_limit', "The model's reply was cut off at its token limit", { uncertain });
  }
  const said = errorMessage ?? `it settled with the stop reason "${stopReason ?? 'none'}"`;
  return failure(classify(said), `Pi failed: ${said}`, { uncertain });
}

/** The error of a prompt that Pi did not take. */
export function promptRefused(reason = 'no reason given'): ReinsError {
  return failure(classify(reason), `Pi refused the prompt: ${reason}`);
}

/** The error of a model that our extension could not switch to. No prompt was sent. */
export function modelRefused(model: ModelName, { refused, reason }: Extract<Report, { refused: string }>): ReinsError {
  const cause = `Pi cannot use the model "${formatModel(model)}": ${reason}`;
  if (refused === 'auth') return notLoggedIn(cause, model.provider);
  return failure(refused, refused === 'model' ? cause : `${cause}. Reins is tested with Pi ${PI.tested}`);
}

/** The error of a Pi that has no credential for its model. */
export function notLoggedIn(cause: string, provider = '<provider>'): ReinsError {
  return new ReinsError('auth', `${cause}. Run \`pi auth login ${provider}\`. ${OTHER_WAYS}`);
}

/** Says why Pi ended before it was ready, where its stderr tells. Any other error is returned as it is. */
export function startupFailure(error: unknown): unknown {
  if (!(error instanceof ReinsError) || error.code !== 'crashed') return error;
  const { message } = error;
  if (/enableCompileCache|SyntaxError[\s\S]*\nNode\.js v(1?\d|2[01])\./.test(message)) {
    const found = /Node\.js v[\d.]+/.exec(message)?.[0] ?? 'an older one';
    const next = 'Put a newer Node first on the PATH that Pi gets; the host can stay on its own.';
    return new ReinsError('launch_failed', `Pi needs Node 22.19 or later, and was run by ${found}. ${next}`);
  }
  const refusal = /^Error: (.*)/m.exec(message)?.[1];
  if (refusal === undefined) return error;
  const code = /^(Unknown provider|Model ")/.test(refusal) ? 'model' : 'launch_failed';
  return failure(code, `Pi did not start: ${refusal}`, { cause: error });
}

function classify(text: string): ErrorCode {
  const byWords = (table: [ErrorCode, RegExp][]): ErrorCode | undefined =>
    table.find(([, words]) => words.test(text))?.[0];
  const status = Number(STATUS.exec(text)?.[1]);
  const byStatus = status === 404 ? 'model' : codeOfStatus(status);
  return byWords(DECISIVE) ?? byStatus ?? byWords(INDICATIVE) ?? 'agent_error';
}
