import { localFiles } from '../../../adapters/executors/local-files.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { KeptOptions } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';

/** The error for a folder of a stored session that this host cannot find. */
export function missingFolder(what: 'workspace' | 'worktree' | 'home', path: string): ReinsError {
  return new ReinsError(
    'resume_failed',
    `The session's ${what} ${path} was removed, or is out of this host's reach. ` +
      (what === 'workspace' ? 'If it has moved, open the session with its new "cwd". Otherwise open' : 'Open') +
      ' the session on a host that has that folder, or start a new one.',
  );
}

/** Refuses a stored session whose workspace should be on this machine, and is not. */
export async function requireWorkspace({ cwd, executor }: KeptOptions): Promise<void> {
  if (cwd === undefined || isRemote(executor)) return;
  if ((await localFiles.typeOf(cwd).catch(() => undefined)) !== 'folder') throw missingFolder('workspace', cwd);
}
