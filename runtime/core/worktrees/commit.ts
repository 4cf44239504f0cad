import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import type { CommitOptions } from '../options/worktree-options.js';
import { deniedIn } from '../rules/denied-changes.js';
import { redirected, snapshotOf } from '../workspaces/diff.js';
import { git, tryGit } from '../workspaces/git.js';
import { unquote } from '../workspaces/git-quoting.js';
import { tipOf } from './branches.js';
import { hiddenIn } from './hidden-files.js';
import { receiptOf } from './receipts.js';
import { STATUS } from './remove-worktree.js';
import { requireWorktree, type Site } from './site.js';
import { submodulesOf } from './submodules.js';

/** What `worktree.commit` has done. */
export interface CommitResult {
  /** The commit that has the work. */
  commit: string;
  /** False if there was nothing to commit, so that `commit` is the one that the branch was at. */
  created: boolean;
  /** The new files that were not committed, since a rule of a session in this worktree denies reading them. Absent if there are none. */
  leftOut?: string[];
}

/** A commit that is written. Until the branch and the index are known to be at it, it has the `parent` to move from. */
type Written = CommitResult & { parent?: string };

const FAULT = 'The work could not be committed';
const NOBODY = { name: 'Reins', email: 'reins@localhost' };

/** Commits the files as they are to the worktree's branch. No hook runs, since an agent may have written it. */
export async function commit(
  machine: Executor,
  site: Site,
  message: string,
  { id, author }: CommitOptions,
): Promise<CommitResult> {
  const { worktree } = site.place;
  const { path, branch, gitDir } = worktree;
  await requireWorktree(machine, worktree);
  const receipt = await receiptOf<Written>(machine, worktree, { kind: 'commit', id, input: message });
  const identity = await identityOf(machine, site, author);
  const written = receipt.result ?? (await writeCommit(machine, site, message, identity));
  const { parent, ...result } = written;
  if (!parent) return result;
  const step = (...args: string[]): Promise<string> => git(machine, path, args, ['workspace', FAULT], identity);
  const ref = `refs/heads/${branch}`;
  await receipt.write(written);
  // After a kill, the branch may have moved already, and further since.
  const hasMoved = (await tryGit(machine, gitDir, ['merge-base', '--is-ancestor', result.commit, ref])) !== undefined;
  if (!hasMoved) await step('update-ref', '-m', 'commit by Reins', ref, result.commit, parent);
  await step('reset', '--quiet', '--no-recurse-submodules');
  await receipt.write(result);
  return result;
}

/** `git add` and `git commit` would run the settings of a repository inside, outside any sandbox. */
async function writeCommit(machine: Executor, site: Site, message: string, identity: string[]): Promise<Written> {
  const { worktree } = site.place;
  const { path, branch, gitDir } = worktree;
  await refuseUnfinished(machine, worktree);
  const parent = (await tipOf(machine, gitDir, branch)) ?? '';
  const snapshot = await snapshotOf(machine, worktree, { fault: FAULT, isKept: true });
  const { temp, step } = snapshot;
  const { tree, ...omitted } = await withoutHidden(machine, site, parent, snapshot);
  if (tree === (await step(['rev-parse', `${parent}^{tree}`])).trim())
    return { commit: parent, created: false, parent, ...omitted };
  const file = join(temp, 'message');
  await machine.files.write(file, `${message.trim()}\n`);
  const signs = (await tryGit(machine, path, ['config', '--type=bool', 'commit.gpgSign'])) === 'true\n';
  const made = await step(['commit-tree', ...(signs ? ['-S'] : []), '-p', parent, '-F', file, tree], identity);
  return { commit: made.trim(), created: true, parent, ...omitted };
}

/** An agent that cannot read a file could still have it committed, as by taking it out of `.gitignore`. */
async function withoutHidden(
  machine: Executor,
  site: Site,
  parent: string,
  { tree, temp, step }: Awaited<ReturnType<typeof snapshotOf>>,
): Promise<{ tree: string; leftOut?: string[] }> {
  const added = await step([
    '-c',
    'core.quotePath=true',
    'diff-tree',
    '-r',
    '--name-only',
    '--diff-filter=A',
    parent,
    tree,
  ]);
  const names = added
    .split('\n')
    .filter(Boolean)
    .filter(deniedIn(site.place.worktree.path, await hiddenIn(machine, site)));
  if (names.length === 0) return { tree };
  const list = join(temp, 'hidden');
  await machine.files.write(list, `${names.join('\n')}\n`);
  await step(['update-index', '--force-remove', '--stdin'], redirected('<', list));
  return { tree: (await step(['write-tree', '--missing-ok'])).trim(), leftOut: names.map(unquote) };
}

/** Refuses where one commit on the branch would not be the work as it stands. */
async function refuseUnfinished(machine: Executor, { path, branch }: WorktreeInfo): Promise<void> {
  const refuse = (reason: string): never => {
    throw new ReinsError('workspace', `${FAULT}: ${reason}.`);
  };
  if ((await tryGit(machine, path, ['symbolic-ref', '--quiet', 'HEAD'])) !== `refs/heads/${branch}\n`)
    refuse(`${path} is no longer on the branch ${branch}. Switch back to it`);
  const isMerging = await tryGit(machine, path, ['rev-parse', '--quiet', '--verify', 'MERGE_HEAD']);
  if (isMerging || (await tryGit(machine, path, ['ls-files', '--unmerged'])))
    refuse(`a merge in ${path} is unfinished. Finish or abort it with git`);
  for (const { name, git: inside } of await submodulesOf(machine, path, FAULT)) {
    if (await inside?.(...STATUS)) refuse(`the submodule ${name} has changes. Commit or discard them there first`);
  }
}

/** The variables that name the author and the committer. */
async function identityOf(
  machine: Executor,
  { env = {}, place }: Site,
  author: CommitOptions['author'],
): Promise<string[]> {
  const as = (role: string, { name, email }: typeof NOBODY): string[] => [
    `GIT_${role}_NAME=${name}`,
    `GIT_${role}_EMAIL=${email}`,
  ];
  const chosen = Object.entries(env).flatMap(([name, value]) =>
    value && /^GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)$/.test(name) ? `${name}=${value}` : [],
  );
  const variables = [...chosen, ...(author ? as('AUTHOR', author) : [])];
  for (const role of ['AUTHOR', 'COMMITTER']) {
    const ask = ['-c', 'user.useConfigOnly=true', 'var', `GIT_${role}_IDENT`];
    if (!(await tryGit(machine, place.worktree.path, ask, variables))) variables.push(...as(role, author ?? NOBODY));
  }
  return variables;
}
