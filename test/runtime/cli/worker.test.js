import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkout } from '../../setup/checkout.js';
import { scratch } from '../../support/puppet.js';

function node(args, cwd = scratch()) {
  return spawnSync(process.execPath, args, { cwd, env: { HOME: cwd }, encoding: 'utf8' });
}

test.each([
  [[], 'Set REINS_DATABASE_URL'],
  [['--store', 'postgres://me:hush@127.0.0.1/db'], 'Put a URL in REINS_DATABASE_URL'],
  [['--store', 'a.db', '--auth', 'hush'], '--auth takes'],
  [['--store', 'a.db', '--processes', '0'], 'whole number from 1'],
  [['--store', 'a.db', '--address', 'http://me:hush@127.0.0.1'], 'a host and a port'],
  [['--store', ':memory:'], 'cannot reach'],
])('reins worker %j is refused, and repeats no secret', (flags, words) => {
  const { status, stderr } = node([join(checkout, 'dist/bundle/cli.js'), 'worker', ...flags]);
  expect(stderr).toContain(words);
  expect(stderr).not.toContain('hush');
  expect(status).toBe(2);
});

test("without Temporal's SDK, the command and the client say what to install", () => {
  const folder = scratch();
  for (const name of ['dist', 'package.json']) cpSync(join(checkout, name), join(folder, name), { recursive: true });
  mkdirSync(join(folder, 'node_modules'));
  for (const name of readdirSync(join(checkout, 'node_modules')).filter((name) => name !== '@temporalio')) {
    symlinkSync(join(checkout, 'node_modules', name), join(folder, 'node_modules', name));
  }
  expect(node(['dist/bundle/cli.js', 'worker', '--store', 'a.db'], folder)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(
      'npm install @temporalio/activity @temporalio/client @temporalio/worker @temporalio/workflow',
    ),
  });
  const client = `import('agent-reins/temporal').then(({ connect }) => connect()).catch((e) => console.log(e.code, e.message))`;
  expect(node(['--eval', client], folder).stdout).toMatch(/^not_installed .*npm install @temporalio\/client\n/);
});
