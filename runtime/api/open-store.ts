import { reapTraces } from '../../adapters/process/traces.js';
import type { Janitor } from '../../store/sql/backend.js';
import type { Store } from '../../store/store.js';
import { parse, systemText } from '../core/options/parse.js';
import { discardHome } from '../core/workspaces/homes.js';
import { undoDeadStart } from '../core/workspaces/roll-back.js';

/** Clears away the processes and folders on this machine that a store's rows stood for. */
export const janitor: Janitor = { reap: reapTraces, undoStart: undoDeadStart, discard: discardHome };

/** A URL would be taken for a path, and errors quote a path, password and all. */
export const storePath = systemText
  .min(1)
  .refine((text) => !text.includes('://'), 'expected a file, not a URL. Open PostgreSQL with openPostgresStore()');

/** Opens a SQLite file, or `':memory:'`, as a store that runtimes can share, and settles what dead owners left. Close it after them. */
export async function openStore(location: string): Promise<Store> {
  const path = parse(storePath, location, 'store path');
  // Loaded here so that a program without a store pays for neither Kysely nor SQLite.
  const { openSqliteStore } = await import('../../store/sqlite/open-sqlite-store.js');
  return recovered(await openSqliteStore(path, janitor));
}

/** Settles what dead owners left in a store that has just been opened. */
export async function recovered(store: Store): Promise<Store> {
  // A store that cannot be written now can still be read, and each later use tries this again.
  await store.recover().catch(() => {});
  return store;
}
