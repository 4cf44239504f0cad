import { dirname, join, resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { ownTypeOf } from '../../../adapters/executors/git-paths.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { GIT, type GitHost, git, gitPath, tryGit } from '../workspaces/git.js';
import { checkOut, lendKeys, NOT_MADE } from './check-out.js';
import { runStep, type Shell } from './run-command.js';

/** A submodule of a worktree that has files. */
export interface Submodule {
  /** From the top of the worktree. */
  name: string;
  /** Runs git in it. Absent if its git folder lies where an agent in the sandbox may have written its settings. */
  git?(...args: string[]): Promise<string>;
}

/** In a submodule, the commit that it was checked out at. */
export const CHECKED_OUT = 'refs/reins/base';

/**
 * Checks out the submodules of the checkout in `shell`, at any depth, from those of the one at `source`. Nothing is
 * fetched, and no address in `.gitmodules` is used.
 */
export async function checkOutSubmodules(
  machine: Executor,
  source: string,
  shell: Shell,
  note: (text: string) => void,
): Promise<void> {
  const { files } = machine;
  const { cwd } = shell;
  if (!(await files.typeOf(join(cwd, '.gitmodules')))) return;
  const own = await gitPath(machine, cwd, 'modules', NOT_MADE);
  await files.makeFolder(own);
  for (const [index, { name, commit }] of (await gitlinks((...args) => ask(machine, cwd, args))).entries()) {
    const [from, to] = [join(source, name), join(cwd, name)];
    if (!(await ownTypeOf(files, join(from, '.git')))) {
      note(`The submodule ${name} is left empty, since it is not checked out in ${source}.\n`);
      continue;
    }
    if (
      (await tryGit(machine, from, ['cat-file', '-e', `${commit}^{commit}`], ['GIT_ALLOW_PROTOCOL='])) === undefined
    ) {
      const message = `${NOT_MADE}: its submodule ${name} is at the commit ${commit}, which ${from} does not have. Run \`git fetch\` there.`;
      throw new ReinsError('workspace', message);
    }
    const offline = { ...shell, env: { ...shell.env, GIT_ALLOW_PROTOCOL: 'file' } };
    const gitDir = join(own, (await moduleName(machine, cwd, name)) ?? String(index));
    await files.makeFolder(dirname(gitDir));
    const clone = [
      'clone',
      '--quiet',
      '--no-checkout',
      '--origin=origin',
      `--separate-git-dir=${gitDir}`,
      '--',
      from,
      to,
    ];
    await runStep(offline, [...GIT, ...clone], `${NOT_MADE}: its submodule ${name} could not be cloned`);
    await ask(machine, to, ['update-ref', '--no-deref', 'HEAD', commit]);
    await ask(machine, to, ['update-ref', CHECKED_OUT, commit]);
    await lendSettings(machine, from, to);
    await checkOut(machine, { ...shell, cwd: to });
    await checkOutSubmodules(machine, from, { ...shell, cwd: to }, note);
  }
}

/** The submodules of a worktree that have files, at any depth. */
export async function submodulesOf(machine: GitHost, path: string, fault: string): Promise<Submodule[]> {
  const { files } = machine;
  const trusted = await files.realPath(await gitPath(machine, path, 'modules', fault));
  const within = async (parent: string, run: NonNullable<Submodule['git']>): Promise<Submodule[]> => {
    const found: Submodule[] = [];
    for (const link of await gitlinks(run)) {
      const name = join(parent, link.name);
      const folder = join(path, name);
      if ((await files.list(folder)).length === 0) continue;
      const [, target] =
        /^gitdir: (.*)\n?$/s.exec((await files.read(join(folder, '.git'), 8_192))?.trimEnd() ?? '') ?? [];
      const gitDir = target && (await files.realPath(resolve(folder, target)));
      const inside = (...args: string[]): Promise<string> =>
        git(machine, folder, [`--git-dir=${gitDir}`, '--work-tree=.', ...args], ['workspace', fault]);
      if (gitDir && isWithin(trusted, gitDir)) found.push({ name, git: inside }, ...(await within(name, inside)));
      else found.push({ name });
    }
    return found;
  };
  return within('', (...args) => git(machine, path, args, ['workspace', fault]));
}

async function gitlinks(run: NonNullable<Submodule['git']>): Promise<{ name: string; commit: string }[]> {
  const entries = (await run('ls-files', '-z', '--stage')).matchAll(/(?:^|\0)160000 (\w+) \d\t([^\0]*)/g);
  return [...entries].map(([, commit = '', name = '']) => ({ name, commit }));
}

/** The name under which git looks for a submodule's git folder, unless that would lead elsewhere. */
async function moduleName(machine: Executor, cwd: string, path: string): Promise<string | undefined> {
  const paths = await tryGit(machine, cwd, ['config', '-z', '--file=.gitmodules', '--get-regexp', '\\.path$']);
  const entries = [...(paths ?? '').matchAll(/submodule\.([^\n]*)\.path\n([^\0]*)\0/g)];
  const [, name] = entries.find(([, , value]) => value === path) ?? [];
  return name === path || /^\w[\w-]*$/.test(name ?? '') ? name : undefined;
}

/** Gives a clone its original's addresses, filters, LFS objects and git-crypt keys. */
async function lendSettings(machine: Executor, from: string, to: string): Promise<void> {
  const wanted = ['config', '-z', '--local', '--get-regexp', '^(filter\\.|(remote\\.origin|submodule\\..*)\\.url$)'];
  for (const [, name = '', value = ''] of ((await tryGit(machine, from, wanted)) ?? '').matchAll(
    /([^\n]*)\n([^\0]*)\0/g,
  ))
    await ask(machine, to, ['config', name, value]);
  const objects = await gitPath(machine, from, 'lfs', NOT_MADE);
  if (await machine.files.typeOf(objects)) await ask(machine, to, ['config', 'lfs.storage', objects]);
  await lendKeys(machine, from, to);
}

function ask(machine: GitHost, folder: string, args: string[]): Promise<string> {
  return git(machine, folder, args, ['workspace', NOT_MADE]);
}
