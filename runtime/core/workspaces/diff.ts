import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { partsOf, withoutDeniedChanges } from '../rules/denied-changes.js';
import { hiddenIn } from '../worktrees/hidden-files.js';
import { requireWorktree, type Site } from '../worktrees/site.js';
import { git, gitPath } from './git.js';

type Step = (args: string[], before?: string[]) => Promise<string>;

const FAULT = 'The diff could not be made';
const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard'];

/** What a byte that is not UTF-8 has become in git's output. */
const GARBLED = '\ufffd';

/** All that differs from the base: commits, changes and new files. The index and the repository stay as they are. */
export async function diffWorktree(machine: Executor, site: Site): Promise<string> {
  const { worktree } = site.place;
  const { tree, step } = await snapshotOf(machine, worktree, { fault: FAULT, isKept: false });
  const patch = await patchBetween(machine, step, [worktree.base, tree]);
  return withoutDeniedChanges(patch, worktree.path, await hiddenIn(machine, site));
}

/** A patch from one tree to another that `git apply` takes, whatever their files hold. `step` runs git in their repository. */
export async function patchBetween(machine: Executor, step: Step, trees: readonly [string, string]): Promise<string> {
  // A likeness short of the whole depends on whether a file counts as text.
  const compare = ['diff-tree', '-r', '--patch', '--binary', '-M100%', '--ignore-submodules=dirty', ...trees];
  const patch = await step(compare);
  if (!patch.includes(GARBLED)) return patch;

  // A string cannot hold such a file's text, so its part comes from a run in which every file counts as binary.
  const temp = await machine.tempDir();
  const rules = join(temp, 'rules');
  await machine.files.write(join(rules, '.gitattributes'), '* -diff\n');
  const ownGit = (await step(['rev-parse', '--absolute-git-dir'])).slice(0, -1);
  const asBinary = ['-C', rules, `--git-dir=${ownGit}`, '--work-tree=.', '-c', 'core.quotePath=true', ...compare];
  const binary = partsOf(await step(asBinary, [`GIT_INDEX_FILE=${join(temp, 'none')}`]));
  const parts = partsOf(patch).map((part, at) => (part.includes(GARBLED) ? (binary[at] ?? part) : part));
  const [header] = parts.find((part) => part.includes(GARBLED))?.split('\n') ?? [];
  if (header) throw new ReinsError('workspace', `${FAULT}: "${header}" is not UTF-8. Read it with git diff.`);
  return parts.join('');
}

/** A tree of a worktree's files as they are, and git on the index that it was made in. Unless it `isKept`, the repository gets no object. */
export async function snapshotOf(
  machine: Executor,
  worktree: WorktreeInfo,
  { fault, isKept }: { fault: string; isKept: boolean },
): Promise<{ tree: string; temp: string; step: Step }> {
  const { path, base, gitDir } = worktree;
  const { files } = machine;
  await requireWorktree(machine, worktree);
  const temp = await machine.tempDir();
  // Only its own index knows what a sparse checkout leaves out, and what was added although it is ignored.
  const copied = await machine.run(['cp', '-p', await gitPath(machine, path, 'index', fault), join(temp, 'index')]);
  if (copied.code !== 0) throw new ReinsError('workspace', `${fault}: ${copied.stderr.trim()}`);
  const own = [`GIT_INDEX_FILE=${join(temp, 'index')}`];
  if (!isKept) {
    // The list has a path on each line, and the repository's may have a line end.
    await files.link(join(gitDir, 'objects'), join(temp, 'known'));
    await files.write(join(temp, 'objects/info/alternates'), '../known\n');
    own.push(`GIT_OBJECT_DIRECTORY=${join(temp, 'objects')}`);
  }
  const step: Step = (args, before = []) =>
    git(machine, path, ['-c', 'core.splitIndex=false', ...args], ['workspace', fault], [...own, ...before]);
  await openNested(step, base, (await files.read(join(path, '.gitmodules'))) ?? '');
  return { tree: await snapshot(step, temp), temp, step };
}

/** Has git list the files of each repository inside that is no submodule, as it does once the index has a path there. */
async function openNested(step: Step, base: string, gitmodules: string): Promise<void> {
  const declared = gitmodules.split('\n').map((line) => /^\s*path\s*=\s*"?(.*?)"?\s*$/.exec(line)?.[1]);
  const added = await step(['diff-index', '-z', '--cached', '--diff-filter=A', '--ignore-submodules=dirty', base]);
  let folders = [...added.matchAll(/(?:^|\0):0+ 160000 [^\0]*\0([^\0]*)/g)]
    .filter(([, name]) => !declared.includes(name))
    .map(([, name]) => `${name}/`);
  do {
    for (const folder of folders) {
      if (folder.includes(GARBLED)) throw new ReinsError('workspace', `${FAULT}: the name ${folder} is not UTF-8.`);
      await step(['update-index', '--add', '--replace', '--cacheinfo', '100644', base, `${folder}.reins-absent`]);
    }
    folders = (await step(UNTRACKED)).split('\0').filter((name) => name.endsWith('/'));
  } while (folders.length > 0);
}

/**
 * Gives a tree of the files as they are. They go by name, since `add --all` would have git run the settings of a
 * repository inside, and through files, since a name need not be UTF-8.
 */
async function snapshot(step: Step, temp: string): Promise<string> {
  const redirect = (sign: string, name: string): string[] => redirected(sign, join(temp, name));
  const changed = ['diff-files', '-z', '--name-only', '--ignore-submodules=dirty'];
  // It forgets that a file which has changed was assumed not to.
  await step(['update-index', '-q', '--unmerged', '--ignore-submodules', '--really-refresh']);
  await step([...changed, '--diff-filter=D'], redirect('>', 'gone'));
  await step([...changed, '--diff-filter=d'], redirect('>', 'there'));
  await step(UNTRACKED, redirect('>>', 'there'));
  await step(['update-index', '--force-remove', '-z', '--stdin'], redirect('<', 'gone'));
  await step(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], redirect('<', 'there'));
  return (await step(['write-tree', '--missing-ok'])).trim();
}

/** What to put before git, to have a shell redirect its input or output to a file. */
export function redirected(sign: string, file: string): string[] {
  return ['sh', '-c', `"$@" ${sign} "$0"`, file];
}
