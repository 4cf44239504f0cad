import { randomBytes } from 'node:crypto';
import type { Executor } from '../../../adapters/executors/executor.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { ReinsError } from '../../../machines/contract/index.js';
import type { ResolvedOptions } from '../options/session-config.js';
import type { Placement } from '../options/stored-options.js';
import { isRemote } from '../options/workspace-options.js';
import type { Services } from '../session/services.js';
import { planWorktree } from '../worktrees/plan-worktree.js';
import { requireWorktree } from '../worktrees/site.js';
import { needsOwnHome } from './chosen-home.js';
import { undoScript } from './roll-back.js';

/** Records a place before any of it is made. */
export type KeepPlacement = (place: Placement) => Promise<void>;

/** Decides a new session's place, and has it kept. A `WorktreeDriver` makes a new worktree. */
export async function makeWorkspace(
  machine: Executor,
  options: ResolvedOptions,
  { homes }: Services,
  chosenHome: string | undefined,
  keep?: KeepPlacement,
): Promise<Placement> {
  const { workspace, executor, storedAgent, env, joins } = options;
  const key = randomBytes(6).toString('hex');
  const there = (home: string): string =>
    executor && isRemote(executor) ? homes.remotePathOf(machine, { executor, home }) : home;
  let home: string | undefined;
  if (chosenHome) home = undefined;
  else if (needsOwnHome(options)) home = keep ? there(await homes.pathOf(`session-${key}`)) : await machine.tempDir();
  else if (storedAgent) home = there(storedAgent.home);

  const cwd = await machine.files.realPath(options.cwd);
  await checkFolder(machine, { cwd });
  if (joins?.worktree) await requireWorktree(machine, joins.worktree);
  const planned =
    joins ?? (keep && workspace?.type === 'worktree' && (await planWorktree(machine, cwd, workspace, key)));
  const place: Placement = { cwd, home, usersHome: chosenHome ? undefined : env.HOME, ...planned };
  if (!keep) return place;
  await keep(place);
  await machine.undoIfCutOff?.(undoScript({ ...options, place }));
  return place;
}

/** Refuses a place without its working folder. */
export async function checkFolder({ files }: Executor, { cwd, worktree }: Placement): Promise<void> {
  // An agent, or the branch, may have put a link in its place.
  if (worktree && !isWithin(await files.realPath(worktree.path), await files.realPath(cwd)))
    throw new ReinsError('invalid_options', `${cwd} is a link that leads out of its worktree. Remove that link.`);
  if ((await files.typeOf(cwd)) === 'folder') return;
  const message = worktree
    ? `The worktree has no folder ${cwd}: that folder is not committed.`
    : `There is no folder ${cwd} ("cwd") where the agent runs.`;
  throw new ReinsError('invalid_options', message);
}
