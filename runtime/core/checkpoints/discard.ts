import { messageOf } from '../../../machines/contract/index.js';
import type { Erased } from '../../../store/store.js';
import { unpackOptions } from '../options/stored-options.js';
import type { Services } from '../session/services.js';
import { visit } from '../workspaces/connect.js';
import { folderOf } from './repository.js';

/** Removes the checkpoints of deleted sessions. It never rejects: a machine that is gone must not keep its sessions stored. */
export async function discardCheckpointsOf(erased: readonly Erased[], services: Services): Promise<void> {
  const unreached = new Map<string | undefined, unknown>();
  for (const { id, options: stored } of erased) {
    // They may have been switched off since.
    if (stored?.plain.checkpoints === undefined) continue;
    try {
      const options = await unpackOptions(id, stored, services.sealer);
      const key = JSON.stringify(options.executor);
      // A machine that does not answer is waited for once.
      if (unreached.has(key)) throw unreached.get(key);
      const remove = visit(options.executor, services, async (machine) =>
        machine.files.remove(await folderOf({ id, options }, machine, services)),
      );
      await remove.catch((error: unknown) => {
        if (options.executor) unreached.set(key, error);
        throw error;
      });
    } catch (error) {
      const message = `The checkpoints of session "${id}" are still in Reins' state folder: ${messageOf(error)}`;
      process.emitWarning(message, 'ReinsWarning');
    }
  }
}
