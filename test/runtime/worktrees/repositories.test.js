import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { inRepository } from '../../support/in-repository.js';
import { failure, scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';

const read = (...path) => readFileSync(join(...path), 'utf8');
const LOCAL = ['-c', 'protocol.file.allow=always'];
const IN_LFS = { '.gitattributes': '*.bin filter=lfs -text\n', 'model.bin': 'weights\n' };

function addSubmodule(parent, origin, path) {
  git(parent, ...LOCAL, 'submodule', '--quiet', 'add', origin, path);
  git(parent, ...LOCAL, 'submodule', '--quiet', 'update', '--init', '--recursive');
  commit(parent, {});
}

/** A repository with `vendor/my lib`, which has `deep`. Their origins are gone, so nothing can be fetched. */
async function withSubmodules() {
  const scene = await inRepository();
  const [library, deep] = [scratch(), scratch()];
  commit(deep, { 'deep.txt': 'deep\n' });
  commit(library, { 'lib.txt': 'lib\n' });
  addSubmodule(library, deep, 'deep');
  addSubmodule(scene.cwd, library, 'vendor/my lib');
  for (const origin of [library, deep]) rmSync(origin, { recursive: true });
  return { ...scene, library };
}

test("submodules come from the main checkout's objects, at any depth, and leave its settings alone", async () => {
  const { create, cwd, library, leftovers } = await withSubmodules();
  commit(join(cwd, 'vendor/my lib'), { 'lib.txt': 'later\n' });
  const settings = read(cwd, '.git/config');
  const worktree = await create();
  const inside = join(worktree.path, 'vendor/my lib');
  expect([read(inside, 'lib.txt'), read(inside, 'deep/deep.txt')]).toEqual(['lib\n', 'deep\n']);
  expect([git(worktree.path, 'status', '--short'), await worktree.diff()]).toEqual(['', '']);
  expect(git(worktree.path, 'submodule', 'status', '--recursive')).toMatch(
    /^\w+ vendor\/my lib .*\n \w+ vendor\/my lib\/deep/,
  );
  expect([git(inside, 'remote', 'get-url', 'origin'), read(cwd, '.git/config')]).toEqual([library, settings]);
  await worktree.remove();
  expect([...leftovers(), read(cwd, 'vendor/my lib/lib.txt')]).toEqual([0, '', 'later\n']);
});

test('work in a submodule is neither removed nor left out of a commit in silence', async () => {
  const { create, cwd } = await withSubmodules();
  const worktree = await create();
  const deep = join(worktree.path, 'vendor/my lib/deep');
  writeFileSync(join(deep, 'new'), 'x');
  expect((await failure(worktree.remove())).message).toMatch(
    /uncommitted changes in the submodule vendor\/my lib\/deep/,
  );
  expect((await failure(worktree.commit('Work'))).message).toMatch(/the submodule vendor\/my lib\/deep has changes/);
  commit(deep, {});
  commit(join(deep, '..'), {});
  git(cwd, 'merge', '--quiet', (await worktree.commit('Work')).commit);
  expect((await failure(worktree.remove())).message).toMatch(/commits that only its submodule vendor\/my lib has/);
});

test('a submodule that the main checkout lacks stays empty, and one whose commit it lacks is refused', async () => {
  const { create, cwd, leftovers } = await withSubmodules();
  git(cwd, 'update-index', '--cacheinfo', `160000,${'1'.repeat(40)},vendor/my lib`);
  git(cwd, 'commit', '--quiet', '--message=Bump');
  expect((await failure(create())).message).toMatch(/submodule vendor\/my lib is at the commit 1{40}.*git fetch/);
  expect(leftovers()).toEqual([0, '']);
  git(cwd, 'submodule', '--quiet', 'deinit', '--force', '--all');
  const notes = [];
  const { path } = await create({ onOutput: (text) => notes.push(text) });
  expect([readdirSync(join(path, 'vendor/my lib')), notes.join()]).toEqual([[], expect.stringMatching(/left empty/)]);
});

test('without its objects or its filter, Git LFS is named as the cause', async () => {
  const { create, cwd, leftovers } = await inRepository();
  git(cwd, 'lfs', 'install', '--local');
  commit(cwd, IN_LFS);
  rmSync(join(cwd, '.git/lfs/objects'), { recursive: true });
  expect(await failure(create())).toMatchObject({
    code: 'workspace',
    message: expect.stringMatching(/model\.bin.*lfs/s),
  });
  git(cwd, 'config', '--remove-section', 'filter.lfs');
  vi.stubEnv('GIT_CONFIG_NOSYSTEM', '1');
  vi.stubEnv('GIT_CONFIG_GLOBAL', '/dev/null');
  expect((await failure(create())).message).toMatch(/model\.bin is kept in Git LFS, which is not set up/);
  expect(leftovers()).toEqual([0, '']);
  expect(read((await create({ env: { GIT_LFS_SKIP_SMUDGE: '1' } })).path, 'model.bin')).toMatch(/^version /);
});

test('with git-crypt, a new worktree has no diff, its removal keeps the key, and a locked repository is refused', async () => {
  const { create, cwd } = await inRepository();
  git(cwd, 'crypt', 'init');
  commit(cwd, { '.gitattributes': 'secret filter=git-crypt diff=git-crypt\n', secret: 'plain\n' });
  const worktree = await create();
  expect(await worktree.diff()).toBe('');
  await worktree.remove({ force: true });
  expect(existsSync(join(cwd, '.git/git-crypt/keys/default'))).toBe(true);
  git(cwd, 'crypt', 'lock');
  expect((await failure(create())).message).toMatch(/secret is encrypted with git-crypt, and the repository is locked/);
});
