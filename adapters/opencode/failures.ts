import type { ErrorCode, ReinsError } from '../../machines/errors.js';
import { codeOfStatus, failuresOf } from '../failures.js';
import type { AgentError } from './frames.js';
import { OTHER_PROVIDER } from './gate-plugin.js';

const CODES: Record<string, ErrorCode> = {
  'provider.auth': 'auth',
  'provider.quota': 'usage_limit',
  'provider.rate-limit': 'rate_limit',
  'provider.no-route': 'model',
};

/** opencode files all of these under `provider.invalid-request`, so only the provider's words tell them apart. */
const INVALID_REQUESTS: [words: RegExp, code: ErrorCode][] = [
  [/credit balance/i, 'usage_limit'],
  [/prompt is too long|context (length|window)/i, 'agent_limit'],
];

/** Makes one of opencode's errors from its cause. */
export const failure = failuresOf('opencode auth login');

/** The error of a failed execution. `acted` says whether the model had called a tool. */
export function turnFailure(error: AgentError, acted: boolean): ReinsError {
  const { type, message, retryAfterMs } = error;
  // A provider without a credential has no models, so opencode says the same of both.
  const hint = type === 'provider.no-route' ? '. It is unknown, or there is no credential for its provider' : '';
  return failure(codeOf(error), `opencode failed: ${message}${hint}`, {
    uncertain: acted,
    resetsAt: retryAfterMs === undefined ? undefined : Date.now() + retryAfterMs,
  });
}

function codeOf({ type, status, message }: AgentError): ErrorCode {
  if (message.includes(OTHER_PROVIDER)) return 'billing_route';
  const known = CODES[type] ?? codeOfStatus(status);
  if (known || type !== 'provider.invalid-request') return known ?? 'agent_error';
  return status === 404 ? 'model' : (INVALID_REQUESTS.find(([words]) => words.test(message))?.[1] ?? 'agent_error');
}
