import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../write-files.js';
import { type Case, callTool, lastToolResult } from './steps.js';

/** An agent in a worktree that is ready to run. */
export const WORKTREE_CASES: Case[] = [
  {
    name: 'a shared worktree has its copies and its setup, and what the agent does there is checked and committed',
    async run(bench) {
      const { cwd, home, runtime, options, subject } = bench;
      const identity = ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com'];
      const git = (...args: string[]): string =>
        execFileSync('git', [...identity, ...args], { cwd, env: { PATH: process.env.PATH, HOME: home } }).toString();
      writeFiles(cwd, {
        '.gitignore': '.env\nnode_modules\n',
        '.env': 'quince\n',
        'work.sh': 'cat .env node_modules/fruit vendor/*/index.js\necho ripe > verdict\n',
      });
      git('add', '.');
      git('commit', '--message=Add the work');
      const setup = ['mkdir node_modules && echo medlar > node_modules/fruit'];
      const worktree = await runtime.createWorktree({ cwd, executor: options.executor, copy: ['.env'], setup });
      bench.defer(() => worktree.remove({ force: true }));
      const session = await bench.start({ workspace: { type: 'worktree', id: worktree.id }, permissions: 'allow-all' });
      bench.defer(() => session.close({ force: true }));

      await callTool(bench, session, bench.profile.tools.command('sh work.sh'));
      assert.match(lastToolResult(bench), subject.livedIn ? /quince.*medlar.*ripe = true/s : /quince.*medlar/s);
      assert.deepEqual(await worktree.exec('cat verdict'), { exitCode: 0, output: 'ripe\n', truncated: false });
      const { commit } = await worktree.commit('Give the verdict');
      assert.equal(git('diff-tree', '-r', '--no-commit-id', '--name-only', commit), 'verdict\n');
      assert.equal(existsSync(join(cwd, 'verdict')), false);
    },
  },
];
