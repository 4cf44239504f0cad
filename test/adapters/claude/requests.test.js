import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import { expect, test } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';

const touch = call('Bash', { command: 'touch made' });

test('in a trusted workspace an approval lasts once or for the session, writes no settings, and a denial says why', async () => {
  const agent = await realAgent('claude', { script: [touch, touch, touch, touch, 'Done'] });
  const responses = [
    { type: 'approve' },
    { type: 'deny', reason: 'Once is enough' },
    { type: 'approve', scope: 'session' },
  ];
  const { denied, all } = await runTurn(
    await agent.start({ trustWorkspace: true, onRequest: () => responses.shift() }),
  );
  const asked = { tool: 'Bash', action: { type: 'command', command: 'touch made' } };
  expect([all('request.created'), denied]).toMatchObject([[asked, asked, asked], [asked]]);
  expect(all('tool.completed').map(({ isError }) => isError)).toEqual([false, true, false, false]);
  expect(agent.model.requests[2].toolResults[0].text).toContain('Once is enough');
  expect(readdirSync(agent.cwd)).toEqual(['made']);
});

test('the diff of an approval and of its file change is exactly what happens on disk', async () => {
  const lines = (word) => Array.from({ length: 1200 }, (_, index) => `${word} ${index}`).join('\n');
  const edits = [
    ['new.txt', undefined, 'Write', { content: 'one\ntwo' }],
    ['empty.txt', undefined, 'Edit', { old_string: '', new_string: 'made\n' }],
    ['tabs.txt', '\ta\n\tb\n\ta\n', 'Edit', { old_string: 'a', new_string: '$& c', replace_all: true }],
    ['line.txt', 'a\nb\nc\n', 'Edit', { old_string: 'b', new_string: '' }],
    ['crlf.txt', 'a\r\nb\r\nc\r\n', 'Edit', { old_string: 'b', new_string: 'x\ny' }],
    ['big.txt', lines('old'), 'Write', { content: lines('new') }],
  ];
  const agent = await realAgent('claude');
  for (const [name, before, tool, input] of edits) {
    if (before) agent.model.add(call('Read', { file_path: agent.write(`workspace/${name}`, before) }));
    agent.model.add(call(tool, { file_path: name, ...input }));
  }
  agent.model.add('Done');
  const { all } = await runTurn(await agent.start({ onRequest: () => ({ type: 'approve' }) }));
  for (const [index, [name, before]] of edits.entries()) {
    const [{ action }, changed] = [all('request.created')[index], all('file.changed')[index]];
    const [path, after] = [join(agent.cwd, name), agent.read(`workspace/${name}`)];
    expect(action).toMatchObject({ type: 'edit', paths: [path] });
    expect(changed).toMatchObject({ path, change: before ? 'modified' : 'created' });
    expect([applyPatch(before ?? '', action.diff), applyPatch(before ?? '', changed.diff)]).toEqual([after, after]);
  }
});

test('a notebook edit names its file and reports its change', async () => {
  const cells = [{ id: 'c', cell_type: 'markdown', source: 'Before', metadata: {} }];
  const agent = await realAgent('claude', {
    files: { 'workspace/n.ipynb': { cells, metadata: {}, nbformat: 4, nbformat_minor: 5 } },
    script: [
      call('Read', { file_path: 'n.ipynb' }),
      call('NotebookEdit', { notebook_path: 'n.ipynb', cell_id: 'c', new_source: 'After' }),
      'Done',
    ],
  });
  const { all } = await runTurn(await agent.start({ permissions: 'allow-edits' }));
  expect(all('file.changed')).toMatchObject([
    { path: join(agent.cwd, 'n.ipynb'), diff: expect.stringMatching(/^\+.*After/m) },
  ]);
});

test('a fetch asks with its URL, and a search with the folder that it would really read', async () => {
  const agent = await realAgent('claude', { files: { 'workspace/sub/file': '' } });
  const url = `${agent.model.url}/page`;
  agent.model.add(
    call('WebFetch', { url, prompt: 'Read' }),
    call('Grep', { pattern: 'x', path: '~' }),
    call('Glob', { pattern: `${agent.outside}/**/*.txt`, path: agent.cwd }),
    call('Bash', { command: 'cd sub' }),
    call('Grep', { pattern: 'x', path: '../../outside' }),
    'Done',
  );
  const onRequest = ({ tool }) => ({ type: tool === 'Bash' ? 'approve' : 'deny' });
  const { denied } = await runTurn(await agent.start({ onRequest }));
  expect(denied.map(({ action }) => action)).toEqual([
    { type: 'network', url },
    ...[agent.home, agent.outside, agent.outside].map((path) => ({ type: 'read', paths: [path] })),
  ]);
});

test('questions reach the caller, and the answers reach the model', async () => {
  const options = ['Red', 'Green', 'Blue'].map((label) => ({ label, description: `${label} paint` }));
  const questions = [
    { question: 'Which door?', header: 'Door', multiSelect: false, options },
    { question: 'Which walls?', header: 'Walls', multiSelect: true, options },
  ];
  const agent = await realAgent('claude', { script: [call('AskUserQuestion', { questions }), 'Done'] });
  const turn = await (await agent.start({ permissions: 'read-only' })).send('Go');
  const { data: request } = await firstEvent(turn, 'request.created');
  expect(request.questions).toMatchObject([
    { text: 'Which door?', options, multiple: false, freeText: true },
    { text: 'Which walls?', multiple: true },
  ]);
  const [door, walls] = request.questions;
  await agent.runtime.respond(request.id, {
    type: 'answer',
    answers: { [door.id]: 'Mauve', [walls.id]: ['Red', 'Blue'] },
  });
  expect((await turn.outcome()).status).toBe('completed');
  expect(agent.model.requests[1].toolResults[0].text).toMatch(/Which door\?"="Mauve.*Which walls\?"="Red, Blue/s);
});

test.each([false, true])(
  'a cancel of a request or of its turn runs nothing more (trusted: %s)',
  async (trustWorkspace) => {
    const agent = await realAgent('claude', { script: [touch, touch, 'Next'] });
    const session = await agent.start({ trustWorkspace });
    for (const cancel of [(_, id) => agent.runtime.respond(id, { type: 'cancel' }), (turn) => turn.cancel()]) {
      const turn = await session.send('Go');
      await cancel(turn, (await firstEvent(turn, 'request.created')).data.id);
      expect((await turn.outcome()).status).toBe('cancelled');
    }
    expect((await runTurn(session)).text).toBe('Next');
    expect(existsSync(join(agent.cwd, 'made'))).toBe(false);
  },
);
