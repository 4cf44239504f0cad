import type Database from 'better-sqlite3';
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
} from 'kysely';
import { StoreBusyError } from '../errors.js';

/** Lends a database to one query or transaction at a time. It may be another connection each time. */
export interface DatabaseSource {
  readonly connection: { database: Database.Database; statements: SqliteDatabase };
  acquire(): Promise<void>;
  release(): void;
  /** Asked once a transaction has the write lock. If not, it is tried again. */
  mayWrite(): boolean;
  close(): Promise<void>;
}

/** Kysely's SQLite dialect over a source. The source is left open when Kysely is destroyed. */
export class SourceDialect extends SqliteDialect {
  readonly #driver: Driver;

  constructor(source: DatabaseSource) {
    const database: SqliteDatabase = { prepare: (sql) => source.connection.statements.prepare(sql), close: () => {} };
    super({ database });
    this.#driver = new SourceDriver(source, database);
  }

  override createDriver(): Driver {
    return this.#driver;
  }
}

class SourceDriver extends SqliteDriver {
  readonly #source: DatabaseSource;
  #isDestroyed = false;

  constructor(source: DatabaseSource, database: SqliteDatabase) {
    super({ database });
    this.#source = source;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const connection = await super.acquireConnection();
    try {
      if (this.#isDestroyed) throw new Error('The database is closed.');
      await this.#source.acquire();
      return connection;
    } catch (error) {
      await super.releaseConnection();
      throw error;
    }
  }

  override async releaseConnection(): Promise<void> {
    try {
      this.#source.release();
    } finally {
      await super.releaseConnection();
    }
  }

  /** A deferred transaction that reads and then writes fails at once if another writer got in between. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
    let mayWrite = false;
    try {
      mayWrite = this.#source.mayWrite();
    } finally {
      if (!mayWrite) await this.rollbackTransaction(connection);
    }
    if (!mayWrite) throw new StoreBusyError("The store's file was deleted during a write.", null);
  }

  /** SQLite rolls back by itself on a full disk, and a second rollback would hide that cause. */
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    if (this.#source.connection.database.inTransaction) await super.rollbackTransaction(connection);
  }

  override async destroy(): Promise<void> {
    this.#isDestroyed = true;
  }
}
