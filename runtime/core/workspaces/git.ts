import { basename, dirname, join, relative } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { quote } from '../../../adapters/executors/shell-words.js';
import { inheritedEnv } from '../../../adapters/shared/environment.js';
import { NO_PROMPTS } from '../../../adapters/shared/unattended.js';
import { type ErrorCode, ReinsError } from '../../../machines/contract/index.js';
import { Serializer } from '../async/serializer.js';
import type { Placement, WorktreeInfo } from '../options/stored-options.js';

/** Where git runs. */
export type GitHost = Pick<Executor, 'files' | 'run'>;

/** A host that runs in a git hook has these, which name another repository. */
const OF_A_HOOK = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR'];
const UNSET = OF_A_HOOK.flatMap((name) => ['-u', name]);

/** Prints the path of a worktree's index, which git writes when the checkout is whole. */
export const FIND_INDEX = ['rev-parse', '--path-format=absolute', '--git-path', 'index'];

/** A filter or a partial clone may fetch, and would ask for the password on the host's own terminal. */
const QUIET = Object.entries(NO_PROMPTS).map(([name, value]) => `${name}=${value}`);

const NOT_MADE = 'The worktree could not be made';

/** An agent may have written the hooks or the monitor that a repository's settings name. */
const GIT = ['git', '-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', '-c', 'core.quotePath=false'];

/** A worktree that is half made or half removed breaks git's listing of the others, so changes take turns. */
const changes = new Serializer();

/** Decides on a worktree and a new branch, and gives the folder in it that stands for `cwd`. It makes nothing. */
export async function planWorktree(
  machine: Executor,
  cwd: string,
  wanted: { branch?: string; base?: string },
  key: string,
): Promise<Placement> {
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
  // Undoing the start would delete it.
  if (await branchExists(machine, gitDir, branch))
    throw new ReinsError('invalid_options', `${NOT_MADE}: the branch '${branch}' already exists. Choose another.`);
  return { cwd: join(path, relative(top, cwd)), worktree: { path, branch, base, gitDir } };
}

/**
 * Makes a planned worktree. Its checkout runs filters and may take any time, so it is a process of the launch. Of the
 * variables that the caller has `chosen`, it takes those that say how to get a password.
 */
export async function addWorktree(
  machine: Executor,
  cwd: string,
  worktree: WorktreeInfo,
  chosen: NodeJS.ProcessEnv,
): Promise<void> {
  const { path, branch, base, gitDir } = worktree;
  await machine.files.makeFolder(dirname(path));
  const add = ['worktree', 'add', '--quiet', '--no-checkout', '-b', branch, path, base];
  await changes.inOrder(gitDir, () => git(machine, cwd, add, ['invalid_options', NOT_MADE]));
  const [command = '', ...args] = [...GIT, 'reset', '--hard', '--quiet', '--no-recurse-submodules'];
  const quiet = Object.entries(NO_PROMPTS).map(([name, value]) => [name, chosen[name] ?? value]);
  const env = { ...inheritedEnv(machine.env, OF_A_HOOK), ...Object.fromEntries(quiet) };
  const checkout = await machine.spawn({ command, args, env, onLine() {} }, path);
  const { message } = await checkout.ended;
  await checkout.close();
  if (checkout.exitCode !== 0) throw new ReinsError('workspace', `${NOT_MADE}: ${message}`);
}

/** Removes as much of a planned worktree as was made, unless it has work. */
export async function undoWorktree(machine: GitHost, worktree: WorktreeInfo): Promise<void> {
  const { files } = machine;
  const { path } = worktree;
  if (await files.typeOf(join(path, '.git'))) {
    const index = await git(machine, path, FIND_INDEX, ['workspace', `The worktree ${path} could not be removed`]);
    if (!(await files.typeOf(index.slice(0, -1)))) await files.remove(path);
  }
  await removeWorktree(machine, worktree, false);
}

/** `undoWorktree` as shell commands. */
export function undoWorktreeScript({ path, branch, base, gitDir }: WorktreeInfo): string {
  const gitIn = (folder: string, ...args: string[]): string => quote('env', ...UNSET, ...GIT, '-C', folder, ...args);
  const force = `$([ -e "$(${gitIn(path, ...FIND_INDEX)})" ] || echo --force)`;
  const dropBranch = gitIn(gitDir, 'update-ref', '-d', `refs/heads/${branch}`, base);
  return `{ ${gitIn(gitDir, 'worktree', 'remove', path)} ${force} && ${dropBranch}; } > /dev/null 2>&1`;
}

/** Removes a worktree and its branch. Unless forced, it refuses while either holds work that is nowhere else. */
export async function removeWorktree(
  machine: GitHost,
  { path, branch, base, gitDir }: WorktreeInfo,
  force: boolean,
): Promise<void> {
  const step = (folder: string, ...args: string[]): Promise<string> =>
    git(machine, folder, args, ['workspace', `The worktree ${path} could not be removed`]);
  const exists = (await machine.files.typeOf(path)) !== undefined;
  const hasBranch = await branchExists(machine, gitDir, branch);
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
  await changes.inOrder(gitDir, async () => {
    const isListed = (await step(gitDir, 'worktree', 'list', '--porcelain')).includes(`worktree ${path}\n`);
    if (isListed) await step(gitDir, 'worktree', 'remove', '--force', path);
    if (hasBranch) await step(gitDir, 'branch', '--delete', '--force', branch);
  });
}

async function branchExists(machine: GitHost, gitDir: string, branch: string): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const list = ['for-each-ref', '--format=%(refname)', ref];
  return (await git(machine, gitDir, list, ['workspace', 'The branches could not be listed']))
    .split('\n')
    .includes(ref);
}

/** Runs a short git command, and gives its output. `before` has variables, and then any program to run it through. */
export async function git(
  machine: GitHost,
  folder: string,
  args: string[],
  [code, fault]: [ErrorCode, string],
  before: string[] = [],
): Promise<string> {
  const ran = await machine.run(['env', ...UNSET, ...QUIET, ...before, ...GIT, '-C', folder, ...args]);
  if (ran.code === 127) throw new ReinsError('not_installed', 'A worktree needs git, which was not found on the PATH.');
  if (ran.code !== 0) throw new ReinsError(code, `${fault}. Git says: ${ran.stderr.trim()}`);
  return ran.stdout;
}
