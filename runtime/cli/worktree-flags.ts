import { Option } from 'commander';
import type { Runtime, Worktree, WorktreeOptions } from '../index.js';
import { quantity } from './commands/quantity.js';
import { choose, isGenerated } from './ids.js';
import { usageError } from './with-runtime.js';

/** The options that say how a worktree is made. */
export interface WorktreeFlags extends Pick<WorktreeOptions, 'branch' | 'base' | 'copy' | 'setup'> {
  setupTimeout?: number;
}

/** Parses a time such as `20m`. */
export const duration = quantity({ s: 1_000, m: 60_000, min: 60_000, h: 3_600_000 }, '20m');

/** An option that gives a list of all its values. */
export function repeatable(flags: string, description: string): Option {
  return new Option(flags, description).argParser((value, earlier: string[] = []) => [...earlier, value]);
}

/** `--copy`, `--setup` and `--setup-timeout`. */
export function setupOptions(): Option[] {
  return [
    repeatable('--copy <glob>', 'ignored files to copy into the worktree; repeatable'),
    repeatable('--setup <command>', 'a command that sets the worktree up; repeatable'),
    new Option('--setup-timeout <time>', 'how long that may take (default: 10m)').argParser(duration),
  ];
}

/** Those, `--branch` and `--base`. */
export function newWorktreeOptions(): Option[] {
  return [
    new Option('--branch <name>', "the worktree's branch, new or not"),
    new Option('--base <commit>', 'where a new branch starts (default: HEAD)'),
    ...setupOptions(),
  ];
}

/** The worktree that an id names, its own or a session's. The start of a generated id, or of any session's, will do. */
export async function findWorktree(runtime: Runtime, given: string): Promise<Worktree> {
  const own = (await runtime.listWorktrees()).filter(
    ({ id }) => id === given || (isGenerated(id) && id.startsWith(given)),
  );
  const matches = [...own, ...(await runtime.listSessions({ idPrefix: given }))];
  if (matches.length === 0)
    throw usageError(`There is no worktree or session "${given}" in this store. See \`reins worktree list\`.`);
  return runtime.worktree(choose('worktree', given, matches).id);
}
