import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { reinsHost } from './reins.js';

const KEY = 'sk-ant-made-up-for-work';
const ADD = ['agents', 'add', 'work', 'claude'];

test.each([
  ['stdin', false],
  ['a hidden prompt', true],
])("a key from %s reaches the model, and no screen or file; the agent's defaults apply", async (_, terminal) => {
  const host = await reinsHost({ script: ['Done'] });
  const add = host.reins([...ADD, '--auth', 'api-key', '--permissions', 'read-only'], { terminal });
  if (terminal) await add.shows('(not shown): ');
  add.child.stdin[terminal ? 'write' : 'end'](`${KEY}\r\n`);
  const { code, text } = await add.done;
  const listed = (await host.reins(['agents', 'list']).done).stdout;
  expect([code, listed]).toEqual([0, expect.stringMatching(/\nwork +claude +api-key +read-only/)]);
  expect(text + listed + readFileSync(host.store, 'latin1')).not.toContain(KEY);
  expect((await host.reins(ADD).done).stderr).toContain('--replace');

  // A stored key goes to no address that the environment names, so the test's own program names the scripted model.
  const { executable } = host.options();
  host.write('bin/claude', `#!/bin/sh\nANTHROPIC_BASE_URL=${host.model.url} exec '${executable}' "$@"\n`, 0o755);
  const run = await host.reins(['run', 'work', 'Go'], { env: { PATH: `${host.root}/bin:/usr/bin:/bin` } }).done;
  expect([run.stderr, host.model.requests[0]?.credential]).toEqual([expect.stringContaining('work · read-only'), KEY]);
  await host.reins(['agents', 'remove', 'work']).done;
  expect(await host.json('agents', 'list')).toEqual([]);
});

test('an agent is stored with checkpoints and a wait for usage limits', async () => {
  const host = await reinsHost();
  await host.reins([...ADD, '--checkpoints', '--on-usage-limit', 'wait']).done;
  expect(await host.json('agents', 'list')).toMatchObject([{ checkpoints: true, onUsageLimit: 'wait' }]);
});

test.each([[['--auth', KEY]], [[`--api-key=${KEY}`]], [[KEY]]])(
  'a key in %j is refused and not repeated',
  async (args) => {
    const { code, text } = await (await reinsHost()).reins([...ADD, ...args]).done;
    expect([code, text.includes(KEY)]).toEqual([2, false]);
  },
);

test('doctor gives the fix for a missing program and a missing login, and the route that a key would take', async () => {
  const host = await reinsHost();
  const [missing, loggedOut, keyed] = await Promise.all([
    host.reins(['doctor'], { env: { PATH: host.outside } }).done,
    host.reins(['doctor', 'claude', '--store', ':memory:']).done,
    host.json('doctor', 'claude', '--auth', 'inherit', '--store', ':memory:'),
  ]);
  expect(missing).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/- codex.*\n.*not installed.*\n +Fix +\$ npm install/),
  });
  expect(loggedOut.stdout).toMatch(/not logged in\n.*\n +Fix +\$ claude auth login\n.*inherit.*pay as you go/);
  expect(keyed).toMatchObject([{ login: 'found', billing: { route: 'api', source: 'ANTHROPIC_API_KEY' } }]);
  expect([host.model.requests, await host.stored()]).toEqual([[], []]);
});

test('doctor says that a version is untested', async () => {
  const { reins, write } = await reinsHost();
  const program = write('old/pi', '#!/bin/sh\necho "mise 2026.1.2"\necho 0.1.2\n', 0o755);
  const { stdout } = await reins(['doctor', 'pi'], { env: { PATH: dirname(program) } }).done;
  expect(stdout).toMatch(/Version +0\.1\.2, untested \(tested with \d/);
});
