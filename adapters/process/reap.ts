import { rm } from 'node:fs/promises';
import { type Leader, ProcessTree } from './process-tree.js';

/** Time for an agent to save its conversation. It is short, as nobody supervises the agent any more. */
const GRACE_MS = 1_000;

/** Ends the processes of a host that has died, and removes its folders. */
export async function reap(marker: string, leaders: readonly Leader[], folders: readonly string[]): Promise<void> {
  const tree = new ProcessTree(marker, leaders);
  try {
    await tree.terminate();
    await tree.whenEmpty(GRACE_MS);
    await tree.kill();
  } finally {
    await Promise.allSettled(folders.map((folder) => rm(folder, { recursive: true, force: true })));
  }
}
