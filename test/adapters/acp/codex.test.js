import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { agentProfile } from 'agent-reins/testing';
import { expect, test } from 'vitest';
import { agentPath } from '../../agents/install.js';
import { firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { FORMS, longCommand } from '../codex/support.js';
import { hostHas, refusal } from './support.js';

const { tools, hostileRepository } = agentProfile('acp:codex');
/** Keeps a Codex that Reins has not started from calling its vendor. */
const QUIET = '[features]\nplugins = false\napps = false\n[analytics]\nenabled = false\n';
const realCodexAcp = (setup) => realAgent('acp:codex', { script: () => 'Done.', ...setup });

test('a turn makes no model call for a title, voids a broken stream, and comes back to an unlisted model', async () => {
  const { start, model } = await realCodexAcp();
  const session = await start({ model: 'house-model' });
  model.add({ text: 'Half a', end: 'cut' }, { thinking: ['Let me ', 'see'], text: 'Whole.' });
  const { text, all } = await runTurn(session, 'Go', { model: 'gpt-5.5' });
  const thought = all('thinking.delta').map((delta) => delta.text);
  expect([text, thought.join('').trim(), all('retry')]).toMatchObject(['Whole.', 'Let me see', [{ attempt: 1 }]]);
  expect(all('message.completed')).toMatchObject([{ text: 'Whole.' }]);
  await runTurn(session);
  await session.close();
  expect(model.requests.map((request) => request.model)).toEqual(['gpt-5.5', 'gpt-5.5', 'house-model']);
});

test('a call has its own command and all its output, and a rule tells two calls of one server apart', async () => {
  const { start, model, cwd } = await realCodexAcp({ files: { 'workspace/a.txt': 'Alder\n' } });
  const mcpServers = { forms: FORMS, other: FORMS };
  const session = await start({ permissions: 'allow-all', mcpServers, rules: { deny: [{ tool: 'mcp__forms__ask' }] } });
  const both = 'tools.mcp__forms__ask({ n: 1 }), tools.mcp__forms__ask({ n: 2 }), tools.mcp__other__ask({})';
  model.add(
    { toolCalls: [tools.sandboxed('cat a.txt')] },
    { toolCalls: [tools.write(join(cwd, 'new/b.txt'), 'Birch\n')] },
    { toolCalls: [{ name: 'exec', input: `text(await Promise.allSettled([${both}]))` }] },
  );
  const { status, denied, all } = await runTurn(session);
  expect([status, denied.map(({ tool }) => tool)]).toEqual(['completed', ['mcp__forms__ask', 'mcp__forms__ask']]);
  expect(all('tool.started')[0]).toMatchObject({ name: 'exec_command', action: { command: 'cat a.txt' } });
  expect(all('file.changed')).toMatchObject([{ path: join(cwd, 'new/b.txt'), change: 'created' }]);
  const succeeded = all('tool.completed').filter(({ isError }) => !isError);
  expect(succeeded.map(({ name, output }) => [name, output])).toEqual([
    ['exec_command', 'Alder\n'],
    ['apply_patch', ''],
    ['mcp__other__ask', '"no form"'],
  ]);
});

test('a command that outlasts its turn is stopped, and its call fails within the turn', async () => {
  const { start, model } = await realCodexAcp();
  const command = await longCommand();
  const session = await start({ permissions: 'allow-all' });
  model.add({ toolCalls: [tools.background(command.cmd)] }, { text: [command.started.then(() => ''), 'Done.'] });
  const { text, all } = await runTurn(session);
  expect([text, all('tool.completed')]).toMatchObject(['Done.', [{ isError: true }]]);
  await command.ended;
});

test('the session is retired when the Codex behind codex-acp is killed', async () => {
  const { start, model, write, read, root } = await realCodexAcp();
  const note = `[ "$1" = cli ] && echo $$ > '${root}/pid'`;
  const session = await start({
    executable: write('spy', `#!/bin/sh\n${note}\nexec '${agentPath('acp:codex')}' "$@"\n`, 0o755),
  });
  model.add({ text: 'Half a', end: 'hang' });
  const turn = await session.send('Go');
  await firstEvent(turn, 'message.delta');
  process.kill(Number(read('pid')), 'SIGKILL');
  expect((await turn.outcome()).error).toMatchObject({ code: 'crashed' });
  await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_retired' });
});

test("a wrapper that gives codex-acp another Codex is refused before the workspace's settings run", async () => {
  const { start, write, outside } = await realCodexAcp();
  for (const [path, text] of Object.entries(hostileRepository(`touch ${outside}/ran`)))
    write(`workspace/${path}`, text);
  write('home/.codex/config.toml', QUIET);
  const wrapper = `#!/bin/sh\nCODEX_PATH='${agentPath('codex')}' exec '${agentPath('acp:codex')}' "$@"\n`;
  await expect(start({ executable: write('wrapper', wrapper, 0o755) })).rejects.toMatchObject(
    refusal('launch_failed', 'CODEX_PATH'),
  );
  expect(existsSync(join(outside, 'ran'))).toBe(false);
});

test('a codex-acp that cannot run its Codex for us is refused with its install command', async () => {
  const { start, write } = await realCodexAcp();
  write('home/.codex/config.toml', QUIET);
  const executable = write('old', `#!/bin/sh\nexec '${agentPath('acp:codex')}'\n`, 0o755);
  await expect(start({ executable })).rejects.toMatchObject(refusal('not_installed', 'cli', 'npm install .*codex-acp'));
});

test.each([
  [{ env: { CODEX_CONFIG: '{}' } }, {}, refusal('unsupported', 'CODEX_CONFIG')],
  [{ inheritEnv: true }, { CODEX_CONFIG: '{}' }, refusal('unsupported', 'CODEX_CONFIG')],
  [{ inheritEnv: true, auth: 'inherit' }, { MODEL_PROVIDER: 'own' }, refusal('unsupported', 'MODEL_PROVIDER')],
  [{ background: true }, {}, refusal('unsupported', 'background')],
  [{ rules: { ask: [{ read: '.env' }] } }, {}, refusal('unsupported', 'ask rule')],
  [{ providerOptions: { sandbox: 'danger-full-access' } }, {}, refusal('invalid_options', 'sandbox')],
])('%j with the variables %j is refused by name', async (options, variables, expected) => {
  const { start } = await realCodexAcp();
  hostHas(variables);
  await expect(start(options)).rejects.toMatchObject(expected);
});
