import { basename } from 'node:path';
import { runLocally } from '../../../adapters/executors/local.js';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { quote } from '../../../adapters/executors/shell-words.js';
import { messageOf } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import type { KeptOptions, WorktreeInfo } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { undoWorktree, undoWorktreeScript } from '../worktrees/remove-worktree.js';
import { visit } from './connect.js';
import type { GitHost } from './git.js';
import { storeFolderOf } from './homes.js';

// A start that does not finish leaves nothing. Its host undoes it, or else recovery, or the shell on another machine.

type Placed = Pick<KeptOptions, 'place' | 'storedAgent' | 'joins'>;

/** Tells the start that made a place from a fork's, which shares it, and from its row in a copy of the store. */
export function markOfStart(store: Store, token: string): string {
  return `${storeFolderOf(store)}:${token}`;
}

/** Whether a new place has anything that is the session's alone. */
export function needsUndoing(options: Placed): boolean {
  return Boolean(ownWorktree(options) ?? ownHome(options));
}

/** Removes what was made for a session that never started. */
export async function rollBackWorkspace(options: KeptOptions, services: Services): Promise<void> {
  if (needsUndoing(options))
    await visit(options.executor, services, (machine) => rollBack(machine, options)).catch(warn);
}

/** See `Janitor.undoStart`. */
export async function undoDeadStart(options: Placed, token: string, store: Store): Promise<void> {
  if (options.place?.madeBy !== markOfStart(store, token)) return;
  await rollBack({ files: localFiles, run: runLocally }, options).catch(warn);
}

/** The same as shell commands. */
export function undoScript(options: Placed): string {
  const [home, worktree] = [ownHome(options), ownWorktree(options)];
  return [home ? quote('rm', '-rf', home) : '', worktree ? undoWorktreeScript(worktree) : ''].join('\n');
}

async function rollBack(machine: GitHost, options: Placed): Promise<void> {
  const [home, worktree] = [ownHome(options), ownWorktree(options)];
  if (home) await machine.files.remove(home);
  if (worktree) await undoWorktree(machine, worktree);
}

function ownWorktree({ place, joins }: Placed): WorktreeInfo | undefined {
  return joins ? undefined : place?.worktree;
}

/** The home that was made for one session, if any. A stored agent's home has the same name on every machine. */
export function ownHome({ place, storedAgent }: Placed): string | undefined {
  return place?.home && basename(place.home) !== basename(storedAgent?.home ?? '') ? place.home : undefined;
}

function warn(error: unknown): void {
  process.emitWarning(`What a failed start had made could not be removed: ${messageOf(error)}`, 'ReinsWarning');
}
