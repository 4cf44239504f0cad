import { dirname } from 'node:path';
import type Database from 'better-sqlite3';
import { BUSY_TIMEOUT_MS } from './connection.js';
import { Sqlite } from './driver.js';
import { createIfMissing, inodeOf, makeFolder } from './side-files.js';

/**
 * An empty file that processes lock, made again if it is deleted. The kernel drops a lock when its process dies.
 * Node cannot lock a file, so SQLite does. Taking a lock fails with `SQLITE_BUSY` if another is in the way.
 */
export class LockFile {
  readonly #path: string;
  #open?: { database: Database.Database; inode: bigint | undefined; read: Database.Statement };

  constructor(path: string) {
    this.#path = path;
  }

  /** Takes a lock, in place of any that is held. */
  lock(mode: 'shared' | 'exclusive'): void {
    this.unlock();
    const { database, read } = this.#current();
    database.exec(mode === 'shared' ? 'begin' : 'begin exclusive');
    try {
      read.get();
    } catch (error) {
      this.unlock();
      throw error;
    }
  }

  unlock(): void {
    if (this.#open?.database.inTransaction) this.#open.database.exec('rollback');
  }

  close(): void {
    this.#open?.database.close();
    this.#open = undefined;
  }

  #current(): { database: Database.Database; read: Database.Statement } {
    if (this.#open?.inode !== undefined && this.#open.inode === inodeOf(this.#path)) return this.#open;
    makeFolder(dirname(this.#path));
    createIfMissing(this.#path);
    const inode = inodeOf(this.#path);
    const database = new Sqlite(this.#path, { fileMustExist: true, timeout: BUSY_TIMEOUT_MS });
    try {
      database.pragma('journal_mode = MEMORY');
      const read = database.prepare('select 1 from sqlite_master');
      this.close();
      this.#open = { database, inode, read };
      return this.#open;
    } catch (error) {
      database.close();
      throw error;
    }
  }
}
