import { randomUUID } from 'node:crypto';
import { existsSync, lstatSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type Database from 'better-sqlite3';
import { messageOf, ReinsError } from '../../machines/contract/index.js';
import { openDatabase } from './connection.js';
import { createIfMissing, filesOfStore, SUFFIXES, syncFolder } from './side-files.js';

/** Drops what would have whoever opens the copy act on the original's processes, folders or callers. */
const DETACH = `pragma synchronous = FULL;
  delete from sessions where pending = 1;
  delete from messages;
  delete from named_locks;
  update sessions set traces = null, holder = case when holder is not null then 'backup' end;
  pragma journal_mode = DELETE`;

/** Makes a backup at an absolute path, whole or not at all. `copy` fills an empty file with one state of the store. */
export async function writeBackup(path: string, copy: (draft: string) => Promise<unknown>): Promise<void> {
  const folder = dirname(path);
  const draft = join(folder, `.reins-backup-${randomUUID()}`);
  const taken = (file: string): ReinsError =>
    new ReinsError('conflict', `${file} exists, and a backup overwrites nothing. Remove it, or give another path.`);
  try {
    if (!existsSync(folder)) throw new Error(`the folder ${folder} does not exist.`);
    // SQLite would apply a log that was left there to the backup.
    for (const file of [path, path + SUFFIXES.log]) if (lstatSync(file, { throwIfNoEntry: false })) throw taken(file);
    createIfMissing(draft);
    try {
      await copy(draft);
      detach(draft);
      if (!createIfMissing(path)) throw taken(path);
      renameSync(draft, path);
    } finally {
      for (const file of filesOfStore(draft)) rmSync(file, { force: true });
    }
    syncFolder(folder);
  } catch (cause) {
    if (cause instanceof ReinsError) throw cause;
    throw new ReinsError('store', `The backup ${path} could not be made: ${messageOf(cause)}`, { cause });
  }
}

/** Copies a few pages at a time, within one read transaction, so that writers neither wait nor make it start again. */
export async function copyAndClose(reader: Database.Database, draft: string): Promise<void> {
  try {
    reader.exec('begin; select 1 from sqlite_master');
    await reader.backup(draft);
  } finally {
    reader.close();
  }
}

function detach(path: string): void {
  const database = openDatabase(path);
  try {
    database.exec(DETACH);
  } finally {
    database.close();
  }
}
