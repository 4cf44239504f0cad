import { constants, existsSync, rmSync } from 'node:fs';
import { access, chmod, realpath, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { Kysely, sql } from 'kysely';
import { DEFAULT_TIMEOUTS, ReinsError } from '../../machines/contract/index.js';
import { GitExclusion } from '../git-exclusion.js';
import { whileBusy } from '../sql/access.js';
import type { Holders, Janitor, Locks, Space } from '../sql/backend.js';
import { type Flavour, migrate, readFormat } from '../sql/migrations.js';
import type { Db, Schema } from '../sql/schema.js';
import { SqlStore } from '../sql/sql-store.js';
import type { Store } from '../store.js';
import { copyAndClose, writeBackup } from './backup.js';
import { openDatabase } from './connection.js';
import { type DatabaseSource, SourceDialect } from './dialect.js';
import { explainSqliteError } from './explain-sqlite-error.js';
import { lockFileHolders, soleHolder } from './holders.js';
import { networkMountOf } from './network-mounts.js';
import { createIfMissing, SUFFIXES } from './side-files.js';
import { withStatementCache } from './statement-cache.js';
import { StoreFile } from './store-file.js';

const PAGES_PER_SHRINK = 2_000;

/** Kysely's introspection would also read every column of every table. */
const TABLES = sql<{ name: string }>`
  select name from sqlite_master where type in ('table', 'view') and name not like 'sqlite_%'`;

const flavour: Flavour = {
  container: 'file',
  types: { text: 'text', key: 'integer', time: 'bigint', bytes: 'blob' },
  numbered: (column, unique) => (unique ? column.autoIncrement() : column),
  tables: async (db) => (await TABLES.execute(db)).rows.map((table) => table.name),
};

/** A transaction takes the one write lock when it begins, which leaves nothing to lock. */
const noLocks: Locks = { sessions: async () => [], name: async () => {} };

/** Opens a SQLite file, or `':memory:'`, as a store. A file that it refuses is left as it was. */
export async function openSqliteStore(location: string, janitor: Janitor): Promise<Store> {
  const inMemory = location === ':memory:';
  // The driver drops space at the end of a name.
  const given = resolve(location).trimEnd();
  const name = inMemory ? 'The in-memory store' : `The store ${given}`;
  const explain = (error: unknown): ReinsError => explainSqliteError(error, name);
  const explained = (error: unknown): Promise<never> => Promise.reject(explain(error));
  const patienceMs = DEFAULT_TIMEOUTS.store;
  const patiently = <T>(attempt: () => Promise<T>): Promise<T> =>
    whileBusy(patienceMs, () => attempt().catch(explained));

  const path = inMemory ? undefined : await prepareFile(given, name).catch(explained);
  const hadHolders = path === undefined || existsSync(path + SUFFIXES.holders);
  const file = path === undefined ? undefined : StoreFile.at(path);
  const source = file ?? (await patiently(async () => memorySource()));
  const db = new Kysely<Schema>({ dialect: new SourceDialect(source) });
  let holders: Holders;
  try {
    await patiently(() => prepareDatabase(db, source, name, file));
    holders = file ? await patiently(() => lockFileHolders(file)) : soleHolder;
  } catch (error) {
    await source.close();
    if (!hadHolders && !explain(error).retryable) rmSync(path + SUFFIXES.holders, { recursive: true, force: true });
    throw error;
  }
  return new SqlStore({
    db,
    retention: inMemory ? 'memory' : 'disk',
    holders: { ...holders, close: () => source.close().finally(() => holders.close()) },
    explain,
    patienceMs,
    locks: noLocks,
    space: spaceOf(db, source),
    transact: (_holder, work, synced) => (synced ? transactSynced(source, db, work) : db.transaction().execute(work)),
    backup: (target) =>
      writeBackup(target, (draft) =>
        file
          ? patiently(() => db.connection().execute(async () => file.connection.openReader())).then((reader) =>
              copyAndClose(reader, draft),
            )
          : db.connection().execute(() => source.connection.database.backup(draft)),
      ),
    ...janitor,
    ...(path && { file: path, identity: path }),
  });
}

function memorySource(): DatabaseSource {
  const database = openDatabase(':memory:');
  return {
    connection: { database, statements: withStatementCache(database) },
    acquire: async () => {},
    release: () => {},
    mayWrite: () => true,
    close: async () => void database.close(),
  };
}

/** Creates the file private if it is new, and returns its real path. SQLite gives its side files the same mode. */
async function prepareFile(path: string, name: string): Promise<string> {
  const refuse = (reason: string): ReinsError => new ReinsError('store', `${name} ${reason}`, { retryable: false });
  await StoreFile.inspectAll();
  const folder = await realpath(dirname(path)).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT' ? refuse(`cannot be created: the folder ${dirname(path)} does not exist.`) : error;
  });
  const named = join(folder, basename(path));
  const real = await realpath(path).catch(() => named);
  const mount = await networkMountOf(real);
  if (mount) {
    throw refuse(
      `is on a network file system (${mount.type} at ${mount.folder}), where SQLite cannot lock or share a file safely. ` +
        'Put it on a local disk, or use PostgreSQL.',
    );
  }
  createIfMissing(path);
  const file = await stat(path);
  if (file.isDirectory()) throw refuse('is a folder. Give the path of a database file.');
  // Root passes `access` whatever the mode says.
  if ((file.mode & 0o222) === 0) throw refuse('is read-only. Make it writable, or use a copy.');
  await access(path, constants.R_OK | constants.W_OK);
  // An empty file, as `touch` or `mktemp` makes, is as good as new.
  if (file.size === 0 && file.isFile() && file.uid === process.getuid?.()) await chmod(path, 0o600);
  // Without its link, the next run would make a new store.
  if (real !== named) new GitExclusion([named]).ensure();
  return real;
}

function prepareDatabase(db: Db, source: DatabaseSource, name: string, file?: StoreFile): Promise<void> {
  return db.connection().execute(async (held) => {
    // It can be chosen only while a database is empty.
    if ((await readFormat(held, name, flavour)) === 0) source.connection.database.pragma('auto_vacuum = INCREMENTAL');
    file?.adopt();
    await held.transaction().execute((transaction) => migrate(transaction, name, flavour));
  });
}

/** Each call takes the connection, so that no transaction is open. */
function spaceOf(db: Db, source: DatabaseSource): Space {
  const count = (pragma: string): number => source.connection.database.pragma(pragma, { simple: true }) as number;
  return {
    used: () =>
      db.connection().execute(async () => (count('page_count') - count('freelist_count')) * count('page_size')),
    shrink: () =>
      db.connection().execute(async () => {
        const free = count('freelist_count');
        source.connection.database.exec(
          `pragma incremental_vacuum(${PAGES_PER_SHRINK}); pragma wal_checkpoint(truncate)`,
        );
        return [0, free].includes(count('freelist_count'));
      }),
  };
}

/** SQLite takes the setting only between transactions, so the connection is held around both changes. */
function transactSynced<T>(source: DatabaseSource, db: Db, work: (db: Db) => Promise<T>): Promise<T> {
  return db.connection().execute(async (held) => {
    const { database } = source.connection;
    database.exec('pragma synchronous = FULL');
    try {
      return await held.transaction().execute(work);
    } finally {
      database.exec('pragma synchronous = NORMAL');
    }
  });
}
