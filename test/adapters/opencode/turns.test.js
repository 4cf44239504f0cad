import { createRuntime, opencode } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const refusal = (code, words) => ({ code, message: expect.stringMatching(words) });

test('one session shows thinking, usage, questions, retries and each kind of failure, and stays usable', async () => {
  const agent = await realAgent('opencode');
  const { model } = agent;
  const responses = [
    { type: 'answer', answers: { q0: ['Sloe', 'Other'], q1: 'Ripe' } },
    { type: 'deny', reason: 'Ask & see?' },
  ];
  const systemPrompt = `{env:HOME} ${'long '.repeat(60_000)}`;
  const session = await agent.start({
    systemPrompt,
    providerOptions: { maxRetries: 1 },
    onRequest: () => responses.shift(),
  });
  const turn = (...replies) => {
    model.add(...replies);
    return runTurn(session);
  };

  const thought = await turn({
    thinking: ['Let ', 'me'],
    text: 'Hi.',
    usage: { inputTokens: 100, cachedInputTokens: 20 },
  });
  expect(thought.all('thinking.delta').reduce((sum, { text }) => sum + text, '')).toBe('Let me');
  expect(thought.usage).toMatchObject({ inputTokens: 100, cachedInputTokens: 20, outputTokens: 5 });
  expect(thought.usage.costUsd).toBeGreaterThan(0);
  expect(model.requests[0].system.includes(systemPrompt.trim())).toBe(true);

  const options = [{ label: 'Sloe', description: 'Sour' }];
  const questions = [true, false].map((multiple) => ({ question: 'Which?', header: 'Fruit', options, multiple }));
  const asked = await turn(call('question', { questions }), call('question', { questions }), 'Done.');
  expect(asked.all('request.created')[0].questions).toMatchObject([
    { multiple: true, freeText: true },
    { multiple: false },
  ]);
  expect(asked.all('tool.completed').map(({ output }) => output)).toEqual([
    expect.stringMatching(/Sloe, Other.*Ripe/),
    expect.stringContaining('Ask & see?'),
  ]);

  const limited = { error: { kind: 'rate_limit', headers: { 'retry-after-ms': '10' } } };
  expect((await turn(limited, 'Through.')).all('retry')).toMatchObject([{ attempt: 1, reason: 'Too many requests' }]);
  const spent = await turn(limited, { error: { kind: 'rate_limit', resetsAt: Date.now() + 3_600_000 } });
  expect(spent.error).toMatchObject({ code: 'rate_limit', uncertain: false });
  expect(spent.error.resetsAt).toBeGreaterThan(Date.now() + 3_000_000);

  const failed = async (...replies) => (await turn(...replies)).error;
  expect(await failed({ error: { kind: 'no_credit' } })).toMatchObject({ code: 'usage_limit', retryable: false });
  expect(await failed({ error: { kind: 'unknown_model' } })).toMatchObject({ code: 'model' });
  expect(await failed(call('read', { path: '.' }), { error: { kind: 'invalid_request' } })).toMatchObject({
    code: 'agent_error',
    uncertain: true,
  });
  expect((await runTurn(session, 'Go', { model: 'haiku' })).error).toMatchObject({ code: 'invalid_options' });

  const compacted = await turn({ error: { kind: 'prompt_too_long' } }, '## Objective\n- Go on.', 'Shorter.');
  expect(compacted).toMatchObject({ text: 'Shorter.', usage: { inputTokens: 20 } });
  expect(compacted.all('compaction')).toEqual([{ trigger: 'auto' }]);
  expect([thought, asked, compacted].flatMap(({ all }) => all('provider.event'))).toEqual([]);

  // An answer that is cut short and continued arrives whole.
  const streamed = firstEvent({ events: () => session.events({ after: 'now' }) }, 'message.delta');
  const continued = await turn({ text: ['The first half, ', streamed], end: 'cut' }, 'and the second.');
  expect(continued.text).toBe('The first half, and the second.');
}, 60_000);

test('two sessions start together on a new database, and each is found again only in its own folder', async () => {
  const agent = await realAgent('opencode', { script: () => 'Ok' });
  const { agent: _, ...defaults } = agent.options();
  const runtime = await createRuntime({ agents: { coder: opencode(defaults) } });
  onTestFinished(() => runtime.close());
  const [{ nativeId }] = await Promise.all(
    ['Remember quince', 'Other'].map((text) => runtime.run(text, { agent: 'coder' })),
  );

  await expect(agent.start({ resume: nativeId, cwd: agent.outside })).rejects.toMatchObject(
    refusal('resume_failed', agent.cwd),
  );
  await runTurn(
    await agent.start({ resume: nativeId, systemPrompt: 'Speak of medlars.', providerOptions: { agent: 'plan' } }),
  );
  expect(JSON.stringify(agent.model.requests[2].messages)).toMatch(/Remember quince.*plan/is);
  expect(agent.model.requests[2].system).toContain('Speak of medlars.');
}, 60_000);

test.each([
  [{ resume: '../info?' }, refusal('resume_failed', /no conversation/)],
  [{ providerOptions: { agent: 'nobody' } }, refusal('invalid_options', /no agent "nobody".*build/)],
])('%j fails the start', async (options, expected) => {
  await expect((await realAgent('opencode')).start(options)).rejects.toMatchObject(expected);
});

test('a start outlasts a collision on the database, and plugins that are slow to load', async () => {
  const slow = "export default { id: 'slow', setup: () => new Promise((resolve) => setTimeout(resolve, 6000)) };";
  const agent = await realAgent('opencode', { files: { 'home/.config/opencode/plugins/slow.js': slow } });
  const collide = "[ -e lost ] || { touch lost; echo 'SQLiteError: table already exists' >&2; exit 1; }";
  const executable = agent.write('unlucky', `#!/bin/sh\n${collide}\nexec '${agent.options().executable}' "$@"`, 0o755);
  expect((await agent.start({ executable })).status.state).toBe('idle');
});

test.each([
  [
    'version 1 points to the acp kind',
    '1.19.5',
    'exit 1',
    refusal('not_installed', /1\.19\.5.*"acp".*args: \['acp'\]/s),
  ],
  [
    'a failed start gives its reason, without the password',
    'opencode v2.2.5',
    'echo "no: $OPENCODE_PASSWORD" >&2; exit 1',
    refusal('crashed', /no: \[redacted\]/),
  ],
  [
    'a server on another address is sent nothing',
    'opencode v2.2.5',
    `echo '{"url":"http://localhost:1"}'; read line`,
    refusal('protocol', /127\.0\.0\.1/),
  ],
])('%s', async (_, version, serve, expected) => {
  const agent = await realAgent('opencode');
  const executable = agent.write(
    'stand-in',
    `#!/bin/sh\n[ "$1" = --version ] && exec echo '${version}'\n${serve}\n`,
    0o755,
  );
  await expect(agent.start({ executable })).rejects.toMatchObject(expected);
});
