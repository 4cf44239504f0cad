import { join } from 'node:path';
import { newStore, scratch } from './puppet.js';
import { commit, git } from './repository.js';
import { scripted } from './scripted.js';

/** A scripted agent in a repository that ignores `built`. `leftovers` counts its worktrees, and lists Reins' branches. */
export async function inRepository(options, script = () => 'Done.') {
  const folder = scratch();
  const cwd = join(folder, `it's a "repo" $HOME`);
  const base = commit(cwd, { 'a.txt': 'one\n', 'src/b.txt': 'two\n', '.gitignore': 'built\n' });
  const storage = { store: newStore(), stateDir: join(folder, 'state') };
  const scene = await scripted(script, { cwd, ...storage, ...options });
  const closed = async () => {
    const session = await scene.start({ workspace: { type: 'worktree' } });
    await session.close();
    return { id: session.id, worktree: await scene.runtime.worktree(session.id) };
  };
  const leftovers = () => [
    git(cwd, 'worktree', 'list').split('\n').length - 1,
    git(cwd, 'branch', '--list', 'reins/*'),
  ];
  const create = (more) => scene.runtime.createWorktree({ cwd, ...more });
  return { ...scene, create, folder, storage, base, closed, leftovers };
}
