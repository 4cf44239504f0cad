import { classifyModelFailure, ReinsError } from 'agent-reins/adapter';
import { expect, test } from 'vitest';

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';

test.each([
  [{ stopReason: 'refusal' }, 'refused', false],
  [{ stopReason: 'content_filter' }, 'refused', false],
  [{ stopReason: 'RECITATION' }, 'refused', false],
  [{ stopReason: 'MAX_TOKENS' }, 'agent_limit', false],
  [{ status: 400, type: 'cyber_policy' }, 'refused', false],
  [{ type: 'misalignmentPolicyViolation' }, 'refused', false],
  [{ message: '400 Output blocked by content filtering policy' }, 'refused', false],
  [{ status: 413, message: '<html>' }, 'agent_limit', false],
  [{ status: 429, message: '{"error_code":"enforced_spend_limit_reached"}' }, 'usage_limit', false],
  [{ status: 429, message: 'Your project has exceeded its monthly spending cap.' }, 'usage_limit', false],
  [{ status: 429, type: 'credit_balance_exhausted' }, 'usage_limit', false],
  [{ status: 429, message: QUOTA }, 'usage_limit', false],
  [{ status: 429, message: `${QUOTA}\nPlease retry in 31s.` }, 'rate_limit', true],
  [{ status: 429, message: 'No capacity available for model x' }, 'overloaded', true],
  [{ status: 400, message: 'API key not valid.' }, 'auth', false],
  [{ message: 'API error (401): no' }, 'auth', false],
  [{ status: 422, message: 'Unknown field rate_limit' }, 'agent_error', false],
  [{ type: 'invalid_request_error' }, 'agent_error', false],
  [{ type: 'overloaded_error' }, 'overloaded', true],
  [{ status: 408 }, 'agent_error', true],
  [{ status: 502, message: 'Bad request from upstream' }, 'agent_error', true],
  [{ message: 'connect ECONNREFUSED: connection refused' }, 'agent_error', true],
])('%j is %s', (failure, code, retryable) => {
  const found = classifyModelFailure(failure);
  expect(new ReinsError(found.code, '', found)).toMatchObject({ code, retryable });
});
