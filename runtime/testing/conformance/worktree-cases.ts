import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Session, Worktree, WorktreeOptions } from '../../index.js';
import { writeFiles } from '../write-files.js';
import type { Bench } from './bench.js';
import { type Case, callTool, inWorkspace, lastToolResult } from './steps.js';

/** The submodule has no origin, so nothing can be fetched. */
const WITH_FILTERS = `git init seeds
(cd seeds; git lfs install --local; git lfs track '*.bin'; echo sloe > seed.bin; git add .; git commit -m Sow)
git submodule add ./seeds seeds
git submodule absorbgitdirs
git lfs install --local
git crypt init
git add .
git commit -m 'Add the work'`;

/** An agent in a worktree that is ready to run. */
export const WORKTREE_CASES: Case[] = [
  {
    name: 'a shared worktree, one of twenty made at once, has its branch, copies and setup, and what the agent does there is checked and committed once',
    async run(bench) {
      const { cwd, runtime, options, subject } = bench;
      writeFiles(cwd, {
        '.gitignore': '.env*\nnode_modules\n',
        '.worktreeinclude': '.env.local\n',
        '.env': 'quince\n',
        '.env.local': 'sloe\n',
        'work.sh': 'cat .env .env.local node_modules/fruit vendor/*/index.js\necho ripe > verdict\n',
      });
      inWorkspace(bench, 'git add .; git commit -m "Add the work"; git branch review');

      const place = { cwd, executor: options.executor };
      const setup = ['mkdir node_modules && echo medlar > node_modules/fruit'];
      const wanted = { ...place, id: 'review', branch: 'review', copy: ['.env'], setup };
      const [worktree] = await Promise.all([
        create(bench, wanted),
        ...Array.from({ length: 19 }, () => create(bench, place)),
      ]);
      assert.equal((await runtime.createWorktree(wanted)).path, worktree.path);
      assert.equal(inWorkspace(bench, 'git worktree list').trim().split('\n').length, 1 + 20);

      assert.match(
        await work(bench, worktree),
        subject.livedIn ? /quince.*sloe.*medlar.*ripe = true/s : /quince.*sloe.*medlar/s,
      );
      assert.deepEqual(await worktree.exec('cat verdict'), { exitCode: 0, output: 'ripe\n', truncated: false });
      const made = await worktree.commit('Give the verdict', { id: 'once' });
      assert.deepEqual(await worktree.commit('Give the verdict', { id: 'once' }), made);
      await worktree.remove();
      assert.equal(inWorkspace(bench, 'git log --format=%s --name-only ..review'), 'Give the verdict\n\nverdict\n');
      assert.equal(existsSync(join(cwd, 'verdict')), false);
    },
  },
  {
    name: "a session's setup has its output as events, one that fails or is late leaves no worktree, and a second session sees the first one's work",
    async run(bench) {
      const { cwd, runtime, profile } = bench;
      writeFiles(cwd, { 'work.sh': 'cat verdict\n' });
      inWorkspace(bench, 'git add .; git commit -m "Add the work"');
      const start = (command: string, timeouts = {}): Promise<Session> =>
        bench.start({ workspace: { type: 'worktree', setup: [command] }, permissions: 'allow-all', timeouts });
      await assert.rejects(start('echo Blighted; false'), { code: 'setup_failed', message: /\nBlighted/ });
      await assert.rejects(start('sleep 600', { setup: 100 }), { message: /timeouts\.setup/ });
      assert.equal(inWorkspace(bench, 'git worktree list').trim().split('\n').length, 1);

      let output = '';
      const watching = runtime.observe().subscribe(({ type, data }) => {
        if (type === 'setup.output') output += data.text;
      });
      const coder = await start('echo Sown | tr S s').finally(() => watching.unsubscribe());
      const worktree = await runtime.worktree(coder.id);
      bench.defer(() => coder.close({ force: true }).then(() => worktree.remove({ force: true })));
      assert.match(output, /^sown$/m);
      await callTool(bench, coder, profile.tools.command('echo ripe > verdict'));
      assert.match(await work(bench, worktree), /ripe/);
    },
  },
  {
    name: 'in a worktree the agent reads a submodule with no origin, and files in Git LFS and git-crypt, whose edits are committed as a pointer and encrypted',
    programs: ['git-lfs', 'git-crypt'],
    async run(bench) {
      const { cwd, options } = bench;
      writeFiles(cwd, {
        '.gitattributes': '*.bin filter=lfs -text\nsecret filter=git-crypt diff=git-crypt\n',
        'model.bin': 'quince\n',
        secret: 'medlar\n',
        'work.sh': 'cat model.bin secret seeds/seed.bin\necho ripe | tee model.bin > secret\ngit status --porcelain\n',
      });
      inWorkspace(bench, WITH_FILTERS);
      const worktree = await create(bench, { cwd, executor: options.executor });
      assert.match(await work(bench, worktree), /quince.*medlar.*sloe.*M model\.bin.*M secret/s);

      const { commit } = await worktree.commit('Ripen');
      assert.equal(inWorkspace(bench, `git diff-tree -r --no-commit-id --name-only ${commit}`), 'model.bin\nsecret\n');
      assert.match(inWorkspace(bench, `git cat-file blob ${commit}:model.bin`), /^version .*git-lfs/);
      assert.match(inWorkspace(bench, `git cat-file blob ${commit}:secret`), /^.GITCRYPT/);
    },
  },
];

/** Makes a worktree that goes when the case ends. */
async function create({ runtime, defer }: Bench, options: WorktreeOptions): Promise<Worktree> {
  const worktree = await runtime.createWorktree(options);
  defer(() => existsSync(worktree.path) && worktree.remove({ force: true }));
  return worktree;
}

/** Has an agent run `work.sh` in a worktree, and gives what its model was shown. */
async function work(bench: Bench, { id }: Worktree): Promise<string> {
  const session = await bench.start({ workspace: { type: 'worktree', id }, permissions: 'allow-all' });
  try {
    await callTool(bench, session, bench.profile.tools.command('sh work.sh'));
    return lastToolResult(bench);
  } finally {
    await session.close({ force: true });
  }
}
