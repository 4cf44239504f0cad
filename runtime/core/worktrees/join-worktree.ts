import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { resolveFolder } from '../options/session-config.js';
import type { KeptOptions } from '../options/stored-options.js';
import { type ExecutorOptions, isRemote } from '../options/workspace-options.js';
import type { Site } from './site.js';

/**
 * The options of a session that works in a worktree made before. It has that worktree's executor, unless it has one of
 * its own on the same machine. `chosen` is a `cwd` that its caller gave, in the worktree or in the checkout that it was made from.
 */
export async function joinWorktree(options: KeptOptions, chosen: string | undefined, site: Site): Promise<KeptOptions> {
  const { executor = site.executor } = options;
  const { cwd: folder, worktree } = site.place;
  const refuse = (reason: string): never => {
    throw new ReinsError('invalid_options', `Invalid session options: ${reason}. Leave it out.`);
  };
  if (!isDeepStrictEqual(machineOf(executor), machineOf(site.executor)))
    refuse(`"executor" leads to another machine than that of the worktree ${worktree.path}`);
  const cwd = chosen === undefined ? site.cwd : isRemote(executor) ? chosen : await resolveFolder(chosen);
  const inside = isWithin(worktree.path, cwd) ? cwd : join(folder, relative(site.cwd, cwd));
  if (!isWithin(worktree.path, inside))
    refuse(`${cwd} ("cwd") is not in the repository of the worktree ${worktree.path}`);
  return { ...options, cwd, ...(executor && { executor }), joins: { cwd: inside, worktree } };
}

function machineOf(executor: ExecutorOptions | undefined): unknown {
  if (!isRemote(executor)) return undefined;
  return executor.type === 'ssh' ? [executor.host, executor.user, executor.port] : executor.prefix;
}
