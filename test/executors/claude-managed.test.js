import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { KINDS } from '../adapters/claude/kinds.js';
import { call, realAgent, runTurn } from '../support/real-agent.js';

/** Gives each program a mount namespace of its own, in which the test's folder lies over `/etc`. */
const OVER_ETC = 'mount -t overlay overlay -o "lowerdir=$0:/etc" /etc && exec "$@"';

test.each(KINDS)(
  'on %s, managed rules hold, and the store stays hidden where they are the only ones that count',
  { timeout: 60_000 },
  async (kind) => {
    const permissions = { deny: ['Read(denied.txt)'], ask: ['Bash(touch *)'] };
    const agent = await realAgent(kind, {
      script: [call('Glob', { pattern: '*' }), call('Bash', { command: 'touch made' }), 'Done.'],
      files: {
        'etc/claude-code/managed-settings.json': { permissions, allowManagedPermissionRulesOnly: true },
        'workspace/denied.txt': '',
        'workspace/plain.txt': '',
      },
    });
    const runtime = await createRuntime({ store: join(agent.cwd, 'our (own) a,b.db'), sealKey: '0'.repeat(64) });
    onTestFinished(() => runtime.close());
    const asked = [];
    const onRequest = ({ askRule }) => {
      asked.push(askRule);
      return { type: 'deny' };
    };
    const prefix = ['unshare', '--mount', 'sh', '-c', OVER_ETC, join(agent.root, 'etc')];
    const executor = { type: 'command', prefix };
    await runtime.run('Go', agent.options({ executor, permissions: 'allow-all', onRequest }));
    expect([agent.model.requests[1].toolResults[0].text, asked]).toEqual(['plain.txt', ['Bash(touch *)']]);
  },
);

test('where only managed rules count, claude holds a mode and acp:claude-code refuses it', {
  timeout: 60_000,
}, async () => {
  const managed = { permissions: { allow: ['Bash(touch *)'] }, allowManagedPermissionRulesOnly: true };
  const managedAgent = async (kind) => {
    const agent = await realAgent(kind, {
      script: [call('Bash', { command: 'touch made' }), 'Done.'],
      files: { 'etc/claude-code/managed-settings.json': managed },
    });
    const executor = { type: 'command', prefix: ['unshare', '--mount', 'sh', '-c', OVER_ETC, join(agent.root, 'etc')] };
    return { ...agent, startIn: (permissions) => agent.start({ executor, permissions }) };
  };
  const native = await managedAgent('claude');
  const { text } = await runTurn(await native.startIn('read-only'));
  expect([text, existsSync(join(native.cwd, 'made'))]).toEqual(['Done.', false]);

  const { startIn, model } = await managedAgent('acp:claude-code');
  const refusal = { code: 'unsupported', message: expect.stringContaining('allowManagedPermissionRulesOnly') };
  await expect(startIn('allow-edits')).rejects.toMatchObject(refusal);
  const { error } = await runTurn(await startIn('allow-all'), 'Go', { permissions: 'read-only' });
  expect([error, model.requests]).toMatchObject([refusal, []]);
});
