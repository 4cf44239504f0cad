import { join } from 'node:path';
import { codex, createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { call, runTurn } from '../../support/real-agent.js';
import { longCommand, patch, realCodex, sandboxed } from './support.js';

/** Codex keeps a request's first effort, for the cache's sake, and notes each change among its input. */
const effortOf = ({ body }) =>
  (body.input.findLast((item) => item.type === 'configuration_update') ?? body).reasoning.effort;

test('a declared agent reports reasoning, a broken stream and a swapped model apart from its answer', async () => {
  const { options, model } = await realCodex();
  const { agent: _, ...defaults } = options();
  const runtime = await createRuntime({
    agents: { coder: codex({ ...defaults, providerOptions: { reasoningSummary: 'detailed' } }) },
  });
  onTestFinished(() => runtime.close());
  model.add({ thinking: ['Let me ', 'see'], text: 'Answer' });
  const session = await runtime.startSession({ agent: 'coder' });
  const { text, all } = await runTurn(session);
  expect([
    text,
    all('thinking.delta')
      .map((delta) => delta.text)
      .join(''),
  ]).toEqual(['Answer', 'Let me see']);
  expect([all('provider.event'), model.requests[0].body.reasoning.summary]).toEqual([[], 'detailed']);

  model.add({ text: 'Half a', end: 'cut' }, { text: 'Whole.', headers: { 'openai-model': 'gpt-5.5' } });
  const retried = await runTurn(session);
  expect([retried.text, retried.all('retry')]).toMatchObject(['Whole.', [{ attempt: 1 }]]);
  expect(retried.all('message.discarded')).toEqual([{ messageId: retried.all('message.delta')[0].messageId }]);
  expect(retried.all('warning')).toContainEqual({ code: 'model_changed', message: expect.stringContaining('gpt-5.5') });
});

test("a turn's effort lasts for that turn, whether or not the session has one", async () => {
  const { start, model } = await realCodex();
  for (const providerOptions of [{}, { effort: 'medium' }]) {
    const session = await start({ providerOptions });
    for (const effort of [undefined, 'high', undefined]) await runTurn(session, 'Go', { providerOptions: { effort } });
    await expect(session.send('Go', { providerOptions: { sandbox: 'read-only' } })).rejects.toThrow(
      /providerOptions.sandbox/,
    );
  }
  expect(model.requests.map(effortOf)).toEqual(['low', 'high', 'low', 'medium', 'high', 'medium']);
});

test("a resume keeps the session's model and effort, counts usage afresh, and brings only new instructions", async () => {
  const { start, runtime, model, write, seen } = await realCodex({ files: { 'workspace/AGENTS.md': 'Medlars.' } });
  const first = await start();
  await runTurn(first);
  await runTurn(first, 'Go', { model: 'gpt-6.2-astra', providerOptions: { effort: 'high' } });
  await first.close();

  const second = await runtime.openSession(first.id);
  const usage = { inputTokens: 70, outputTokens: 3, cachedInputTokens: 20 };
  model.add({ text: 'Back.', usage });
  expect((await runTurn(second)).usage).toMatchObject(usage);
  const [oldest, latest] = [model.requests[0], model.requests.at(-1)];
  expect([latest.model, effortOf(latest), seen('Medlars.')]).toEqual([oldest.model, effortOf(oldest), 1]);
  await second.close();

  write('workspace/AGENTS.md', 'Quinces.');
  await runTurn(await runtime.openSession(first.id));
  expect(seen('Quinces.')).toBe(1);
});

test('a thread is resumed by its exact id, in the new folder, and by one process at a time', async () => {
  const { start, use, options, outside, seen, write } = await realCodex();
  const first = await start();
  const { nativeId } = await runTurn(first, 'Remember quince.');
  const other = await createRuntime();
  onTestFinished(() => other.close());
  for (const resume of [nativeId, nativeId.slice(0, 13), '00000000-0000-7000-8000-000000000000'])
    await expect(other.startSession(options({ resume }))).rejects.toMatchObject({ code: 'resume_failed' });
  await first.close();

  const session = await other.startSession(options({ resume: nativeId, cwd: outside, systemPrompt: 'Persimmons.' }));
  expect((await use(session, sandboxed('pwd'))).result).toContain(outside);
  expect([session.status.nativeId, seen('Remember quince.'), seen('Persimmons.')]).toEqual([nativeId, 1, 1]);
  await session.close();
  const env = { CODEX_HOME: join(write('elsewhere/config.toml', ''), '..') };
  await expect(other.openSession(session.id, { env })).rejects.toThrow(/It was saved in .*home\/\.codex/);
});

test('plain tool calls report their output, their failure and each change to a file', async () => {
  const files = { 'workspace/a': 'one\n', 'workspace/b': 'gone\n', 'workspace/c': 'old\n' };
  const { start, use, cwd } = await realCodex({ files });
  const session = await start({ permissions: 'allow-edits', model: 'gpt-5.5' });
  const failed = await use(session, sandboxed('echo early; exit 3'));
  expect(failed.all('tool.completed')).toMatchObject([{ name: 'exec_command', output: 'early\n', isError: true }]);
  const move = ['*** Update File: c', '*** Move to: d', '@@', '-old', '+new'];
  const { all } = await use(session, patch('*** Update File: a', '@@', '-one', '+two', '*** Delete File: b', ...move));
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => join(cwd, name));
  expect(all('file.changed')).toMatchObject([
    { path: a, change: 'modified', diff: `--- ${a}\n+++ ${a}\n@@ -1 +1 @@\n-one\n+two\n` },
    { path: b, change: 'deleted', diff: expect.stringMatching(/\+\+\+ \/dev\/null\n.*\n-gone\n$/) },
    { path: c, change: 'deleted' },
    { path: d, change: 'created', diff: `--- ${c}\n+++ ${d}\n@@ -1 +1 @@\n-old\n+new\n` },
  ]);
});

test('a command that the model leaves running ends with its turn', async () => {
  const { start, model } = await realCodex();
  const { cmd, started, ended } = await longCommand();
  model.add(call('exec_command', { cmd, yield_time_ms: 250 }), { text: [started, 'It runs.'] });
  const { status, all } = await runTurn(await start({ permissions: 'allow-all' }));
  expect([status, all('tool.completed')]).toMatchObject(['completed', [{ isError: true }]]);
  await ended;
});

test('a compaction is reported, and its tokens count once', async () => {
  const { start, model, ownProvider } = await realCodex();
  const session = await start(ownProvider('model_auto_compact_token_limit = 50000'));
  model.add({ text: 'Long.', usage: { inputTokens: 60_000 } }, 'A summary.', 'Short.');
  await runTurn(session);
  const { text, usage, all } = await runTurn(session);
  expect([text, usage.inputTokens, all('compaction')]).toEqual(['Short.', 20, [{ trigger: 'auto' }]]);
});

test('a turn and its session have the same estimated cost with no budget as with one', async () => {
  const { start, runtime, model } = await realCodex();
  const session = await start({ model: 'gpt-6.2-astra' });
  const costs = [];
  for (const options of [{}, { budget: { usd: 100 } }]) {
    model.add({ text: 'Done.', usage: { inputTokens: 10_000, outputTokens: 1_000 } });
    costs.push((await runTurn(session, 'Go', options)).usage.costUsd);
  }
  expect(costs).toEqual([expect.closeTo(0.12, 6), expect.closeTo(0.12, 6)]);
  expect((await runtime.listSessions())[0].usage.costUsd).toBeCloseTo(0.24, 6);
});
