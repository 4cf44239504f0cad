// The program that a watchdog becomes when its host has died. Its argument is the host's marker.
import { rm } from 'node:fs/promises';
import { tableTime } from './process-table.js';
import { ProcessTree } from './process-tree.js';
import { chargesIn } from './watchdog.js';

/** Time for an agent to save its conversation. It is short, as nobody supervises the agent any more. */
const GRACE_MS = 1_000;

const [, , marker = ''] = process.argv;
const charges = chargesIn(process.env);
const leaders = charges.flatMap((charge) => ('leader' in charge ? { heldUntil: tableTime(), ...charge.leader } : []));
const folders = charges.flatMap((charge) => ('folder' in charge ? charge.folder : []));
const tree = new ProcessTree(marker, leaders);

try {
  await tree.terminate();
  await tree.whenEmpty(GRACE_MS);
  await tree.kill();
} finally {
  await Promise.allSettled(folders.map((folder) => rm(folder, { recursive: true, force: true })));
}
