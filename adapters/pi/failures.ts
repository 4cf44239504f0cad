import { ReinsError } from '../../machines/contract/index.js';
import { CUT_OFF, failuresOf } from '../shared/failures.js';
import { asLack, lacking, unknownFlagsIn } from '../shared/missing-features.js';
import { classifyModelFailure, type FailureClass } from '../shared/model-failures.js';
import { OTHER_WAYS } from './billing-guard.js';
import type { Report } from './extension/messages.js';
import { PI } from './launch.js';
import { formatModel, type ModelName } from './model-name.js';

/** What a turn showed before it settled, which does not say by itself whether it succeeded. */
export interface Evidence {
  /** Of the model's last message. */
  stopReason?: string;
  /** The same in the word of the model's API. */
  rawStopReason?: string;
  errorMessage?: string;
  /** Whether the model called a tool. */
  acted: boolean;
}

/** Pi's own words for a missing credential. */
const LOGGED_OUT = /no api key|oauth refresh failed|provider is not configured/i;

const failure = failuresOf('pi auth login');

/** The error of a turn that settled without an answer. */
export function turnFailure({ stopReason, rawStopReason, errorMessage, acted: uncertain }: Evidence): ReinsError {
  if (stopReason === 'length') {
    return failure('agent_limit', CUT_OFF, { uncertain });
  }
  const said = errorMessage ?? `it settled with the stop reason "${stopReason ?? 'none'}"`;
  const { code, retryable } = classify(said, rawStopReason);
  return failure(code, `Pi failed: ${said}`, { uncertain, retryable });
}

/** The error of a prompt that Pi did not take. */
export function promptRefused(reason = 'no reason given'): ReinsError {
  return failure(classify(reason).code, `Pi refused the prompt: ${reason}`);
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
  if (refusal.includes('createMcpExtension is not')) return lacking(PI, 'support for MCP');
  if (unknownFlagsIn(error).length > 0) return asLack(PI, error);
  const code = /^(Unknown provider|Model ")/.test(refusal) ? 'model' : 'launch_failed';
  return failure(code, `Pi did not start: ${refusal}`, { cause: error });
}

/** Pi gives a failure only as text. */
function classify(message: string, stopReason?: string): FailureClass {
  if (LOGGED_OUT.test(message)) return { code: 'auth' };
  return classifyModelFailure({ message, stopReason });
}
