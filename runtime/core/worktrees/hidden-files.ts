import { join } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { parseJsonObject } from '../../../adapters/shared/json-lines.js';
import type { PathGlob } from '../../../machines/contract/index.js';
import type { WorktreeInfo } from '../options/stored-options.js';
import { deniedReads } from '../rules/denied-changes.js';
import { nameFor } from '../workspaces/leftovers.js';
import { ownPathOf } from './receipts.js';
import type { Site } from './site.js';

const FOLDER = 'denied';

/** Records what a session in a worktree may not read. That must hold for every handle, and after the session is deleted. */
export async function recordHidden(
  machine: Executor,
  worktree: WorktreeInfo,
  denied: readonly PathGlob[],
): Promise<void> {
  if (denied.length === 0) return;
  const file = join(await ownPathOf(machine, worktree, FOLDER), nameFor(denied));
  const text = JSON.stringify({ denied });
  if ((await machine.files.read(file)) !== text) await machine.files.write(file, text);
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
