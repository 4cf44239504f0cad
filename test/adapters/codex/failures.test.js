import { expect, test } from 'vitest';
import { call, runTurn } from '../../support/real-agent.js';
import { realCodex } from './support.js';

test('each failure of the service has its code, and leaves the session usable, and one that is down is not waited for', async () => {
  let reply;
  const { start, model, ownProvider } = await realCodex({ script: () => reply });
  const session = await start(ownProvider());
  reply = { error: { kind: 'rate_limit' } };
  model.add(call('exec_command', { cmd: 'true' }));
  expect((await runTurn(session)).error).toMatchObject({ code: 'rate_limit', uncertain: true });
  const resetsAt = 4_102_444_800_000;
  const unsupported = "The 'x' model is not supported when using Codex with a ChatGPT account.";
  for (const [error, expected] of [
    [
      { kind: 'auth', status: 403 },
      { code: 'auth', retryable: false, uncertain: false },
    ],
    [
      { kind: 'usage_limit', resetsAt },
      { code: 'usage_limit', retryable: false, resetsAt },
    ],
    [{ kind: 'no_credit' }, { code: 'usage_limit', retryable: false }],
    [{ kind: 'spend_cap' }, { code: 'usage_limit', retryable: false }],
    [{ kind: 'policy' }, { code: 'refused', retryable: false }],
    [{ kind: 'too_large' }, { code: 'agent_limit', retryable: false }],
    [{ kind: 'invalid_request' }, { code: 'agent_error', retryable: false }],
    [{ kind: 'overloaded' }, { code: 'overloaded', retryable: true }],
    [
      { kind: 'invalid_request', message: unsupported },
      { code: 'model', retryable: false },
    ],
    [{ kind: 'server' }, { code: 'agent_error', retryable: true }],
    [{ kind: 'prompt_too_long' }, { code: 'agent_limit', retryable: false }],
  ]) {
    reply = { error };
    expect((await runTurn(session)).error, error.kind).toMatchObject(expected);
  }
  for (const [stop, code] of Object.entries({ output_limit: 'agent_limit', refusal: 'refused' })) {
    reply = { text: 'Half an', stop };
    expect((await runTurn(session)).error, stop).toMatchObject({ code, retryable: false });
  }
  reply = 'Back.';
  expect((await runTurn(session, 'x'.repeat(2 ** 20 + 1))).error).toMatchObject({
    code: 'agent_limit',
    uncertain: false,
  });
  expect((await runTurn(session)).text).toBe('Back.');
  await model.close();
  expect((await runTurn(session)).error).toMatchObject({ code: 'agent_error', retryable: true });
});

test('a silent model is stopped at the deadline', async () => {
  const { start } = await realCodex({ script: () => ({ hang: true }) });
  const session = await start({ timeouts: { silence: 500 } });
  expect([(await runTurn(session)).error.code, session.status.state]).toEqual(['timeout', 'idle']);
});

test('settings that Codex cannot read fail the start instead of being replaced by its defaults', async () => {
  const { start } = await realCodex({ files: { 'home/.codex/config.toml': 'model = [' } });
  await expect(start()).rejects.toMatchObject({
    code: 'launch_failed',
    message: expect.stringContaining('config.toml'),
  });
});
