import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const texts = (items) => items.map(({ text }) => text);

test('thinking and text stream in their pieces', async () => {
  const agent = await realAgent('claude', {
    script: [{ thinking: ['Let me ', 'see'], text: ['Hello ', '世界\u2028🙂'] }],
  });
  const session = await agent.start();
  expect(agent.model.requests).toEqual([]);

  const first = await runTurn(session, 'First prompt');
  expect(first).toMatchObject({ status: 'completed', text: 'Hello 世界\u2028🙂', nativeId: session.status.nativeId });
  expect(texts(first.all('thinking.delta')).join('')).toBe('Let me see');
  expect(texts(first.all('message.delta'))).toEqual(['Hello ', '世界\u2028🙂']);
  expect(first.all('message.completed')).toEqual([{ ...first.all('message.delta')[0], text: first.text }]);
});

test('without partial messages, thinking and text still arrive once', async () => {
  const agent = await realAgent('claude', { script: [{ thinking: ['a', 'b'], text: ['c', 'd'] }] });
  const { all } = await runTurn(await agent.start({ providerOptions: { partialMessages: false } }));
  expect([texts(all('thinking.delta')), texts(all('message.delta'))]).toEqual([['ab'], ['cd']]);
});

test('the deltas of a broken stream are discarded', async () => {
  const agent = await realAgent('claude');
  const session = await agent.start();
  const seen = new Promise((resolve) =>
    session.observe().subscribe(({ type }) => type === 'message.delta' && resolve()),
  );
  agent.model.add({ text: ['Void', seen], end: 'cut' }, 'Whole');
  const { text, all } = await runTurn(session);
  expect(text).toBe('Whole');
  const discarded = all('message.discarded').map(({ messageId }) => messageId);
  expect(texts(all('message.delta').filter(({ messageId }) => !discarded.includes(messageId)))).toEqual(['Whole']);
  expect(texts(all('message.completed'))).toEqual(['Whole']);
});

test('a tool call shows its input as it is written, then its start and its output', async () => {
  const input = { command: 'echo out; exit 3' };
  const agent = await realAgent('claude', { script: [{ toolCalls: [{ id: 'c1', name: 'Bash', input }] }, 'Done'] });
  const { all } = await runTurn(await agent.start({ permissions: 'allow-all' }));
  expect(JSON.parse(texts(all('tool.input')).join(''))).toEqual(input);
  expect(all('tool.started')).toEqual([
    { toolCallId: 'c1', name: 'Bash', input, action: { type: 'command', ...input } },
  ]);
  expect(all('tool.completed')).toEqual([
    { toolCallId: 'c1', name: 'Bash', output: 'Exit code 3\nout', isError: true },
  ]);
});

test("a sub-agent's work is attributed and counted, and is not the answer", async () => {
  const agent = await realAgent('claude', {
    script: [
      { toolCalls: [{ id: 'parent', name: 'Agent', input: { description: 'Help', prompt: 'Write it' } }] },
      call('Write', { file_path: 'child.txt', content: 'x' }),
      'From the child',
      'From the parent',
    ],
  });
  const { text, usage, all } = await runTurn(await agent.start({ onRequest: () => ({ type: 'approve' }) }));
  expect(text).toBe('From the parent');
  expect(usage).toMatchObject({ inputTokens: 40, outputTokens: 20 });
  expect(all('request.created')).toMatchObject([{ tool: 'Write' }]);
  const parents = (type) => all(type).map(({ parentToolCallId }) => parentToolCallId);
  expect(parents('tool.started')).toEqual([undefined, 'parent']);
  expect(parents('message.completed')).toEqual(['parent', undefined]);
  expect(parents('file.changed')).toEqual(['parent']);
});

test('compaction is reported and the conversation keeps its id', async () => {
  const agent = await realAgent('claude', { script: () => 'Summary or answer' });
  agent.model.add('One', { text: 'Two', usage: { inputTokens: 150_000 } });
  const session = await agent.start({ providerOptions: { autoCompactTokens: 100_000 } });
  const { nativeId } = await runTurn(session);
  await runTurn(session);
  const third = await runTurn(session);
  expect(third).toMatchObject({ status: 'completed', nativeId });
  expect(third.all('compaction')).toMatchObject([{ trigger: 'auto', tokensBefore: expect.any(Number) }]);
});

test.each([{ model: 'sonnet' }, { env: { ANTHROPIC_MODEL: 'sonnet' } }])(
  "a turn's model gives way to %j again, and an unknown one leaves the session usable",
  async (options) => {
    const agent = await realAgent('claude', { script: () => 'Ok', unknownModels: ['no-such-model'] });
    const session = await agent.start({ ...options, providerOptions: { effort: 'low' } });
    await runTurn(session, 'Go', { model: 'haiku' });
    const refused = await runTurn(session, 'Go', { model: 'no-such-model' });
    expect(refused.error).toMatchObject({ code: 'model', retryable: false, uncertain: false });
    await runTurn(session);
    expect(agent.model.requests).toMatchObject([
      { model: expect.stringContaining('haiku') },
      { model: expect.stringContaining('sonnet'), body: { output_config: { effort: 'low' } } },
    ]);
  },
);

test('a prompt is text: no flag, slash command or file mention', async () => {
  const agent = await realAgent('claude', { script: () => 'Ok', files: { 'outside/secret': 'TOP-SECRET' } });
  const session = await agent.start();
  const prompts = ['--help', '/clear', '!touch x', `See @${agent.outside}/secret`];
  for (const prompt of prompts) expect((await runTurn(session, prompt)).text).toBe('Ok');
  const last = agent.model.requests.at(-1);
  for (const prompt of prompts) expect(texts(last.messages).join()).toContain(prompt);
  expect(JSON.stringify(last.body)).not.toContain('TOP-SECRET');
});

test('the model is offered no tool that outlives a turn or acts unasked', async () => {
  const agent = await realAgent('claude', { script: ['Ok'] });
  await runTurn(await agent.start({ providerOptions: { disallowedTools: ['WebSearch'] } }));
  const [{ tools, body }] = agent.model.requests;
  expect(tools.filter((name) => !name.includes('Placeholder')).join(' ')).toBe(
    'Agent AskUserQuestion Bash Edit Glob Grep NotebookEdit Read WebFetch Write',
  );
  expect(body.tools.find(({ name }) => name === 'Bash').input_schema.properties).not.toHaveProperty(
    'run_in_background',
  );
});

test.each([
  ['AGENTS.md', { 'AGENTS.md': 'SEEN-1' }, {}, 1],
  [
    'CLAUDE.md, its imports and rules',
    { 'CLAUDE.md': 'SEEN-1 @a/b.md', 'a/b.md': 'SEEN-2 @../CLAUDE.md', '.claude/rules/r.md': 'SEEN-3' },
    {},
    3,
  ],
  ['CLAUDE.md in a trusted workspace', { 'CLAUDE.md': 'SEEN-1' }, { trustWorkspace: true }, 1],
])('%s: each reaches the model once', async (_, files, options, count) => {
  const agent = await realAgent('claude', { script: ['Ok'] });
  for (const [path, text] of Object.entries(files)) agent.write(`workspace/${path}`, text);
  await runTurn(await agent.start(options));
  expect(JSON.stringify(agent.model.requests[0].body).match(/SEEN-\d/g)).toHaveLength(count);
});

test('an edit of a long file brings its diff and its frame, and no line that the model never read', async () => {
  const agent = await realAgent('claude', {
    files: { 'workspace/a.txt': `loquat${'\nplum'.repeat(1000)}\nmarzipan\n` },
    script: [
      call('Read', { file_path: 'a.txt', limit: 1 }),
      call('Edit', { file_path: 'a.txt', old_string: 'loquat', new_string: 'sloe' }),
      'Done',
    ],
  });
  const { all, events } = await runTurn(await agent.start({ permissions: 'allow-all' }));
  expect(all('file.changed')[0].diff).toContain('-loquat\n+sloe');
  expect(events.findLast(({ type }) => type === 'tool.completed').raw.tool_use_result.newString).toBe('sloe');
  expect(JSON.stringify(events)).not.toContain('marzipan');
});
