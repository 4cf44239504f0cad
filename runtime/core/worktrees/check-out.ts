import { dirname } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { GIT, git, gitPath, tryGit } from '../workspaces/git.js';
import { changeRepository } from './branches.js';
import { runStep, type Shell } from './run-command.js';

/** How the error of a worktree's making begins. */
export const NOT_MADE = 'The worktree could not be made';

/** Makes a planned worktree with no files, and its branch unless that is taken over. */
export async function addWorktree(machine: Executor, source: string, worktree: WorktreeInfo): Promise<void> {
  const { path, branch, base, gitDir, mark = '', isTaken } = worktree;
  const change = (...args: string[]): Promise<string> =>
    changeRepository(gitDir, () => git(machine, source, args, ['invalid_options', NOT_MADE]));
  await machine.files.makeFolder(dirname(path));
  if (!isTaken) await change('update-ref', '--create-reflog', '-m', mark, `refs/heads/${branch}`, base, '');
  await change('worktree', 'add', '--quiet', '--no-checkout', path, branch);
  await lendKeys(machine, source, path);
}

/** Writes the files of a worktree or a submodule. That runs filters, and may take any time. */
export async function checkOut(machine: Executor, shell: Shell): Promise<void> {
  await runStep(shell, [...GIT, 'reset', '--hard', '--quiet', '--no-recurse-submodules'], NOT_MADE);
  await requireFilters(machine, shell);
}

/** git-crypt looks for its keys in the git folder of each checkout. */
export async function lendKeys(machine: Executor, source: string, checkout: string): Promise<void> {
  const keys = await gitPath(machine, source, 'git-crypt', NOT_MADE);
  if ((await machine.files.typeOf(keys)) !== 'folder') return;
  await machine.files.link(await machine.files.realPath(keys), await gitPath(machine, checkout, 'git-crypt', NOT_MADE));
}

/** Git passes over a filter that has no settings. The files would be pointers or ciphertext, and a commit would store them bare. */
async function requireFilters(machine: Executor, { cwd, env }: Shell): Promise<void> {
  const ask = async (...args: string[]): Promise<string> => (await tryGit(machine, cwd, args)) ?? '';
  const search = [
    'grep',
    '--no-color',
    '--no-recurse-submodules',
    '-h',
    '-F',
    'filter=',
    '--',
    ':(glob)**/.gitattributes',
  ];
  for (const name of new Set((await ask(...search)).match(/(?<=\sfilter=)(lfs|git-crypt[\w-]*)(?=\s)/g))) {
    if (name === 'lfs' && env.GIT_LFS_SKIP_SMUDGE) continue;
    if (await ask('config', '--get-regexp', `^filter\\.${name}\\.(smudge|process)$`)) continue;
    const [file] = (await ask('ls-files', '-z', '--', `:(attr:filter=${name})`)).split('\0');
    if (!file) continue;
    const cause =
      name === 'lfs'
        ? 'is kept in Git LFS, which is not set up. Run `git lfs install`, or set GIT_LFS_SKIP_SMUDGE=1 to work with pointers'
        : `is encrypted with git-crypt, and the repository is locked. Run \`git-crypt unlock\`, or \`git config filter.${name}.smudge cat\` to work without the key`;
    throw new ReinsError('workspace', `${NOT_MADE}: ${file} ${cause}.`);
  }
}
