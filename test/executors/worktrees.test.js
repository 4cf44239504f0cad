import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { failure, scratch } from '../support/puppet.js';
import { commit, git } from '../support/repository.js';
import { startSshd } from './sshd.js';
import { eventually, litter, shells } from './support.js';

const sshd = await startSshd();

/** Makes a repository at `$1`, with a `.env` and a submodule. */
const REPOSITORY = `git() { command git -c user.name=T -c user.email=t@example.test "$@"; }
git init -q "$1/lib"; cd "$1/lib"; echo lib > a; git add a; git commit -qm x
cd ..; git init -q; git submodule -q add ./lib lib; echo .env > .gitignore; echo A=1 > .env; git add .; git commit -qm x`;

test.each([
  ['the sandbox', { type: 'sandbox' }],
  ['ssh', sshd.executor],
  ['a prefix', sshd.prefixed],
])(
  'with %s, a worktree is set up, shared, checked and committed there, and rolled back there',
  async (name, executor) => {
    const cwd = join(executor.type === 'sandbox' ? scratch() : sshd.far, `it's "${name}" $HOME`);
    sshd.sh(REPOSITORY, cwd);
    const { runtime, start } = await shells({});
    const options = { cwd, executor, copy: ['.env'] };
    expect(
      (await failure(runtime.createWorktree({ ...options, setup: ['touch new; echo Broken >&2; false'] }))).message,
    ).toMatch(/\nBroken$/);
    const worktree = await runtime.createWorktree({ ...options, setup: ['cat .env lib/a > made'], env: { B: 'two' } });
    const session = await start({ workspace: { type: 'worktree', id: worktree.id } });
    expect(await session.sh('cat made; git -C lib status --short; echo work > work')).toBe('ok:A=1\nlib');
    await session.close();

    const { command, count } = litter();
    const result = await worktree.exec(`${command} cat work; echo; printf $B; exit 255`);
    expect(result).toEqual({ exitCode: 255, output: 'work\n\ntwo', truncated: false });
    await eventually(count).toBe(0);
    const { commit: made } = await worktree.commit('Work');
    expect(sshd.sh('git -C "$1" show --name-only --format= "$2"', cwd, made).trim()).toBe('made\nwork');
    await worktree.remove({ force: true });
    expect(sshd.sh('git -C "$1" branch --list "reins/*"', cwd)).toBe('');
  },
);

test("in the sandbox, setup and exec reach no file or key of the host's, also by the id of a session that joined", async () => {
  const [cwd, outside] = [scratch(), scratch()];
  commit(cwd, { a: 'x' });
  writeFileSync(join(outside, 'private'), 'made-up');
  vi.stubEnv('HOST_TOKEN', 'made-up-secret');
  const { runtime, start } = await shells({ cwd, executor: { type: 'sandbox' } });
  const pry = `{ cat '${outside}/private'; touch '${cwd}/escaped'; git branch new; } 2> /dev/null; printf "$HOST_TOKEN"`;
  const own = await start({
    workspace: { type: 'worktree', setup: [`(${pry}; cat ~/.npmrc) > seen; echo cached > ~/cache`] },
    seed: { '.npmrc': 'seeded\n' },
  });
  expect(await own.sh('cat seen ~/cache')).toBe('ok:seeded\ncached');
  const joined = await start({ workspace: { type: 'worktree', id: (await runtime.createWorktree({ cwd })).id } });
  for (const { id } of [own, joined]) expect((await (await runtime.worktree(id)).exec(pry)).output).toBe('');
  expect([existsSync(join(cwd, 'escaped')), git(cwd, 'branch', '--list', 'new')]).toEqual([false, '']);
});

test('in the sandbox, git reads files that are in Git LFS, also in a submodule, or encrypted', async () => {
  const cwd = scratch();
  commit(cwd, { a: 'x' });
  const library = join(cwd, 'vendor/lib');
  commit(library, { a: 'x' });
  for (const folder of [cwd, library]) git(folder, 'lfs', 'install', '--local');
  commit(library, { '.gitattributes': 'big filter=lfs\n', big: 'one\n' });
  git(cwd, 'submodule', '--quiet', 'add', './vendor/lib', 'vendor/lib');
  git(cwd, 'submodule', '--quiet', 'absorbgitdirs');
  git(cwd, 'crypt', 'init');
  commit(cwd, { '.gitattributes': 'big filter=lfs\nsecret filter=git-crypt\n', big: 'one\n', secret: 'two\n' });
  const { runtime } = await shells({});
  const worktree = await runtime.createWorktree({ cwd, executor: { type: 'sandbox' } });
  expect(
    (await worktree.exec('cat big secret; touch secret; echo eno | tee big > vendor/lib/big; git status --short'))
      .output,
  ).toBe('one\ntwo\n M big\n m vendor/lib\n');
});
