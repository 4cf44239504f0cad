import { join, relative } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { expandGlob } from '../../../adapters/shared/path-globs.js';
import { listRules, ReinsError } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import { deniedPaths } from '../rules/denied-paths.js';
import { GIT, git } from '../workspaces/git.js';
import { privatePathsOn } from '../workspaces/private-paths.js';
import { homesOf } from '../workspaces/variables.js';
import { gitShell, runStep } from './run-command.js';
import type { Site } from './site.js';

/** Names the ignored files that a repository's worktrees need, in the syntax of `.gitignore`. Other tools read it too. */
export const INCLUDE_FILE = '.worktreeinclude';

const FAULT = 'The ignored files could not be copied into the worktree';

/** The names go through a file, since they need not be UTF-8. A pipe's status is only that of its last command. */
const COPY = `list=$1 to=$2 spared=$3; shift 3
"$@" > "$list.all" || exit
LC_ALL=C grep -a -z -v -E -e "$spared" "$list.all" > "$list" || [ $? = 1 ] || exit
[ -s "$list" ] || exit 0
{ tar -c -f - --null -T "$list" || : > "$list.failed"; } | tar -x -p -o -f - -C "$to" && [ ! -e "$list.failed" ]`;

/** Copies the untracked files that `copy` or the include file name from the checkout at `top`. Says whether either names any. */
export async function copyIgnored(machine: Executor, top: string, site: Site, store: Store): Promise<boolean> {
  const { copy = [] } = site.workspace?.type === 'worktree' ? site.workspace : {};
  const hasFile = (await machine.files.typeOf(join(top, INCLUDE_FILE))) === 'file';
  // PowerShell's `>` writes UTF-16. Git would match nothing, and say nothing.
  if (hasFile && /\0|\r[^\r\n]/.test((await machine.files.read(join(top, INCLUDE_FILE))) ?? '')) {
    throw new ReinsError('workspace', `Git cannot read ${INCLUDE_FILE}. Save it as UTF-8, with LF or CRLF line ends.`);
  }
  const patterns = [
    ...(hasFile ? [`--exclude-from=${INCLUDE_FILE}`] : []),
    ...copy.map((glob) => `--exclude=${glob.replace(/^(!?)\.\//, '$1/')}`),
  ];
  if (patterns.length === 0) return false;
  // A pathspec could not keep git from listing a repository inside, such as another worktree.
  const spared = (await closedPaths(machine, site, store))
    .filter((path) => path !== top && isWithin(top, path))
    .map((path) => relative(top, path).replace(/[$()*+.?[\\^{|]/g, '\\$&'));
  const list = [...GIT, 'ls-files', '-z', '--others', '--ignored', ...patterns];
  const words = [
    join(await machine.tempDir(), 'list'),
    site.place.worktree.path,
    `^(${['\\.git', ...spared].join('|')})(/|$)`,
    ...list,
  ];
  await runStep(gitShell(machine, top), ['sh', '-c', COPY, 'sh', ...words], FAULT);
  return true;
}

/** Removes the copies that the checked-out commit does not ignore, as the next commit would take them. Gives a line for each. */
export async function dropUnignored(machine: Executor, path: string): Promise<string> {
  const report = await git(machine, path, ['clean', '-ffd'], ['workspace', FAULT], ['LC_ALL=C']);
  return report.replace(/^Removing (.*)/gm, '$1 was not copied, since git does not ignore it.');
}

/** Reins' own files, and those that a rule denies by a path which would not cover the copy. */
async function closedPaths(machine: Executor, { rules, cwd }: Site, store: Store): Promise<string[]> {
  const { files } = machine;
  const absolute = listRules(rules).filter(({ pattern }) => /^[/~]/.test(pattern));
  const denied = await deniedPaths(absolute, 'read', { files, workspace: cwd, homes: homesOf(machine, undefined) });
  const found = await Promise.all(denied.map((glob) => expandGlob(files, glob)));
  return [...(await privatePathsOn(machine, store)), ...found.flat()];
}
