import { classifyModelFailure, ReinsError } from 'agent-reins/adapter';
import { expect, test } from 'vitest';
import { turnFailure as codexFailure } from '../../dist/adapters/codex/failures.js';
import { turnFailure as opencodeFailure } from '../../dist/adapters/opencode/failures.js';

const QUOTA = 'You exceeded your current quota, please check your plan and billing details.';
const CAPACITY = 'You have exhausted your capacity on this model. Your quota will reset after';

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
  [{ status: 429, message: `${CAPACITY} 8h44m7s.` }, 'usage_limit', false],
  [{ status: 429, message: `${CAPACITY} 53s.` }, 'rate_limit', true],
  [{ status: 429, message: `${CAPACITY} 500ms.` }, 'rate_limit', true],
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

test.each([
  ['You’ve hit your usage limit. Upgrade to Pro, or purchase more credits or try again later.', undefined],
  ['Quota exceeded. Check your plan and billing details.', true],
  ['Your workspace is out of credits. Ask your workspace owner to refill in order to continue.', true],
  ['You hit your spend cap set in your workspace.', true],
  ['To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.', true],
])('Codex\'s "%s" has outOfCredit: %s', (message, outOfCredit) => {
  const error = codexFailure({ message, codexErrorInfo: 'usageLimitExceeded' }, { acted: false });
  expect([error.code, error.outOfCredit]).toEqual(['usage_limit', outOfCredit]);
});

test('an empty balance that comes with a pause has no reset time', () => {
  const error = opencodeFailure({ type: 'provider.quota', status: 429, message: QUOTA, retryAfterMs: 1000 }, false);
  expect([error.code, error.outOfCredit, error.resetsAt]).toEqual(['usage_limit', true, undefined]);
});
