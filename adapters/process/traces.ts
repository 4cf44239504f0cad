import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { isMarker } from './marker.js';
import { readProcessTable } from './process-table.js';
import { reap } from './reap.js';
import { commonRoot } from './temp-root.js';

const traces = z.object({
  marker: z.string().refine(isMarker),
  /** The host, and a time on the process table's clock by which it had started. */
  pid: z.int(),
  startedBy: z.number(),
  temp: z.string(),
});

/** How to find what a host has left behind. */
export type Traces = z.output<typeof traces>;

/** The start of the name of each temporary folder of the host that has this marker. */
export function folderPrefix(temp: string, marker: string): string {
  return join(temp, `reins-${marker.slice(-24).toLowerCase()}-`);
}

/**
 * Does a dead host's watchdog's work, in case that died with it. A copy of a store shows a living host as dead, so
 * nothing is touched while a process with the host's pid and start time lives.
 */
export async function reapTraces(stored: unknown): Promise<void> {
  const { data } = traces.safeParse(stored);
  if (!data) return;
  const host = (await readProcessTable()).byPid.get(data.pid);
  if (host && host.start <= data.startedBy) return;
  const folders = [...new Set([data.temp, commonRoot(data.temp)])].map(async (root) => {
    const prefix = basename(folderPrefix(root, data.marker));
    const names = await readdir(root).catch(() => []);
    return names.filter((name) => name.startsWith(prefix)).map((name) => join(root, name));
  });
  await reap(data.marker, [], (await Promise.all(folders)).flat());
}
