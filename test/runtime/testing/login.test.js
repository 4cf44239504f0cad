import { agentProfile, offlineOptions } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { realAgent } from '../../support/real-agent.js';

test.each([
  ['claude', 'api.anthropic.com'],
  ['acp:claude-code', 'api.anthropic.com'],
  ['codex', 'chatgpt.com'],
  ['acp:codex', 'chatgpt.com'],
])('%s runs a turn under the default auth, on a made-up login that goes to %s', async (kind, host) => {
  const { runtime, options, model } = await realAgent(kind, { script: ['Hello.'], login: true });
  expect(options()).not.toHaveProperty('auth');
  expect((await runtime.run('Go', options())).text).toBe('Hello.');
  expect(model.requests).toMatchObject([{ host, credential: agentProfile(kind).login.token }]);
});

test('a login is refused for a kind that has none, and for a model that is only an address', () => {
  const setup = { model: { url: 'http://127.0.0.1:1' }, home: '/nowhere', login: true };
  expect(() => offlineOptions('opencode', setup)).toThrow(/"opencode" has no made-up login/);
  expect(() => offlineOptions('claude', setup)).toThrow(/whole scripted model/);
});
