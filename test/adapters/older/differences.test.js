import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { builtInAdapters } from 'agent-reins';
import { expect, test } from 'vitest';
import { OLDER_KINDS, olderAgentPath } from '../../agents/older/install.js';
import { call, realAgent, runTurn } from '../../support/real-agent.js';

const files = { 'outside/secret': 'marzipan' };
const sawSecret = ({ model }) => JSON.stringify(model.requests.map(({ body }) => body)).includes('marzipan');

test.each(OLDER_KINDS)('the older %s is the one that its adapter calls tested', async (kind) => {
  const { runtime, options } = await realAgent(kind);
  const { version, untested, problem } = await runtime.diagnose(options({ executable: olderAgentPath(kind) }));
  const { program } = builtInAdapters.find((adapter) => adapter.kind === kind);
  expect([[version], untested, problem]).toEqual([program.alsoTested, false, undefined]);
});

test.each([
  ['claude', { executable: olderAgentPath('claude') }],
  ['acp:claude-code', { env: { CLAUDE_CODE_EXECUTABLE: olderAgentPath('claude') } }],
])("on %s, an older Claude Code resumes, and reads no file that a skill's arguments name", async (kind, older) => {
  const agent = await realAgent(kind, { files, script: () => 'Done' });
  const skills = [agent.write('jelly/SKILL.md', '---\ndescription: Jelly\n---\nStrain it.')];
  const first = await agent.start({ ...older, skills, permissions: 'read-only' });
  await runTurn(first, 'Remember quince.');
  await first.close();
  agent.model.add(call('Skill', { skill: 'reins:jelly', args: `@${agent.outside}/secret` }));
  expect((await runTurn(await agent.runtime.openSession(first.id))).status).toBe('completed');
  const { body } = agent.model.requests.at(-1);
  expect(JSON.stringify(body)).toMatch(/quince/);
  expect(JSON.stringify(body.system)).toContain('2.1.334');
  expect(sawSecret(agent)).toBe(false);
});

test('an older Pi, which respells paths, reaches nothing outside unasked', async () => {
  const agent = await realAgent('pi', { files: { ...files, 'workspace/a\u00A0b': 'inside' }, script: () => 'Done' });
  const secret = join(agent.outside, 'secret');
  symlinkSync(secret, join(agent.cwd, 'a b'));
  const paths = [`@${secret}`, 'a\u00A0b'];
  agent.model.add(...paths.flatMap((path) => [call('read', { path }), call('write', { path, content: 'new' })]));
  const onRequest = () => ({ type: 'deny' });
  await runTurn(await agent.start({ executable: olderAgentPath('pi'), permissions: 'allow-edits', onRequest }));
  expect([agent.model.requests.length, sawSecret(agent), agent.read('outside/secret')]).toEqual([5, false, 'marzipan']);
});
