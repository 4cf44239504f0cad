import { basename, join, relative } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { NewWorktree } from '../options/workspace-options.js';
import { git } from '../workspaces/git.js';
import { tipOf } from './branches.js';
import { NOT_MADE } from './check-out.js';
import { INCLUDE_FILE } from './copy-ignored.js';
import type { Site } from './site.js';

/** How the folder of each worktree ends: in its key, which is six random bytes. */
const KEY = /-[0-9a-f]{12}(?=\/|$)/g;

/** The worktrees that a folder lies in. They are known by their names, since another store may have made them. */
export async function worktreesAround({ files }: Executor, cwd: string): Promise<string[]> {
  const real = await files.realPath(cwd);
  const paths = [...real.matchAll(KEY)].map(({ index, 0: key }) => real.slice(0, index + key.length));
  const types = await Promise.all(paths.map((path) => files.typeOf(join(path, '.git'))));
  return paths.filter((_, index) => types[index] === 'file');
}

/** Decides on a worktree and its branch, and gives the folder in it that stands for `cwd`. It makes nothing. */
export async function planWorktree(
  machine: Executor,
  cwd: string,
  wanted: NewWorktree,
  key: string,
): Promise<Site['place']> {
  const { branch = `reins/${key}`, base: start = 'HEAD', copy = [], setup = [] } = wanted;
  const ask = async (fault: string, ...args: string[]): Promise<string> =>
    (await git(machine, cwd, args, ['invalid_options', fault])).slice(0, -1);
  const find = (fault: string, ...args: string[]): Promise<string> =>
    ask(fault, 'rev-parse', '--path-format=absolute', ...args);
  const noRepository = `A worktree needs ${cwd} ("cwd") to be in a git repository`;
  const top = await find(noRepository, '--show-toplevel');
  const gitDir = await find(noRepository, '--git-common-dir');
  // Git takes a name such as `@{-1}` for that of another branch.
  if (wanted.branch && (await ask(NOT_MADE, 'check-ref-format', '--branch', branch)) !== branch)
    throw new ReinsError('invalid_options', `${NOT_MADE}: '${branch}' is not the name of a branch.`);
  const tip = wanted.branch && (await tipOf(machine, gitDir, branch));
  if (tip && wanted.base !== undefined) {
    const message = `${NOT_MADE}: the branch '${branch}' already exists. Leave out "base" to work on it, or choose another.`;
    throw new ReinsError('invalid_options', message);
  }
  const base =
    tip || (await find(`There is no commit "${start}" to start a worktree from`, '--verify', `${start}^{commit}`));
  const path = await machine.files.realPath(join(machine.stateDir, 'worktrees', `${basename(top)}-${key}`));
  const isFurnished =
    copy.length + setup.length > 0 ||
    (await machine.files.typeOf(join(top, INCLUDE_FILE))) === 'file' ||
    (await ask(NOT_MADE, 'ls-tree', '--full-tree', base, '.gitmodules')) !== '';
  const worktree = { path, branch, base, gitDir, mark: `reins: made for the worktree ${key}` };
  return {
    cwd: join(path, relative(top, cwd)),
    worktree: { ...worktree, ...(tip && { isTaken: true }), ...(isFurnished && { isFurnished }) },
  };
}
