import { reapTraces } from '../adapters/process/traces.js';
import type { Janitor } from '../store/backend.js';
import type { Store } from '../store/store.js';
import { parse, systemText } from './options/parse.js';
import { discardHome } from './places/homes.js';
import { undoDeadStart } from './places/unmake.js';

/** A URL may hold a password, which an error about a path would repeat. */
const storePath = systemText
  .min(1)
  .regex(/^(?!\w+:\/\/)/, 'expected a file, not a URL. For PostgreSQL, use agent-reins/postgres');

/** Clears away the processes and folders on this machine that a store's rows stood for. */
export const janitor: Janitor = { reap: reapTraces, undoStart: undoDeadStart, discard: discardHome };

/** Opens a SQLite file, or `':memory:'`, as a store that runtimes can share, and settles what dead owners left. Close it after them. */
export async function openStore(location: string): Promise<Store> {
  const path = parse(storePath, location, 'store path');
  // Loaded here so that a program without a store pays for neither Kysely nor SQLite.
  const { openSqliteStore } = await import('../store/sqlite/open-sqlite-store.js');
  return recovered(await openSqliteStore(path, janitor));
}

/** Settles what dead owners left in a store that has just been opened. */
export async function recovered(store: Store): Promise<Store> {
  // A store that cannot be written now can still be read, and each later use tries this again.
  await store.recover().catch(() => {});
  return store;
}
