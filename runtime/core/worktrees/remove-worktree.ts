import { join } from 'node:path';
import { quote } from '../../../adapters/executors/shell-words.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { FIND_PATH, GIT, type GitHost, git, gitPath, UNSET } from '../workspaces/git.js';
import { changeRepository, isOwnBranch, reflogOf } from './branches.js';
import { CHECKED_OUT, submodulesOf } from './submodules.js';

/** Lists what is not committed. Git would look into a submodule with settings that an agent may have written. */
export const STATUS = ['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty'];

const faultOf = (path: string): string => `The worktree ${path} could not be removed`;

/** Removes as much of a planned worktree as was made. A bare checkout is spared if someone has worked in it since. */
export async function undoWorktree(machine: GitHost, worktree: WorktreeInfo): Promise<void> {
  const { files } = machine;
  const { path, isFurnished = false } = worktree;
  // Git writes the index when the checkout is whole.
  if (await files.typeOf(join(path, '.git'))) {
    if (!(await files.typeOf(await gitPath(machine, path, 'index', faultOf(path))))) await files.remove(path);
  }
  await removeWorktree(machine, worktree, isFurnished);
}

/** `undoWorktree` as shell commands. */
export function undoWorktreeScript({ path, branch, base, gitDir, mark = '', isFurnished }: WorktreeInfo): string {
  const gitIn = (folder: string, ...args: string[]): string => quote('env', ...UNSET, ...GIT, '-C', folder, ...args);
  const force = isFurnished ? '--force' : `$([ -e "$(${gitIn(path, ...FIND_PATH, 'index')})" ] || echo --force)`;
  const dropBranch = [
    `[ ! -e ${quote(path)} ]`,
    `${gitIn(gitDir, ...reflogOf(branch))} | ${quote('grep', '-qxF', mark)}`,
    gitIn(gitDir, 'update-ref', '-d', `refs/heads/${branch}`, base),
  ];
  return `{ ${gitIn(gitDir, 'worktree', 'remove', path)} ${force}; ${dropBranch.join(' && ')}; } > /dev/null 2>&1`;
}

/** Removes a worktree, and its branch if that was made for it. Unless forced, it refuses while that would lose work. */
export async function removeWorktree(machine: GitHost, worktree: WorktreeInfo, force: boolean): Promise<void> {
  const { path, branch, gitDir } = worktree;
  const step = (...args: string[]): Promise<string> => git(machine, gitDir, args, ['workspace', faultOf(path)]);
  if (!(await machine.files.typeOf(gitDir))) {
    if (force || !(await machine.files.typeOf(path))) return machine.files.remove(path);
    const message = `The worktree ${path} may have work, and its repository ${gitDir} is gone. Save that work, or pass force to discard it.`;
    throw new ReinsError('unsaved_work', message);
  }
  const ownsBranch = await isOwnBranch(machine, worktree);
  const work = force ? undefined : await unsavedWork(machine, worktree, ownsBranch);
  if (work)
    throw new ReinsError(
      'unsaved_work',
      `The worktree ${path} has ${work}. Save that work, or pass force to discard it.`,
    );
  const listing = await changeRepository(gitDir, () => step('worktree', 'list', '--porcelain'));
  const [, entry] = listing.split(`worktree ${path}\n`).map((rest) => rest.split('\n\n')[0]);
  if (entry !== undefined) {
    // A `node_modules` may take a minute to delete, which the repository's other worktrees are not to wait for.
    const names = /^locked/m.test(entry) ? [] : await machine.files.list(path);
    for (const name of names.filter((each) => each !== '.git')) await machine.files.remove(join(path, name));
    await changeRepository(gitDir, () => step('worktree', 'remove', '--force', path));
  }
  if (ownsBranch) await changeRepository(gitDir, () => step('branch', '--delete', '--force', branch));
}

async function unsavedWork(machine: GitHost, worktree: WorktreeInfo, ownsBranch: boolean): Promise<string | undefined> {
  const { path, branch, base, gitDir } = worktree;
  const exists = (await machine.files.typeOf(path)) !== undefined;
  const step = (...args: string[]): Promise<string> =>
    git(machine, exists ? path : gitDir, args, ['workspace', faultOf(path)]);
  if (exists && (await step(...STATUS)) !== '') return 'uncommitted changes';
  for (const { name, git: inside } of exists ? await submodulesOf(machine, path, faultOf(path)) : []) {
    if (!inside) return `the submodule ${name}, which may hold changes`;
    if ((await inside(...STATUS)) !== '') return `uncommitted changes in the submodule ${name}`;
    const own = ['rev-list', '--max-count=1', '--all', '--not', '--remotes', '--tags', `--glob=${CHECKED_OUT}*`, '--'];
    if ((await inside(...own)) !== '') return `commits that only its submodule ${name} has`;
  }
  const tips = [...(exists ? ['HEAD'] : []), ...(ownsBranch ? [`refs/heads/${branch}`] : [])];
  const elsewhere = [
    '--not',
    base,
    ...(ownsBranch ? [`--exclude=${branch}`] : []),
    '--branches',
    '--remotes',
    '--tags',
  ];
  const isAhead = (await step('rev-list', '--max-count=1', ...tips, ...elsewhere, '--')) !== '';
  return isAhead ? `commits that no other branch has, on ${branch}` : undefined;
}
