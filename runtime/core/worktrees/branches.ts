import { messageOf } from '../../../machines/contract/index.js';
import { type RetryPolicy, retry } from '../async/retry.js';
import { Serializer } from '../async/serializer.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { type GitHost, git } from '../workspaces/git.js';

const FAULT = 'The branches could not be listed';

/** The files that git names, in any language, when it meets another's change. */
const CONTENDED = /worktrees\/[^/]+\/(commondir|gitdir|HEAD)|\.lock\b/;

const WHILE_CONTENDED: RetryPolicy = {
  retries: 7,
  pauseMs: (count) => count * (20 + 40 * Math.random()),
  isContended: (error) => CONTENDED.test(messageOf(error)),
};

const changes = new Serializer();

/**
 * Changes a repository's worktrees or branches. A worktree that is half made or half removed breaks git's listing of the
 * others, so this process's changes take turns. Git has no lock to wait on for another's, so a change that meets one is repeated.
 */
export function changeRepository<Result>(gitDir: string, change: () => Promise<Result>): Promise<Result> {
  return changes.inOrder(gitDir, () => retry(change, WHILE_CONTENDED));
}

/** The commit that a branch is at, if there is such a branch. */
export async function tipOf(machine: GitHost, gitDir: string, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  const list = await git(
    machine,
    gitDir,
    ['for-each-ref', '--format=%(objectname) %(refname)', ref],
    ['workspace', FAULT],
  );
  const lines = list.split('\n').map((line) => line.split(' '));
  return lines.find(([, name]) => name === ref)?.[0];
}

/** Prints the messages of a branch's reflog. */
export function reflogOf(branch: string): string[] {
  return ['log', '--walk-reflogs', '--no-show-signature', '--format=%gs', `refs/heads/${branch}`, '--'];
}

/** Whether a worktree's branch exists and was made for it. Someone else may since have made one of that name. */
export async function isOwnBranch(machine: GitHost, { gitDir, branch, mark }: WorktreeInfo): Promise<boolean> {
  if (!(await tipOf(machine, gitDir, branch))) return false;
  return !mark || (await git(machine, gitDir, reflogOf(branch), ['workspace', FAULT])).split('\n').includes(mark);
}
