import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { amend } from './support.js';

/** One pixel. */
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('thinking, tool input, progress, cached tokens and cost are reported once, and the wait for a retry can be cancelled', async () => {
  const command = 'echo one; until [ -e go ]; do sleep 0.02; done; echo two';
  const usage = { inputTokens: 1_000_000, cachedInputTokens: 400_000, outputTokens: 0 };
  const agent = await realAgent('pi', {
    script: [{ thinking: ['Hm', 'm'], text: 'Running', ...call('bash', { command }), usage }, 'Done'],
  });
  const cost = { input: 2, output: 0, cacheRead: 1, cacheWrite: 0 };
  amend(agent, 'models.json', ({ providers }) => {
    Object.assign(providers.scripted.models[0], { cost, contextWindow: 9_000_000 });
  });
  amend(agent, 'settings.json', ({ retry }) => Object.assign(retry, { baseDelayMs: 60_000 }));
  const session = await agent.start({ permissions: 'allow-all' });
  session.observe().subscribe(({ type }) => type === 'tool.progress' && agent.write('workspace/go', ''));
  const { text, all, events, usage: used } = await runTurn(session);
  const joined = (type) => all(type).reduce((sum, piece) => sum + piece.text, '');
  expect([text, joined('thinking.delta'), JSON.parse(joined('tool.input'))]).toEqual(['Done', 'Hmm', { command }]);
  expect(all('message.completed').map((message) => message.text)).toEqual(['Running', 'Done']);
  expect([joined('tool.progress'), all('tool.completed')[0].output]).toEqual(['one\ntwo\n', 'one\ntwo\n']);
  expect(events.filter(({ type, raw }) => type === 'provider.event' || (type === 'tool.progress' && raw))).toEqual([]);
  expect(used).toEqual({
    inputTokens: 1_000_010,
    outputTokens: 5,
    cachedInputTokens: 400_000,
    costUsd: expect.closeTo(1.6),
  });

  // The last message of this turn is an error.
  agent.model.add({ error: { kind: 'rate_limit' } }, 'Back');
  const turn = await session.send('Go');
  await firstEvent(turn, 'retry');
  await turn.cancel();
  expect([(await turn.outcome()).status, (await runTurn(session)).text]).toEqual(['cancelled', 'Back']);
});

test('a turn outlasts its retries and compactions, and takes the outcome of its last run', async () => {
  const agent = await realAgent('pi', { script: ({ tools }) => (tools.length > 0 ? 'Recovered' : 'A summary') });
  amend(agent, 'settings.json', (settings) => Object.assign(settings, { compaction: { keepRecentTokens: 1 } }));
  const session = await agent.start();
  agent.model.add({ text: 'Void', end: 'cut' }, { error: { kind: 'overloaded' } });
  const retried = await runTurn(session);
  expect([retried.status, retried.text]).toEqual(['completed', 'Recovered']);
  expect(retried.all('retry').map(({ attempt }) => attempt)).toEqual([1, 2]);
  expect(retried.all('message.discarded')).toEqual([{ messageId: retried.all('message.delta')[0].messageId }]);

  const before = agent.model.requests.length;
  agent.model.add({ error: { kind: 'prompt_too_long' } });
  const compacted = await runTurn(session);
  expect([compacted.status, compacted.text]).toEqual(['completed', 'Recovered']);
  expect(compacted.all('compaction')).toMatchObject([{ trigger: 'auto' }]);
  expect(compacted.usage.outputTokens).toBe(5 * (agent.model.requests.length - before - 1));
});

test('each failure has its class in every API, leaves the session usable, and is uncertain after a tool', async () => {
  const agent = await realAgent('pi');
  amend(agent, 'settings.json', (settings) =>
    Object.assign(settings, { retry: { enabled: false }, compaction: { enabled: false } }),
  );
  // The scripted model lacks the first of these APIs, and answers it with a 404.
  amend(agent, 'models.json', ({ providers }) =>
    providers.scripted.models.push(...['openai-completions', 'openai-responses'].map((api) => ({ id: api, api }))),
  );
  const session = await agent.start();
  const classes = {
    auth: 'auth',
    rate_limit: 'rate_limit',
    usage_limit: 'usage_limit',
    no_credit: 'usage_limit',
    overloaded: 'overloaded',
    unknown_model: 'model',
    prompt_too_long: 'agent_limit',
    invalid_request: 'agent_error',
    server: 'agent_error',
  };
  for (const [kind, code] of Object.entries(classes)) {
    agent.model.add({ error: { kind } });
    expect([kind, (await runTurn(session)).error]).toMatchObject([kind, { code, uncertain: false }]);
  }
  agent.model.add({ error: { kind: 'unknown_model' } });
  for (const model of ['openai-completions', 'openai-responses', 'not-in-the-catalogue']) {
    expect((await runTurn(session, 'Go', { model })).error).toMatchObject({ code: 'model', uncertain: false });
  }
  const pictured = ['Before', { type: 'image', data: PNG, mediaType: 'image/png' }, 'After'];
  expect((await runTurn(session, pictured, { model: 'other' })).error).toMatchObject({
    code: 'unsupported',
    uncertain: false,
  });
  agent.model.add(call('ls', {}), { error: { kind: 'server' } });
  expect((await runTurn(session, pictured)).error).toMatchObject({ code: 'agent_error', uncertain: true });
  expect(agent.model.requests.at(-2).messages.at(-1).text).toContain('Before\n\n[Image 1]\n\nAfter');
});
