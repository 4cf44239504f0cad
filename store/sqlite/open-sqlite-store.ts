import { constants } from 'node:fs';
import { access, chmod, realpath, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import Database from 'better-sqlite3';
import { CompiledQuery, type DatabaseConnection, type Driver, Kysely, SqliteDialect, SqliteDriver } from 'kysely';
import { ReinsError } from '../../machines/errors.js';
import { DEFAULT_TIMEOUTS } from '../../machines/timeouts.js';
import { whileBusy } from '../access.js';
import type { Janitor, Locks } from '../backend.js';
import { type Flavour, migrate, readFormat } from '../migrations.js';
import type { Db, Schema } from '../schema.js';
import { SqlStore } from '../sql-store.js';
import type { Store } from '../store.js';
import { explainSqliteError } from './explain-sqlite-error.js';
import { lockFileHolders, soleHolder } from './holders.js';
import { withStatementCache } from './statement-cache.js';

/** The driver is synchronous, so every session stands still while it waits for a lock. */
const BUSY_TIMEOUT_MS = 25;
const PAGES_PER_SHRINK = 2_000;
const MAX_IDLE_LOG_BYTES = 16 << 20;

const flavour: Flavour = {
  container: 'file',
  types: { text: 'text', key: 'integer', time: 'bigint' },
  numbered: (column, unique) => (unique ? column.autoIncrement() : column),
  tables: async (db) => (await db.introspection.getTables()).map((table) => table.name),
};

/** A transaction takes the one write lock when it begins, which leaves nothing to lock. */
const noLocks: Locks = { sessions: async () => [], name: async () => {} };

/** Opens a SQLite file, or `':memory:'`, as a store. A file that it refuses is left as it was. */
export async function openSqliteStore(location: string, janitor: Janitor): Promise<Store> {
  const inMemory = location === ':memory:';
  const name = inMemory ? 'The in-memory store' : `The store ${resolve(location)}`;
  const explain = (error: unknown): ReinsError => explainSqliteError(error, name);
  let database: Database.Database | undefined;
  try {
    const path = inMemory ? location : await prepareFile(resolve(location), name);
    const opened = new Database(path, { timeout: BUSY_TIMEOUT_MS });
    database = opened;
    const db = new Kysely<Schema>({ dialect: new ImmediateDialect(opened) });
    const patienceMs = DEFAULT_TIMEOUTS.store;
    await whileBusy(patienceMs, () =>
      prepareDatabase(opened, db, name).catch((error) => Promise.reject(explain(error))),
    );
    const holders = inMemory ? soleHolder : lockFileHolders(`${path}-holders`);
    const count = (pragma: string): number => opened.pragma(pragma, { simple: true }) as number;
    const used = async (): Promise<number> => (count('page_count') - count('freelist_count')) * count('page_size');
    const vacuum = async (): Promise<boolean> => {
      const free = count('freelist_count');
      opened.exec(`pragma incremental_vacuum(${PAGES_PER_SHRINK}); pragma wal_checkpoint(truncate)`);
      return [0, free].includes(count('freelist_count'));
    };
    return new SqlStore({
      db,
      retention: inMemory ? 'memory' : 'disk',
      holders,
      explain,
      patienceMs,
      locks: noLocks,
      // It takes the connection, so that no transaction is open.
      space: { used, shrink: () => db.connection().execute(vacuum) },
      transact: (_holder, work, synced) => (synced ? transactSynced(opened, db, work) : db.transaction().execute(work)),
      ...janitor,
      ...(!inMemory && { file: path, identity: path }),
    });
  } catch (error) {
    database?.close();
    throw explain(error);
  }
}

/** Creates the file private if it is new, and returns its real path. SQLite gives its side files the same mode. */
async function prepareFile(path: string, name: string): Promise<string> {
  const refuse = (reason: string): ReinsError => new ReinsError('store', `${name} ${reason}`, { retryable: false });
  // `wx` never opens an existing file: closing one would drop the locks that this process holds on it.
  await writeFile(path, '', { flag: 'wx', mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') throw refuse(`cannot be created: the folder ${dirname(path)} does not exist.`);
    if (error.code !== 'EEXIST') throw error;
  });
  const file = await stat(path);
  if (file.isDirectory()) throw refuse('is a folder. Give the path of a database file.');
  // Root passes `access` whatever the mode says.
  if ((file.mode & 0o222) === 0) throw refuse('is read-only. Make it writable, or use a copy.');
  await access(path, constants.R_OK | constants.W_OK);
  // An empty file, as `touch` or `mktemp` makes, is as good as new.
  if (file.size === 0 && file.isFile() && file.uid === process.getuid?.()) await chmod(path, 0o600);
  return realpath(path);
}

async function prepareDatabase(database: Database.Database, db: Db, name: string): Promise<void> {
  // It can be chosen only while a database is empty.
  if ((await readFormat(db, name, flavour)) === 0) database.pragma('auto_vacuum = INCREMENTAL');
  database.pragma(`journal_size_limit = ${MAX_IDLE_LOG_BYTES}`);
  database.pragma('journal_mode = WAL');
  database.pragma('synchronous = NORMAL');
  database.pragma('foreign_keys = ON');
  await db.transaction().execute((transaction) => migrate(transaction, name, flavour));
}

/** SQLite takes the setting only between transactions, so the connection is held around both changes. */
function transactSynced<T>(database: Database.Database, db: Db, work: (db: Db) => Promise<T>): Promise<T> {
  return db.connection().execute(async (held) => {
    database.exec('pragma synchronous = FULL');
    try {
      return await held.transaction().execute(work);
    } finally {
      database.exec('pragma synchronous = NORMAL');
    }
  });
}

class ImmediateDialect extends SqliteDialect {
  readonly #database: Database.Database;

  constructor(database: Database.Database) {
    super({ database });
    this.#database = database;
  }

  override createDriver(): Driver {
    const database = this.#database;
    return new (class extends SqliteDriver {
      /** A deferred transaction that reads and then writes fails at once if another writer got in between. */
      override async beginTransaction(connection: DatabaseConnection): Promise<void> {
        await connection.executeQuery(CompiledQuery.raw('begin immediate'));
      }

      /** SQLite rolls back by itself on a full disk, and a second rollback would hide that cause. */
      override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
        if (database.inTransaction) await super.rollbackTransaction(connection);
      }
    })({ database: withStatementCache(database) });
  }
}
