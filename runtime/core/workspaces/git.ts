import type { Executor, Ran } from '../../../adapters/executors/executor.js';
import { NO_PROMPTS } from '../../../adapters/shared/unattended.js';
import { type ErrorCode, ReinsError } from '../../../machines/contract/index.js';

/** Where git runs. */
export type GitHost = Pick<Executor, 'files' | 'run'>;

/** A host that runs in a git hook has these, which name another repository. */
export const OF_A_HOOK = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE', 'GIT_COMMON_DIR'];

/** The arguments of `env` that unset them. */
export const UNSET = OF_A_HOOK.flatMap((name) => ['-u', name]);

/** Prints where a checkout's git folder has the name that follows. */
export const FIND_PATH = ['rev-parse', '--path-format=absolute', '--git-path'];

/** A filter or a partial clone may fetch, and would ask for the password on the host's own terminal. */
const QUIET = Object.entries(NO_PROMPTS).map(([name, value]) => `${name}=${value}`);

/** An agent may have written the hooks or the monitor that a repository's settings name. */
export const GIT = [
  'git',
  '-c',
  'core.hooksPath=/dev/null',
  '-c',
  'core.fsmonitor=false',
  '-c',
  'core.quotePath=false',
];

/** Runs a short git command, and gives its output. `before` has variables, and then any program to run it through. */
export async function git(
  machine: GitHost,
  folder: string,
  args: string[],
  [code, fault]: [ErrorCode, string],
  before: string[] = [],
): Promise<string> {
  const ran = await runGit(machine, folder, args, before);
  if (ran.code !== 0) throw new ReinsError(code, `${fault}. Git says: ${ran.stderr.trim()}`);
  return ran.stdout;
}

/** As `git`, for a command whose failure is an answer. It then gives nothing. */
export async function tryGit(
  machine: GitHost,
  folder: string,
  args: string[],
  before: string[] = [],
): Promise<string | undefined> {
  const { code, stdout } = await runGit(machine, folder, args, before);
  return code === 0 ? stdout : undefined;
}

/** Where the git folder of a checkout has a name, such as `index`. */
export async function gitPath(machine: GitHost, checkout: string, name: string, fault: string): Promise<string> {
  return (await git(machine, checkout, [...FIND_PATH, name], ['workspace', fault])).slice(0, -1);
}

async function runGit(machine: GitHost, folder: string, args: string[], before: string[]): Promise<Ran> {
  const ran = await machine.run(['env', ...UNSET, ...QUIET, ...before, ...GIT, '-C', folder, ...args]);
  if (ran.code === 127) throw new ReinsError('not_installed', 'A worktree needs git, which was not found on the PATH.');
  return ran;
}
