import type { Executor } from '../../../adapters/executors/executor.js';
import { DEFAULT_TIMEOUTS, ReinsError, type Timeouts } from '../../../machines/contract/index.js';
import { defined } from '../options/parse.js';
import type { KeptOptions, Placement, WorktreeInfo } from '../options/stored-options.js';

/** A worktree, and what its commands run with. A session's options are one, if it has a worktree. */
export interface Site
  extends Pick<KeptOptions, 'workspace' | 'executor' | 'env' | 'inheritEnv' | 'rules' | 'timeouts'> {
  /** The folder that it was made from. */
  cwd: string;
  owner?: string | undefined;
  place: Placement & { worktree: WorktreeInfo };
}

/** Its deadlines, with the defaults. */
export function timeoutsOf({ timeouts = {} }: Pick<Site, 'timeouts'>): Timeouts {
  return { ...DEFAULT_TIMEOUTS, ...defined(timeouts as Partial<Timeouts>) };
}

/** Refuses a worktree whose folder is gone. */
export async function requireWorktree({ files }: Pick<Executor, 'files'>, { path }: WorktreeInfo): Promise<void> {
  if (!(await files.typeOf(path))) throw new ReinsError('not_found', `The worktree ${path} has been removed.`);
}
