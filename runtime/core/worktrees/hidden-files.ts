import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import type { PathGlob } from '../../../machines/contract/index.js';
import { deniedReads } from '../rules/denied-changes.js';
import { nameFor } from '../workspaces/leftovers.js';
import { worktreesAround } from './plan-worktree.js';
import { ownPathOf } from './receipts.js';
import type { Site } from './site.js';

const FOLDER = 'denied';

/**
 * Records what a session may not read, if its `cwd` is in a worktree, however it came there. That must hold for every
 * handle, and after the session is deleted.
 */
export async function recordHidden(machine: Executor, cwd: string, denied: readonly PathGlob[]): Promise<void> {
  if (denied.length === 0) return;
  const text = JSON.stringify({ denied });
  for (const path of await worktreesAround(machine, cwd)) {
    const file = join(await ownPathOf(machine, { path }, FOLDER), nameFor(denied));
    if ((await machine.files.read(file)) !== text) await machine.files.write(file, text);
  }
}

/** The paths that any session which has worked in a worktree may not read. */
export async function hiddenIn(machine: Executor, site: Site): Promise<PathGlob[]> {
  const folder = await ownPathOf(machine, site.place.worktree, FOLDER);
  const texts = await Promise.all(
    (await machine.files.list(folder)).map((name) => machine.files.read(join(folder, name))),
  );
  // A write that a kill cut short is no JSON, and its agent never started.
  const recorded = texts.flatMap((text) => (parseJsonObject(text ?? '')?.denied ?? []) as PathGlob[]);
  return [...recorded, ...(await deniedReads(machine, site, site.place.cwd))];
}
