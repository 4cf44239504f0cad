import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commit, git } from '../../support/repository.js';
import { reinsHost } from './reins.js';

test('a worktree is made, worked in, checked and committed', async () => {
  const host = await reinsHost({
    script: [{ toolCalls: [{ name: 'Bash', input: { command: 'cat .env > copy' } }] }, 'Done'],
  });
  const worktree = (...args) => host.reins(['worktree', ...args]).done;
  commit(host.cwd, { '.gitignore': '.env\n' });
  writeFileSync(join(host.cwd, '.env'), 'A=1\n');
  const made = await worktree('create', 'fix', '--branch', 'fix', '--copy', '.env', '--setup', 'echo Set$((1+1))');
  expect(made).toMatchObject({ code: 0, stdout: 'fix\n', stderr: expect.stringContaining('Set2\n') });
  expect((await host.run(['Go', '--in-worktree', 'fix', '--permissions', 'allow-all']).done).code).toBe(0);
  expect(await worktree('exec', 'fix', 'cat copy; exit 7')).toMatchObject({ code: 7, stdout: 'A=1\n' });
  const { stdout } = await worktree('commit', 'fix', '-m', 'Copy it');
  expect(stdout).toBe(`${git(host.cwd, 'rev-parse', 'fix')}\n`);
  expect([git(host.cwd, 'show', 'fix:copy'), (await worktree('list')).stdout]).toEqual([
    'A=1',
    expect.stringMatching(/\nfix +fix /),
  ]);
});

test("a run shows its worktree's setup, and fails with it", async () => {
  const host = await reinsHost();
  commit(host.cwd, { a: 'x' });
  const { code, stderr } = await host.run(['Go', '--worktree', '--setup', 'echo Set$((1+1))', '--setup', 'false']).done;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Set2\n.*`false` exited with 1/s)]);
  expect(await host.run(['Go', '--setup', 'true']).done).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('with --worktree'),
  });
});
