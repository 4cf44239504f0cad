import { randomUUID } from 'node:crypto';
import { renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ReinsError } from '../../machines/contract/index.js';
import { StoreBusyError } from '../errors.js';
import type { Connection } from './connection.js';
import { createIfMissing, SUFFIXES, syncFolder } from './side-files.js';

/** Another file has taken the place of a store that was open, so neither can be written without losing work. */
export class StoreReplacedError extends ReinsError {
  constructor(path: string, rescued: string) {
    super(
      'store',
      `The store ${path} was replaced by another file while it was open. Its sessions are saved in ${rescued}. ` +
        'Stop this program, and move that file back if it is the one that you want.',
      { retryable: false },
    );
  }
}

/**
 * Gets all that a connection has committed back to its path, after one of its files has gone from there. The caller
 * keeps other processes out meanwhile, and then connects anew.
 */
export function repair(connection: Connection): void {
  if (connection.hasLost('database')) restoreDatabase(connection);
  else if (connection.hasLost('log')) foldLog(connection);
  // A lost index is rebuilt from the log by the next connection.
}

/** It writes nothing if the log was deleted by a process that had folded it in already. */
function foldLog(connection: Connection): void {
  const busy = connection.database.pragma('wal_checkpoint(truncate)', { simple: true });
  if (busy) throw new StoreBusyError(`The log of the store ${connection.path} was deleted, and is still in use.`, null);
  if (!connection.hasLost('index')) rmSync(connection.pathOf('index'));
}

function restoreDatabase(connection: Connection): void {
  const { database, path } = connection;
  // Other processes may still have the deleted file open. The lock keeps them from adding to it.
  database
    .transaction(() => {
      if (statSync(path, { throwIfNoEntry: false })?.size) {
        if (connection.isSuperseded) return;
        throw new StoreReplacedError(path, rescue(connection));
      }
      const copy = copyOf(connection);
      for (const part of ['log', 'index'] as const) rmSync(connection.pathOf(part), { force: true });
      renameSync(copy, path);
      syncFolder(dirname(path));
      connection.markSuperseded();
      process.emitWarning(`The store ${path} was deleted while it was open, and has been restored.`, {
        code: 'REINS_STORE',
      });
    })
    .immediate();
}

function rescue(connection: Connection): string {
  const copy = copyOf(connection);
  // SQLite would apply them to the other file.
  for (const part of ['log', 'index'] as const) if (!connection.hasLost(part)) rmSync(connection.pathOf(part));
  return copy;
}

/** It goes into the folder of the gate, which is private and ignored by git. */
function copyOf(connection: Connection): string {
  const copy = join(connection.path + SUFFIXES.holders, `rescued-${randomUUID()}.db`);
  createIfMissing(copy);
  try {
    connection.copyTo(copy);
    return copy;
  } catch (error) {
    rmSync(copy, { force: true });
    throw error;
  }
}
