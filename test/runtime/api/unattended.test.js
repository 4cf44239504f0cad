import { execFileSync } from 'node:child_process';
import { expect, test, vi } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';

const HOSTS = { EDITOR: 'vim', GIT_EDITOR: 'vim', GIT_ASKPASS: '/opt/ask', GPG_TTY: '/dev/pts/0' };

async function variablesWith(optionsOf, hosts = HOSTS) {
  for (const [name, value] of Object.entries(hosts)) vi.stubEnv(name, value);
  const { start, launches } = await scripted([]);
  await start(optionsOf());
  const [{ settings }] = launches;
  return { ...settings.inheritedEnv, ...settings.env };
}

test.each([
  ['by default', () => ({})],
  ['with inheritEnv off', () => ({ inheritEnv: false })],
  ['with a copy of process.env', () => ({ env: { ...process.env } })],
])("the host's editor and prompts do not reach an agent %s", async (_, optionsOf) => {
  const env = await variablesWith(optionsOf);
  expect(Object.keys(HOSTS).map((name) => env[name])).toEqual(['true', undefined, '', '\r\r']);
});

test('what the caller names holds, even with the value that the host has', async () => {
  const env = await variablesWith(() => ({ env: { GIT_ASKPASS: '/opt/ask', EDITOR: 'ed', PAGER: undefined } }));
  expect([env.GIT_ASKPASS, env.EDITOR, env.PAGER]).toEqual(['/opt/ask', 'ed', undefined]);
});

test.each([
  ['by default', () => ({})],
  ['with a copy of process.env', () => ({ env: { ...process.env } })],
])('a host that runs under `git -c` keeps those settings, less the editor, %s', async (_, optionsOf) => {
  const env = await variablesWith(optionsOf, { GIT_CONFIG_PARAMETERS: "'user.name'='Ann' 'core.editor'='vim'" });
  const setting = (name) => `${execFileSync('git', ['config', name], { env, cwd: scratch() })}`;
  expect(['user.name', 'core.editor'].map(setting)).toEqual(['Ann\n', 'true\n']);
});
