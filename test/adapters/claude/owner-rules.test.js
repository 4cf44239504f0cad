import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { call, realAgent, runTurn } from '../../support/real-agent.js';
import { KINDS } from './kinds.js';

vi.setConfig({ testTimeout: 60_000 });

/** A backtracking match of this against `LONG` would never end. */
const STALLING = [`Bash(${'a*'.repeat(20)}b)`];
const LONG = 'a'.repeat(200);

const read = (file_path) => call('Read', { file_path });
const bash = (command) => call('Bash', { command });
const subagent = () => call('Agent', { description: 'Help', prompt: 'Help' });
const setUp = (kind, files) => realAgent(kind, { script: () => 'Done.', files });
const seen = ({ model }, pattern) => [...new Set(JSON.stringify(model.requests).match(pattern))].sort();

describe.each(KINDS)('%s', (kind) => {
  test('deny rules hold under allow-all, from each file of an untrusted worktree, with its own anchor', async () => {
    const denying = (...deny) => ({ permissions: { deny } });
    const folder = 'a [tree] (1)/app';
    const agent = await setUp(kind, {
      'home/.claude/settings.json': `\uFEFF${JSON.stringify(denying('Read(/user.txt)', 'Read(*.pem)', 7, 'Bash('))}\r\n`,
      'workspace/.claude/settings.local.json': denying('Read(/checkout.txt)'),
    });
    const commit = 'git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m First';
    const script = `git init -q && ${commit} && git worktree add -q --detach '../a [tree] (1)'`;
    execFileSync('sh', ['-c', script], { cwd: agent.cwd, env: { PATH: process.env.PATH, HOME: agent.home } });
    agent.write(`${folder}/.claude/settings.json`, denying('Read(./.env*)', 'Read(!.env.example)', 'Read(!key.pem)'));
    agent.write(`${folder}/.claude/settings.local.json`, denying('Read(/local.txt)', 'Bash(touch *)', 'Edit(/locked)'));
    const names = ['.env', '.env.example', 'key.pem', 'local.txt', 'checkout.txt', 'user.txt', 'sub/local.txt'];
    const paths = names.map((name) => agent.write(`${folder}/${name}`, `shown:${name}`));
    paths.push(agent.write('home/.claude/user.txt', 'shown:home'));
    const cwd = join(agent.root, folder);

    agent.model.add(...paths.map(read), call('Grep', { pattern: 'shown', output_mode: 'content' }), bash('touch made'));
    agent.model.add(
      call('Write', { file_path: join(cwd, 'locked'), content: '' }),
      subagent(),
      read(paths[0]),
      'Child',
    );
    agent.model.add(call('Glob', { pattern: '*.{pem,txt}' }));
    const { all } = await runTurn(await agent.start({ cwd, permissions: 'allow-all' }));
    expect(seen(agent, /shown:[\w./]+/g)).toEqual(['shown:.env.example', 'shown:sub/local.txt', 'shown:user.txt']);
    expect(all('tool.completed').at(-1).output.split('\n').sort()).toEqual(['sub/local.txt', 'user.txt']);
    expect(['made', 'locked'].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  });

  test.each(kind === 'claude' ? [false, true] : [false])(
    'ask rules ask once under allow-all and refuse under read-only (trustWorkspace: %s)',
    async (trustWorkspace) => {
      const agent = await setUp(kind, {
        'home/.claude/settings.json': { permissions: { ask: ['Bash(git push:*)', 'Agent'] } },
        'workspace/.claude/settings.json': { permissions: { ask: [...STALLING, 'Read(/notes/**)', 'Edit(*.lock)'] } },
        'workspace/notes/a.txt': 'shown:note',
        'workspace/b.txt': 'shown:plain',
      });
      const [note, link] = ['notes/a.txt', 'link'].map((name) => join(agent.cwd, name));
      symlinkSync(note, link);
      const asked = [];
      const onRequest = ({ askRule, action }) => {
        asked.push(askRule);
        return { type: ['edit', 'tool'].includes(action.type) ? 'approve' : 'deny' };
      };
      const session = await agent.start({ permissions: 'allow-all', trustWorkspace, onRequest });
      agent.model.add(read(join(agent.cwd, 'b.txt')), bash(`git status && touch ${LONG}`), bash('touch x && git push'));
      agent.model.add(call('Write', { file_path: join(agent.cwd, 'deep/a.lock'), content: 'x' }), read(link));
      agent.model.add(subagent(), read(note), 'Child');
      await runTurn(session);
      const notes = expect.stringMatching(/^Read\(.*\/notes\/\*\*\)$/);
      expect(asked).toEqual(['Bash(git push:*)', 'Edit(*.lock)', notes, 'Agent', notes]);
      expect(agent.read('workspace/deep/a.lock')).toBe('x');

      agent.model.add(read(note));
      const { denied } = await runTurn(session, 'Go', { permissions: 'read-only' });
      expect([asked.length, denied.length, seen(agent, /shown:\w+/g)]).toEqual([5, 1, ['shown:plain']]);
    },
  );
});

test("a rule that the caller allows does not lift the owner's", async () => {
  const agent = await setUp('claude', {
    'home/.claude/settings.json': { permissions: { deny: ['Bash(touch a)'], ask: ['Bash(touch b)'] } },
  });
  agent.model.add(bash('touch a'), bash('touch b'), bash('touch c'), bash('touch d'));
  const providerOptions = { allowedTools: ['Bash'], settings: { permissions: { deny: ['Bash(touch c)'] } } };
  const env = { ANTHROPIC_API_KEY: 'sk-ant-made-up' };
  await runTurn(await agent.start({ auth: 'inherit', env, providerOptions, onRequest: () => ({ type: 'deny' }) }));
  expect(['a', 'b', 'c', 'd'].filter((name) => existsSync(join(agent.cwd, name)))).toEqual(['d']);
});

test.each(KINDS)('on %s, a search of the workspace shows neither the store nor the state in it', async (kind) => {
  const agent = await setUp(kind, { 'workspace/a.txt': 'shown:plain', 'workspace/state/reins/a.txt': 'shown:state' });
  vi.stubEnv('XDG_STATE_HOME', join(agent.cwd, 'state'));
  const runtime = await createRuntime({ store: join(agent.cwd, 'agents [1].db'), sealKey: '0'.repeat(64) });
  onTestFinished(() => runtime.close());
  agent.model.add(call('Grep', { pattern: 'shown', output_mode: 'content' }), call('Glob', { pattern: '**/a*' }));
  await runtime.run('Go', agent.options());
  const results = agent.model.requests.flatMap(({ toolResults }) => toolResults.map(({ text }) => text));
  expect(results).toEqual(['a.txt:1:shown:plain', 'a.txt']);
});
