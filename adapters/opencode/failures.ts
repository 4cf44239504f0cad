import type { ErrorCode, ReinsError } from '../../machines/contract/index.js';
import { failuresOf } from '../shared/failures.js';
import { classifyModelFailure, type FailureClass, isOutOfCredit } from '../shared/model-failures.js';
import type { AgentError } from './frames.js';
import { OTHER_PROVIDER } from './gate-plugin.js';

/** opencode's own classes, for where the provider's words say nothing. */
const CODES: Record<string, ErrorCode> = {
  'provider.auth': 'auth',
  'provider.quota': 'usage_limit',
  'provider.rate-limit': 'rate_limit',
  'provider.no-route': 'model',
  'provider.content-filter': 'refused',
};

/** Makes one of opencode's errors from its cause. */
export const failure = failuresOf('opencode auth login');

/** The error of a failed execution. `acted` says whether the model had called a tool. */
export function turnFailure(error: AgentError, acted: boolean): ReinsError {
  const { type, message, retryAfterMs } = error;
  // A provider without a credential has no models, so opencode says the same of both.
  const hint = type === 'provider.no-route' ? '. It is unknown, or there is no credential for its provider' : '';
  const { code, retryable } = classify(error);
  const outOfCredit = isOutOfCredit({ status: error.status, message: `${message}\n${error.response?.body ?? ''}` });
  return failure(code, `opencode failed: ${message}${hint}`, {
    retryable,
    uncertain: acted,
    outOfCredit,
    // No pause fills an empty balance, whatever the header says.
    resetsAt:
      retryAfterMs === undefined || (outOfCredit && code === 'usage_limit') ? undefined : Date.now() + retryAfterMs,
  });
}

function classify({ type, status, message, response }: AgentError): FailureClass {
  if (message.includes(OTHER_PROVIDER)) return { code: 'billing_route' };
  const found = classifyModelFailure({ status, type, message: `${message}\n${response?.body ?? ''}` });
  const own = CODES[type];
  const isVague = found.code === 'agent_error' || found.code === 'rate_limit';
  return own && isVague ? { code: own } : found;
}
