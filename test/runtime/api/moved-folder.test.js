import { cpSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';
import { scripted } from '../../support/scripted.js';

/** A closed session in the repository `before`, which a test may move to `after`. */
async function closedSession(options = () => ({})) {
  const root = scratch();
  const [before, after] = [join(root, 'before'), join(root, 'after [2]')];
  commit(before, { 'a.txt': 'one\n' });
  const storage = { store: join(root, 'agents.db'), stateDir: join(root, 'state') };
  const scene = await scripted(() => 'Done.', { cwd: before, ...storage });
  const session = await scene.start(options(before));
  await (await session.send('Hello')).outcome();
  await session.close();
  return { ...scene, root, before, after, id: session.id, last: () => scene.launches.at(-1).settings };
}

test.each([
  ['plain', {}],
  ['seeded', { seed: { 'note.txt': 'Hello' } }],
])('a %s session keeps its new cwd, and one that is refused changes nothing', async (_, options) => {
  const { runtime, before, after, id, last } = await closedSession(() => options);
  const { home } = last();
  renameSync(before, after);
  await expect(runtime.openSession(id, { cwd: `${after}3` })).rejects.toMatchObject({ code: 'invalid_options' });
  expect(await runtime.listSessions({ cwd: before })).toHaveLength(1);
  const session = await runtime.openSession(id, { cwd: after });
  expect([session.cwd, (await session.fork()).cwd]).toEqual([after, after]);
  await session.close();
  await runtime.openSession(id);
  expect([last().cwd, last().home]).toEqual([after, home]);
  expect(await runtime.listSessions({ cwd: after })).toHaveLength(2);
});

test('paths into the folder move with it, and so do the restrictions that name it', async () => {
  const { runtime, before, after, id, last } = await closedSession((cwd) => ({
    executable: join(cwd, 'bin/agent'),
    rules: { deny: [{ read: join(cwd, 'keys/**') }, { read: `${cwd}-other` }] },
  }));
  renameSync(before, after);
  symlinkSync(after, before);
  await runtime.openSession(id, { cwd: after });
  expect(last().executable).toBe(join(after, 'bin/agent'));
  expect(last().deniedPaths.map(({ base }) => base)).toEqual(
    expect.arrayContaining([join(after, 'keys'), `${before}-other`]),
  );
  expect(last().rules.map(({ pattern }) => pattern)).toEqual([join(before, 'keys/**'), `${before}-other`, './keys/**']);
});

test('a worktree follows its repository, and not a copy of it or another one', async () => {
  const { runtime, root, before, after, id } = await closedSession(() => ({ workspace: { type: 'worktree' } }));
  const { path } = await runtime.worktree(id);
  writeFileSync(join(path, 'new.txt'), 'Kept\n');
  const refusal = { code: 'invalid_options', message: expect.stringContaining('not in the repository') };
  cpSync(before, join(root, 'copy'), { recursive: true });
  await expect(runtime.openSession(id, { cwd: join(root, 'copy') })).rejects.toMatchObject(refusal);
  renameSync(before, after);
  commit(join(root, 'other'), { 'a.txt': 'one\n' });
  mkdirSync(join(root, 'plain'));
  for (const name of ['other', 'plain'])
    await expect(runtime.openSession(id, { cwd: join(root, name) })).rejects.toMatchObject(refusal);

  const session = await runtime.openSession(id, { cwd: after });
  await session.close();
  expect(await runtime.listSessions()).toMatchObject([{ cwd: path, sourceCwd: after }]);
  const worktree = await runtime.worktree(id);
  expect(await worktree.diff()).toContain('+Kept');
  await worktree.remove({ force: true });
  expect(git(after, 'branch', '--list', 'reins/*')).toBe('');
});
