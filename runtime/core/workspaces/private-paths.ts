import type { Executor } from '../../../adapters/executors/executor.js';
import { keyFilePath } from '../../../store/sealing/seal-key.js';
import { filesOfStore } from '../../../store/sqlite/side-files.js';
import type { Store } from '../../../store/store.js';

/** The real paths of Reins' own files on an agent's machine. Another machine may mount this one's, so those count there too. */
export async function privatePathsOn({ files, stateDir }: Executor, { file }: Store): Promise<string[]> {
  const database = file ? filesOfStore(file) : [];
  const others = [stateDir, keyFilePath()].map((path) => files.realPath(path).catch(() => path));
  return [...database, ...(await Promise.all(others))];
}
