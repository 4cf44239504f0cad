import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const noRetries = { providerOptions: { maxRetries: 0 } };

test('each failure of the API has its code, keeps the model, and leaves the session usable', async () => {
  let reply;
  const agent = await realAgent('claude', { script: () => reply });
  const session = await agent.start(noRetries);
  for (const [error, code, retryable] of [
    [{ kind: 'prompt_too_long' }, 'agent_limit', false],
    [{ kind: 'auth', status: 403 }, 'auth', false],
    [{ kind: 'no_credit' }, 'usage_limit', false],
    [{ kind: 'unknown_model' }, 'model', false],
    [{ kind: 'rate_limit' }, 'rate_limit', true],
    [{ kind: 'overloaded' }, 'overloaded', true],
    [{ kind: 'server' }, 'agent_error', true],
  ]) {
    reply = { error };
    expect(await runTurn(session)).toMatchObject({
      status: 'failed',
      text: '',
      error: { code, retryable, uncertain: false },
    });
    reply = 'Better';
    expect((await runTurn(session)).text).toBe('Better');
  }
  expect(new Set(agent.model.requests.map(({ model }) => model)).size).toBe(1);
});

test('a model that Claude Code swaps is reported', async () => {
  const agent = await realAgent('claude', { script: [{ error: { kind: 'auth', status: 403 } }, 'Swapped'] });
  const session = await agent.start({ ...noRetries, env: { CLAUDE_CODE_NO_MODEL_FALLBACK: '' } });
  const { all } = await runTurn(session);
  const [first, swapped] = agent.model.requests.map(({ model }) => model);
  expect(all('warning')).toEqual([{ code: 'model_changed', message: expect.stringContaining(swapped) }]);
  expect(swapped).not.toBe(first);
});

test('a refused key is not retried for minutes', async () => {
  const agent = await realAgent('claude', { script: () => ({ error: { kind: 'auth' } }) });
  const { error } = await runTurn(await agent.start());
  expect(error).toMatchObject({ code: 'auth', retryable: false, uncertain: false });
  expect(agent.model.requests.length).toBeLessThanOrEqual(3);
});

test('a retry is a notice, and the turn goes on', async () => {
  const agent = await realAgent('claude', { script: [{ error: { kind: 'rate_limit' } }, 'Through'] });
  const { text, all } = await runTurn(await agent.start({ providerOptions: { maxRetries: 2 } }));
  expect(text).toBe('Through');
  expect(all('retry')).toEqual([{ attempt: 1, maxAttempts: 2, delayMs: expect.any(Number), reason: 'rate_limit' }]);
});

test("a plan's limit says when it lifts", async () => {
  const resetsAt = (Math.floor(Date.now() / 1000) + 3600) * 1000;
  const agent = await realAgent('claude', { script: [{ error: { kind: 'usage_limit', resetsAt } }] });
  const { error, all } = await runTurn(await agent.start({ auth: { oauthToken: 'sk-ant-oat01-made-up' } }));
  expect(error).toMatchObject({ code: 'usage_limit', retryable: false, resetsAt });
  expect(all('rate_limit')).toMatchObject([{ status: 'rejected', resetsAt }]);
});

test.each([
  ['an API failure', { maxRetries: 0 }, 'overloaded'],
  ['the limit on steps', { maxTurns: 1 }, 'agent_limit'],
])('%s after a tool ran is uncertain', async (_, providerOptions, code) => {
  const agent = await realAgent('claude', { script: () => ({ error: { kind: 'overloaded' } }) });
  agent.model.add(call('Bash', { command: 'touch made' }));
  const { error } = await runTurn(await agent.start({ permissions: 'allow-all', providerOptions }));
  expect(error).toMatchObject({ code, uncertain: true });
});

test('a model that never answers ends in a timeout', async () => {
  const agent = await realAgent('claude', { script: [{ hang: true }] });
  const { error } = await runTurn(await agent.start({ timeouts: { silence: 300 } }));
  expect(error).toMatchObject({ code: 'timeout', retryable: true, uncertain: true });
});

test('a frame over the limit fails the turn and retires the session', async () => {
  const agent = await realAgent('claude', { script: ['word '.repeat(40_000)] });
  const session = await agent.start({ maxFrameBytes: 100_000 });
  expect((await runTurn(session)).error).toMatchObject({ code: 'frame_too_large', uncertain: true });
  await expect(session.send('Go')).rejects.toMatchObject({ code: 'session_retired' });
});
