import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';

const examples = join(checkout, 'docs/examples');

test('the service takes an issue to a branch on the real Claude Code, through a kill and a rejected attempt', async () => {
  const host = await offlineHost();
  const start = (...args) =>
    host.launch([process.execPath, join(examples, 'demo/issue.js'), ...args], { env: { TMPDIR: host.outside } });
  const first = start();
  await first.shows('issue-42: confirming');
  const [, pid, root] = /kill -9 (\d+).*--resume (\S+)/.exec(first.text());
  process.kill(Number(pid), 'SIGKILL');
  await first.done;

  const second = start('--resume', root);
  await second.shows('issue-42: confirming');
  const person = await createRuntime({ store: join(root, 'issues.db'), sealKey: '0'.repeat(64) });
  onTestFinished(() => person.close());
  await expect.poll(() => person.listRequests()).toMatchObject([{ body: expect.stringContaining('by value') }]);
  await person.respond((await person.listRequests())[0].id, { type: 'approve' });
  await second.shows('It sorts a copy');

  const [, branch] = /accepted, on the branch (\S+)\./.exec(second.text());
  const git = (...args) => execFileSync('git', args, { cwd: join(root, 'project'), encoding: 'utf8' });
  expect(git('show', `${branch}:median.js`)).toContain('numbers.toSorted((a, b) => a - b)');
  expect(git('rev-list', '--count', `HEAD..${branch}`)).toBe('2\n');
  expect(git('status', '--porcelain')).toBe('');
  expect((await person.budgets.get('issue-42')).spent.usd).toBeGreaterThan(0);
  await person.close();
  process.kill(Number(/kill -9 (\d+)/.exec(second.text())[1]), 'SIGINT');
  expect([(await second.done).code, existsSync(root)]).toEqual([0, false]);
});

test('its generated transition tests pass, and it has no type error', () => {
  const run = (...args) => execFileSync(...args, { cwd: join(examples, 'issue-to-branch'), encoding: 'utf8' });
  expect(run(process.execPath, ['--test-reporter=tap', 'machine.test.mjs'])).toContain('every declared transition');
  expect(run(join(checkout, 'node_modules/.bin/tsc'), [])).toBe('');
});
