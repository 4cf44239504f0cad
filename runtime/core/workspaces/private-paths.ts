import type { Executor } from '../../../adapters/executors/executor.js';
import type { Mount } from '../../../adapters/executors/mounts.js';
import { announceView } from '../../../adapters/process/other-hosts.js';
import { tempRoot } from '../../../adapters/process/temp-root.js';
import { keyFilePath } from '../../../store/sealing/seal-key.js';
import { filesOfStore } from '../../../store/sqlite/side-files.js';
import type { Store } from '../../../store/store.js';

/** The real paths of Reins' own files on an agent's machine. Another machine may mount this one's, so those count there too. */
export async function privatePathsOn(machine: Executor, { file }: Store): Promise<string[]> {
  const database = file ? filesOfStore(file) : [];
  // Another host of this user's may have no TMPDIR.
  const temporary = [machine.tempRoot, tempRoot(), tempRoot('/tmp')];
  const others = [...new Set([machine.stateDir, keyFilePath(), ...temporary])];
  return [...database, ...(await Promise.all(others.map((path) => machine.files.realPath(path).catch(() => path))))];
}

/** Keeps other hosts' later temporary files out of a workspace. Gives the private paths, with the roots that they have there. */
export async function announceWorkspace(machine: Executor, cwd: string, privatePaths: string[]): Promise<string[]> {
  const hidden = ['/', ...privatePaths].map((path): Mount => ({ path, access: 'hidden' }));
  return [...privatePaths, ...(await announceView(machine, [...hidden, { path: cwd, access: 'readable' }]))];
}
