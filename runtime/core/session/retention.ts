import { z } from 'zod';
import { Coalescer } from '../../../adapters/shared/coalescer.js';
import { messageOf } from '../../../machines/contract/index.js';
import type { Erased } from '../../../store/store.js';
import { Poller } from '../async/poller.js';
import { discardCheckpointsOf } from '../checkpoints/discard.js';
import { discardRemoteHomesOf } from '../workspaces/remote-homes.js';
import { sweepLeftovers } from '../workspaces/sweep-leftovers.js';
import type { Services } from './services.js';

/** Which sessions to delete. One that is held, or that has a parked request or a queued turn, is always spared. */
export interface Retention {
  /** Deletes the sessions that have not changed for this many milliseconds. Default: no limit. */
  maxAgeMs?: number | undefined;
  /** Deletes the least recently changed sessions until the store is no larger than this. Default: no limit. */
  maxBytes?: number | undefined;
}

/** Checks `Retention`. */
export const retention = z
  .strictObject({ maxAgeMs: z.int().min(0), maxBytes: z.int().min(0) })
  .partial()
  .refine((given) => (given.maxAgeMs ?? given.maxBytes) !== undefined, 'expected maxAgeMs or maxBytes');

/** `spared` is how many of the newest sessions stay in any case. */
type Policy = Retention & { spared?: number };

/** What an in-memory store keeps by default. A session that has just ended stays, however large the live ones are. */
export const MEMORY_RETENTION: Policy = { maxBytes: 64 << 20, spared: 10 };

/** Deletes sessions, and gives their ids. */
export async function prune(services: Services, { maxAgeMs, ...rest }: Policy): Promise<string[]> {
  const { store, clock } = services;
  const erased = await store.prune({ before: maxAgeMs === undefined ? undefined : clock.now() - maxAgeMs, ...rest });
  await discardFilesOf(erased, services);
  return erased.map(({ id }) => id);
}

/** Removes what deleted sessions had outside the store. It never rejects. */
export async function discardFilesOf(erased: readonly Erased[], services: Services): Promise<void> {
  await Promise.all([discardRemoteHomesOf(erased, services), discardCheckpointsOf(erased, services)]);
  if (erased.length > 0) await sweepLeftovers(services);
}

/** Looks at once, and then each minute, for what is left here of sessions that other hosts have deleted. */
export function startSweeping(services: Services): Poller {
  const sweeper = new Poller(() => sweepLeftovers(services), { keepsAlive: false, everyMs: 60_000 });
  sweeper.isRunning = services.store.retention === 'disk';
  void sweeper.now();
  return sweeper;
}

/** Applies a runtime's standing retention whenever it is asked, one pass at a time. */
export function prunerOf(services: Services, policy: Policy | undefined): Coalescer {
  const warn = (error: unknown): void =>
    process.emitWarning(`Old sessions could not be deleted: ${messageOf(error)}`, { code: 'REINS_STORE' });
  return new Coalescer(async () => policy && prune(services, policy).then(() => {}, warn));
}
