import type Database from 'better-sqlite3';
import type { SqliteDatabase } from 'kysely';
import { Sqlite } from './driver.js';
import { inodeOf, SUFFIXES } from './side-files.js';
import { withStatementCache } from './statement-cache.js';

/** The driver is synchronous, so every session stands still while it waits for a lock. */
export const BUSY_TIMEOUT_MS = 25;
const MAX_IDLE_LOG_BYTES = 16 << 20;

/** One of the three files that SQLite keeps open. */
export type Part = 'database' | 'log' | 'index';

/** Opens a database whose syncs reach the disk. On macOS a plain `fsync` stops at the drive's cache. */
export function openDatabase(path: string, options: Database.Options = {}): Database.Database {
  const database = new Sqlite(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  try {
    database.exec('pragma fullfsync = ON; pragma checkpoint_fullfsync = ON; pragma foreign_keys = ON');
    // The first read opens the log and its index, if there are any.
    database.pragma('schema_version');
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** An open SQLite file, which knows whether its path still leads to it. */
export class Connection {
  readonly path: string;
  readonly database: Database.Database;
  readonly statements: SqliteDatabase;
  readonly #inodes = new Map<Part, bigint | undefined>();
  readonly #readers = new Set<Database.Database>();
  /** Idle, and read-only, so that it cannot delete the log if it is the last to close. */
  #standby?: Database.Database;
  #generation = 0;

  constructor(path: string) {
    this.path = path;
    this.database = openDatabase(path, { fileMustExist: true });
    this.statements = withStatementCache(this.database);
    this.#inodes.set('database', inodeOf(path));
  }

  /** Whether `useLog` has been called. */
  get usesLog(): boolean {
    return this.#standby !== undefined;
  }

  /** Switches to write-ahead logging. That writes to the file, so it must be known to be a store. */
  useLog(): void {
    if (this.usesLog) return;
    this.database.exec(
      `pragma journal_size_limit = ${MAX_IDLE_LOG_BYTES}; pragma journal_mode = WAL; pragma synchronous = NORMAL`,
    );
    this.#generation = this.#readGeneration();
    this.#standby = this.openReader();
    for (const part of ['log', 'index'] as const) this.#inodes.set(part, inodeOf(this.pathOf(part)) ?? -1n);
  }

  pathOf(part: Part): string {
    return part === 'database' ? this.path : this.path + SUFFIXES[part];
  }

  /** Whether a file that is open has been deleted or replaced. */
  hasLost(part: Part): boolean {
    return this.#inodes.has(part) && inodeOf(this.pathOf(part)) !== this.#inodes.get(part);
  }

  /** A second connection, which is closed with this one at the latest. */
  openReader(): Database.Database {
    for (const reader of this.#readers) if (!reader.open) this.#readers.delete(reader);
    const reader = openDatabase(this.path, { readonly: true });
    this.#readers.add(reader);
    return reader;
  }

  /** Writes all that is committed into an empty file. It needs no path to the original, and works in a transaction. */
  copyTo(path: string): void {
    (this.#standby as Database.Database).prepare('vacuum into ?').run(path);
  }

  /** Tells the other processes that have this deleted file open that the one at its path continues it. */
  markSuperseded(): void {
    this.database.pragma(`user_version = ${this.#readGeneration() + 1}`);
  }

  get isSuperseded(): boolean {
    return this.#readGeneration() !== this.#generation;
  }

  /** The last connection of all folds the log into the database, and deletes it. */
  close(): void {
    for (const reader of this.#readers) reader.close();
    this.database.close();
  }

  /** Closes without touching any file, for when those at the path may be another's. */
  abandon(): void {
    this.database.close();
    for (const reader of this.#readers) reader.close();
  }

  #readGeneration(): number {
    return this.database.pragma('user_version', { simple: true }) as number;
  }
}
