import { existsSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runTurn } from '../../support/real-agent.js';
import { responding, standIn } from './support.js';

const answerOf = async (...args) => JSON.parse((await runTurn(...args)).text);

test("each kind of tool falls under the mode, a sub-agent's too, and no choice is a lasting one", async () => {
  const agent = await standIn(async (cli) => {
    for (;;) {
      await cli.turn(async () => {
        const locations = [{ path: `${process.cwd()}/a` }];
        const calls = ['read', 'search', 'edit', 'delete', 'move', 'execute', 'fetch', 'think', 'switch_mode', 'new'];
        const allowed = [];
        const note = (name, { outcome }) =>
          outcome.optionId !== 'id:reject_once' && allowed.push(`${name} ${outcome.optionId}`);
        for (const kind of calls) note(kind, await cli.ask({ kind, locations }, undefined, 'child'));
        note('nowhere', await cli.ask({ kind: 'read' }));
        note(
          'elsewhere',
          await cli.ask({ kind: 'edit', locations, content: [{ type: 'diff', path: '/b', newText: '' }] }),
        );
        return allowed;
      });
    }
  });
  const onRequest = responding({ type: 'deny' });
  const session = await agent.start({ permissions: 'allow-edits', onRequest });
  const once = (...kinds) => kinds.map((kind) => `${kind} id:allow_once`);
  expect(await answerOf(session)).toEqual(once('read', 'search', 'edit', 'delete'));
  expect(await answerOf(session, 'Go', { permissions: 'read-only' })).toEqual(once('read', 'search'));
  expect(onRequest.seen.map(({ action }) => action.type).join()).toBe('tool,command,network,tool,tool,tool,read,edit');
});

test('a request that is malformed, or can only be allowed for good, is refused in every mode', async () => {
  const agent = await standIn((cli) =>
    cli.turn(async () => [
      await cli.ask({ kind: 'read', locations: [{ path: 7 }] }),
      await cli.ask({ kind: 'execute' }, ['allow_always', 'reject_always']),
      await cli.request('elicitation/create', { mode: 'url', message: 'Log in' }),
    ]),
  );
  const turn = await runTurn(await agent.start({ permissions: 'allow-all' }));
  expect(JSON.parse(turn.text)).toMatchObject([
    { code: -32602 },
    { outcome: { outcome: 'cancelled' } },
    { code: -32602 },
  ]);
  expect(turn.all('warning')).toMatchObject([{ code: 'approval_refused' }]);
});

test('a request that is withdrawn, or open at the end of its turn, expires and gets one reply', async () => {
  const agent = await standIn(async (cli) => {
    const prompt = await cli.next();
    const options = [{ kind: 'allow_once', optionId: 'yes' }];
    for (const id of ['a', 'b'])
      cli.send({ id, method: 'session/request_permission', params: { toolCall: { toolCallId: id }, options } });
    cli.send({ method: '$/cancel_request', params: { requestId: 'a' } });
    cli.end(prompt);
    const replies = [await cli.next(), await cli.next()];
    await cli.turn((third) => [...replies, third]);
  });
  const session = await agent.start({ onRequest: () => new Promise(() => {}) });
  const first = await runTurn(session);
  expect([first.status, first.all('request.expired').length]).toEqual(['completed', 2]);
  expect(await answerOf(session)).toMatchObject([
    { id: 'a', error: { code: -32800 } },
    { id: 'b', result: { outcome: { outcome: 'cancelled' } } },
    { method: 'session/prompt' },
  ]);
});

test('a form is a list of questions, and each answer has the type of its field, and optional ones may be left out', async () => {
  const agent = await standIn((cli) =>
    cli.turn(() => {
      const properties = {
        size: { type: 'integer', title: 'Size' },
        sure: { type: 'boolean' },
        tint: { type: 'string', oneOf: [{ const: 'r', title: 'Red' }] },
        tags: { type: 'array', items: { enum: ['a', 'b'] } },
        tags_custom: { type: 'string' },
        blank: { type: 'integer' },
        absent: { type: 'array', items: { enum: ['a'] } },
      };
      return cli.request('elicitation/create', {
        mode: 'form',
        message: 'Order',
        requestedSchema: { properties, required: ['size'] },
      });
    }),
  );
  const onRequest = responding({
    type: 'answer',
    answers: { size: '3', sure: 'No', tint: 'Red', tags: ['b', 'own'], blank: '' },
  });
  expect(await answerOf(await agent.start({ onRequest }))).toEqual({
    action: 'accept',
    content: { size: 3, sure: false, tint: 'r', tags: ['b'], tags_custom: 'own' },
  });
  expect(onRequest.seen[0].questions).toMatchObject([
    { text: 'Order\nSize', freeText: true },
    { freeText: false },
    { options: [{ label: 'Red' }] },
    { multiple: true, freeText: true },
    { optional: true },
    { optional: true },
  ]);
  expect(onRequest.seen[0].questions[0].optional).toBeUndefined();
});

/** Takes each prompt for a list of file requests, and answers with their results. */
const fileClient = async (cli) => {
  for (;;) {
    await cli.turn(async ({ params }) => {
      const results = [];
      for (const request of JSON.parse(params.prompt.at(-1).text))
        results.push(await cli.request(`fs/${'content' in request ? 'write' : 'read'}_text_file`, request));
      return results;
    });
  }
};

test('files are served inside the workspace only, and read in a skill, by real path, even under allow-all', async () => {
  const agent = await standIn(fileClient, { files: { 'workspace/a': '1\r\n2\r\n3', 'outside/secret': 'Secret' } });
  const { cwd, outside } = agent;
  symlinkSync(outside, join(cwd, 'link'));
  symlinkSync(join(outside, 'new'), join(cwd, 'dangling'));
  const escapes = [
    ...[join(outside, 'secret'), join(cwd, 'link/secret'), `${cwd}/../outside/secret`].map((path) => ({ path })),
    ...[join(outside, 'new'), join(cwd, 'link/new'), join(cwd, 'dangling'), cwd].map((path) => ({ path, content: '' })),
  ];
  const skill = agent.write('outside/jelly/SKILL.md', '---\nname: jelly\ndescription: Jelly\n---\nBoil.');
  escapes.push({ path: skill, content: '' }, { path: `${outside}/jelly/../secret` });
  const session = await agent.start({ permissions: 'allow-all', skills: [skill] });
  expect(await answerOf(session, JSON.stringify([{ path: skill, line: 5 }]))).toEqual([{ content: 'Boil.' }]);
  expect(await answerOf(session, JSON.stringify(escapes))).toMatchObject(escapes.map(() => ({ code: -32602 })));
  expect(existsSync(join(outside, 'new'))).toBe(false);

  const [a, b] = [join(cwd, 'a'), join(cwd, 'new/b')];
  const turn = await runTurn(
    session,
    JSON.stringify([{ path: a, line: 2, limit: 1 }, { path: b }, { path: b, content: 'B\n' }, { path: b }]),
  );
  expect(JSON.parse(turn.text)).toMatchObject([{ content: '2\r\n' }, { code: -32002 }, {}, { content: 'B\n' }]);
  expect(turn.all('file.changed')).toMatchObject([{ path: b, change: 'created', diff: expect.stringContaining('+B') }]);
});

test('a served write falls under the mode, and is refused if its path moves while it waits', async () => {
  const agent = await standIn(fileClient, { files: { 'workspace/.gemini/keep': '' } });
  const asked = [];
  const onRequest = ({ action }) => {
    asked.push(action.paths);
    renameSync(join(agent.cwd, '.gemini'), join(agent.cwd, 'moved'));
    symlinkSync(agent.outside, join(agent.cwd, '.gemini'));
    return { type: 'approve' };
  };
  const session = await agent.start({ permissions: 'allow-edits', onRequest });
  const write = (name, options) =>
    answerOf(session, JSON.stringify([{ path: join(agent.cwd, name), content: '' }]), options);
  expect(await write('a', { permissions: 'read-only' })).toMatchObject([
    { message: 'The permission mode is read-only.' },
  ]);
  expect(await write('b')).toEqual([{}]);
  expect(await write('.gemini/c')).toMatchObject([{ code: -32602 }]);
  expect(asked).toEqual([[join(agent.cwd, '.gemini/c')]]);
  const written = ['workspace/a', 'workspace/b', 'outside/c'].filter((path) => existsSync(join(agent.root, path)));
  expect(written).toEqual(['workspace/b']);
});

test('without serveFiles, files are neither offered nor served', async () => {
  const agent = await standIn((cli) =>
    cli.turn(async () => [cli.offered.fs, await cli.request('fs/read_text_file', { path: 'a' })]),
  );
  const session = await agent.start({ providerOptions: { trustToAsk: true, serveFiles: false } });
  expect(await answerOf(session)).toMatchObject([null, { code: -32601 }]);
});

test("a tool's output is found wherever the agent puts it", async () => {
  const agent = await standIn((cli) =>
    cli.turn(() => {
      const printing = (key, data) => ({ _meta: { [key]: { data } } });
      const calls = [
        [printing('terminal_output', 'a'), printing('terminal_output', 'b'), {}],
        [
          printing('terminal_output_delta', 'c'),
          { rawOutput: { exit_code: 0 }, ...printing('terminal_output_delta', 'd') },
        ],
        [{ rawOutput: { output: 'e' } }],
        [{ rawOutput: { stdout: 'f', stderr: 'g' } }],
        [{ rawOutput: { content: [{ type: 'text', text: 'h' }, { type: 'image' }] } }],
        [{ rawOutput: { result: null, error: { message: 'i' } } }],
      ];
      for (const [index, pieces] of calls.entries()) {
        const toolCallId = `t${index}`;
        cli.update({ sessionUpdate: 'tool_call', toolCallId, kind: 'execute' });
        for (const piece of pieces) {
          const status = piece === pieces.at(-1) ? 'completed' : undefined;
          cli.update({ sessionUpdate: 'tool_call_update', toolCallId, status, ...piece });
        }
      }
      return 'Done';
    }),
  );
  const turn = await runTurn(await agent.start());
  expect(turn.all('tool.completed').map(({ output }) => output)).toEqual(['ab', 'cd', 'e', 'f\ng', 'h\n[image]', 'i']);
  expect(
    turn
      .all('tool.progress')
      .map(({ text }) => text)
      .join(''),
  ).toBe('abc');
});

test('an unknown agent is told the deny rules before its first prompt, and a refusal carries its reason', async () => {
  const agent = await standIn((cli) =>
    cli.turn(async ({ params }) => [
      params.prompt[0].text,
      await cli.ask({ kind: 'execute', rawInput: { command: 'git push' } }),
    ]),
  );
  const [preamble, { outcome, _meta }] = await answerOf(await agent.start({ rules: { deny: ['git push *'] } }));
  expect(outcome.optionId).toBe('id:reject_once');
  for (const told of [preamble, _meta.reins.reason]) expect(told).toContain('git push *');
});
