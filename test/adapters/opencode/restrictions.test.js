import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const rule = (action, resource, effect) => ({ action, resource, effect });

test("deny and ask rules hold in every mode: opencode's own, the user's, an untrusted repository's and an agent's", async () => {
  const files = {
    'home/.config/opencode/opencode.jsonc': {
      permissions: [rule('shell', 'touch user*', 'ask'), rule('external_directory', '*', 'ask')],
      agents: { general: { permissions: [rule('shell', 'touch below', 'deny')] } },
    },
    'workspace/opencode.jsonc': `\uFEFF{ // Ours\r\n"permission": { "bash": { "*": "allow", "mkdir *": "deny", "mkdir fine": "allow", }, },\r\n}`,
    'workspace/.opencode/opencode.json': {
      permissions: [rule('read', '*.env', 'allow'), rule('read', 'keys/*', 'deny')],
    },
    'workspace/.opencode/agents/build.md':
      '---\r\ndescription: Note: ours\r\npermission:\r\n  edit: ask\r\n---\r\nBuild.',
    'workspace/.env': 'marzipan',
    'workspace/keys/a': 'marzipan',
    'workspace/.env.example': 'loquat',
    'outside/note': 'sloe',
  };
  const agent = await realAgent('opencode', { script: () => 'Done.', files });
  let response = { type: 'deny' };
  const session = await agent.start({ permissions: 'allow-all', onRequest: () => response });
  /** The rules of the requests that a call raised, and whether it ran. */
  const attempt = async (name, input, options) => {
    agent.model.add(call(name, input));
    const { all } = await runTurn(session, 'Go', options);
    return [...all('request.created').map(({ askRule }) => askRule ?? 'mode'), !all('tool.completed')[0].isError];
  };
  const asking = { permissions: 'allow-reads' };

  expect(await attempt('read', { path: '.env' })).toEqual(['read *.env', false]);
  expect(await attempt('read', { path: '.env' }, { permissions: 'read-only' })).toEqual([false]);
  expect(await attempt('read', { path: '.env.example' })).toEqual([true]);
  expect(await attempt('read', { path: 'keys/a' })).toEqual([false]);
  expect(await attempt('shell', { command: 'true && touch user' })).toEqual(['shell touch user*', false]);
  expect(await attempt('shell', { command: 'mkdir made' })).toEqual([false]);
  expect(await attempt('shell', { command: 'mkdir fine' })).toEqual([true]);
  expect(await attempt('write', { path: 'written', content: '' })).toEqual(['edit *', false]);
  agent.model.add(call('subagent', { agent: 'general', description: 'Try', prompt: 'Go' }));
  expect(await attempt('shell', { command: 'touch below' })).toEqual([false]);
  expect(['user', 'made', 'written', 'below'].filter((name) => existsSync(join(agent.cwd, name)))).toEqual([]);
  expect(JSON.stringify(agent.model.requests)).not.toContain('marzipan');

  // A call that both the mode and a rule ask about is put to the caller once.
  response = { type: 'approve' };
  const outside = join(agent.outside, 'note');
  expect(await attempt('shell', { command: 'touch user' }, asking)).toEqual(['mode', true]);
  expect(await attempt('read', { path: outside }, asking)).toEqual(['external_directory *', true]);
  expect(await attempt('write', { path: outside, content: '' }, asking)).toEqual(['mode', true]);
}, 60_000);

test("a repository's rule with many wildcards is matched at once, and holds", async () => {
  const files = { 'workspace/opencode.json': { permissions: [rule('shell', `${'*a'.repeat(30)}*b?`, 'deny')] } };
  const agent = await realAgent('opencode', { script: () => 'Done.', files });
  const session = await agent.start({ permissions: 'allow-all' });
  const isRefused = async (word) => {
    agent.model.add(call('shell', { command: `echo ${word}` }));
    return Boolean((await runTurn(session)).all('tool.completed')[0].isError);
  };
  const many = 'a'.repeat(200);
  expect([await isRefused(many), await isRefused(`${many}bc`), await isRefused(`${many}bcb1`)]).toEqual([
    false,
    true,
    true,
  ]);
}, 60_000);

test("rules in an agent's file that cannot be read fail the start, and name the file", async () => {
  const files = { 'workspace/.opencode/agent/build.md': '---\npermission: { edit: deny\n---\n' };
  const agent = await realAgent('opencode', { files });
  await expect(agent.start()).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('build.md'),
  });
});
