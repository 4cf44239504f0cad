import { basename, dirname, join, relative } from 'node:path';
import type { Executor } from '../../adapters/executors/executor.js';
import { type ErrorCode, ReinsError } from '../../machines/errors.js';
import type { Place, WorktreeInfo } from '../options/stored-options.js';

/** A host that runs in a git hook has these, which name another repository. */
const UNSET = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR'].flatMap((name) => ['-u', name]);

/** An agent may have written the hooks or the monitor that a repository's settings name. */
const GIT = ['git', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', '-c', 'core.quotePath=false'];

/** A worktree that is half made or half removed breaks git's listing of the others, so changes take turns. */
const changesTo = new Map<string, Promise<unknown>>();

/** Makes a worktree and a branch, and gives the folder in it that stands for `cwd`. */
export async function addWorktree(
  machine: Executor,
  cwd: string,
  wanted: { branch?: string; base?: string },
  key: string,
): Promise<Place> {
  const { branch = `reins/${key}`, base: start = 'HEAD' } = wanted;
  const ask = async (fault: string, ...args: string[]): Promise<string> =>
    (await git(machine, cwd, ['rev-parse', '--path-format=absolute', ...args], ['invalid_options', fault])).slice(
      0,
      -1,
    );
  const noRepository = `A worktree needs ${cwd} ("cwd") to be in a git repository`;
  const top = await ask(noRepository, '--show-toplevel');
  const gitDir = await ask(noRepository, '--git-common-dir');
  const base = await ask(`There is no commit "${start}" to start a worktree from`, '--verify', `${start}^{commit}`);
  const path = await machine.files.realPath(join(machine.stateDir, 'worktrees', `${basename(top)}-${key}`));
  await machine.files.makeFolder(dirname(path));
  const add = ['worktree', 'add', '--quiet', '-b', branch, path, base];
  await inTurn(gitDir, () => git(machine, cwd, add, ['invalid_options', 'The worktree could not be made']));
  return { cwd: join(path, relative(top, cwd)), worktree: { path, branch, base, gitDir } };
}

/** All that differs from the base: commits, changes and new files. The worktree's own index stays as it is. */
export async function diffWorktree(machine: Executor, { path, base }: WorktreeInfo): Promise<string> {
  if (!(await machine.files.typeOf(path))) throw new ReinsError('not_found', `The worktree ${path} has been removed.`);
  const index = `GIT_INDEX_FILE=${join(await machine.tempDir(), 'index')}`;
  const step = (...args: string[]): Promise<string> =>
    git(machine, path, args, ['workspace', 'The diff could not be made'], [index]);
  await step('read-tree', 'HEAD');
  // By name, since a repository that the agent has made inside would fail `add --all`, or have git run its settings.
  const untracked = (await step('ls-files', '-z', '--others', '--exclude-standard'))
    .split('\0')
    .filter((name) => /[^/]$/.test(name));
  if (untracked.length > 0) {
    const list = join(await machine.tempDir(), 'paths');
    await machine.files.write(list, untracked.join('\0'));
    await step('--literal-pathspecs', 'add', '--intent-to-add', '--pathspec-file-nul', `--pathspec-from-file=${list}`);
  }
  const plain = ['--no-color', '--no-ext-diff', '--no-textconv', '--src-prefix=a/', '--dst-prefix=b/', '--no-relative'];
  return step('diff', ...plain, '--binary', '--ignore-submodules=dirty', base, '--');
}

/** Removes a worktree and its branch. Unless forced, it refuses while either holds work that is nowhere else. */
export async function removeWorktree(
  machine: Executor,
  { path, branch, base, gitDir }: WorktreeInfo,
  force: boolean,
): Promise<void> {
  const step = (folder: string, ...args: string[]): Promise<string> =>
    git(machine, folder, args, ['workspace', `The worktree ${path} could not be removed`]);
  const exists = (await machine.files.typeOf(path)) !== undefined;
  const hasBranch = (await step(gitDir, 'for-each-ref', '--format=%(refname)', `refs/heads/${branch}`))
    .split('\n')
    .includes(`refs/heads/${branch}`);
  if (!force) {
    const refuse = (what: string): never => {
      throw new ReinsError(
        'unsaved_work',
        `The worktree ${path} has ${what}. Save that work, or pass force to discard it.`,
      );
    };
    const status = exists
      ? await step(path, 'status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty')
      : '';
    if (status !== '') refuse('uncommitted changes');
    // Only the submodule's own git could tell, and it would run what the agent may have put in its settings.
    const modules = exists
      ? [...(await step(path, 'ls-files', '-z', '--stage')).matchAll(/(?:^|\0)160000 [^\t]*\t([^\0]*)/g)]
      : [];
    for (const [, name = ''] of modules) {
      if ((await machine.files.list(join(path, name))).length > 0)
        refuse(`the submodule ${name}, which may hold changes`);
    }
    const tips = [...(exists ? ['HEAD'] : []), ...(hasBranch ? [`refs/heads/${branch}`] : [])];
    const elsewhere = ['--not', base, `--exclude=${branch}`, '--branches', '--remotes', '--tags', '--'];
    if ((await step(exists ? path : gitDir, 'rev-list', '--max-count=1', ...tips, ...elsewhere)) !== '') {
      refuse(`commits that no other branch has, on ${branch}`);
    }
  }
  await inTurn(gitDir, async () => {
    const isListed = (await step(gitDir, 'worktree', 'list', '--porcelain')).includes(`worktree ${path}\n`);
    if (isListed) await step(gitDir, 'worktree', 'remove', '--force', path);
    if (hasBranch) await step(gitDir, 'branch', '--delete', '--force', branch);
  });
}

async function git(
  machine: Executor,
  folder: string,
  args: string[],
  [code, fault]: [ErrorCode, string],
  variables: string[] = [],
): Promise<string> {
  const ran = await machine.run(['env', ...UNSET, ...variables, ...GIT, '-C', folder, ...args]);
  if (ran.code === 127) throw new ReinsError('not_installed', 'A worktree needs git, which was not found on the PATH.');
  if (ran.code !== 0) throw new ReinsError(code, `${fault}. Git says: ${ran.stderr.trim()}`);
  return ran.stdout;
}

function inTurn<Result>(gitDir: string, change: () => Promise<Result>): Promise<Result> {
  const result = (changesTo.get(gitDir) ?? Promise.resolve()).then(change);
  const settled: Promise<unknown> = Promise.allSettled([result]).then(
    () => changesTo.get(gitDir) === settled && changesTo.delete(gitDir),
  );
  changesTo.set(gitDir, settled);
  return result;
}
