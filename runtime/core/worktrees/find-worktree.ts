import { ReinsError } from '../../../machines/contract/index.js';
import type { KeptOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { storedSite } from './create-worktree.js';
import type { Site } from './site.js';

/** Where worktrees are looked for. */
export interface WorktreeSources {
  services: Services;
  /** The options of a session, whoever holds it, if there is one. */
  findOptions(sessionId: string): Promise<KeptOptions | undefined>;
}

/** The worktree that `createWorktree` made under an id, or else that of the session which has the id. */
export async function findWorktree(id: string, sources: WorktreeSources): Promise<{ id: string; site: Site }> {
  const own = await storedSite(id, sources.services);
  if (own) return { id, site: own };
  const options = await sources.findOptions(id);
  if (!options) throw new ReinsError('not_found', `There is no worktree or session "${id}" in this store.`);
  const { place, workspace, executor, rules } = options;
  if (!place?.worktree) throw new ReinsError('not_found', `Session "${id}" has no worktree.`);
  const sharedId = workspace?.type === 'worktree' ? workspace.id : undefined;
  const shared = sharedId === undefined ? undefined : await storedSite(sharedId, sources.services);
  // What an agent has written in the sandbox is not run outside it.
  if (sharedId && shared?.place.worktree.path === place.worktree.path)
    return { id: sharedId, site: { ...shared, executor, rules } };
  return { id, site: options as Site };
}
