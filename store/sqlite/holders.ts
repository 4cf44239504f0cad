import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import type { Holders } from '../backend.js';
import { isLocked } from './explain-sqlite-error.js';

/** A younger file may belong to a store that has created it and is about to lock it. */
const SWEEP_AGE_MS = 60_000;

/** The holders of an in-memory database, which no other process can open. */
export const soleHolder: Holders = { self: 'memory', dead: async () => [], isLocal: () => true, close: () => {} };

/**
 * Each open store locks an empty file of its own in `folder`. The kernel drops the lock when the process dies, so
 * a probe is exact where a pid is not: across containers, reboots and reused pids. SQLite is the portable lock.
 */
export function lockFileHolders(folder: string): Holders {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  sweep(folder);
  const self = randomUUID();
  const path = join(folder, self);
  writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  const lock = new Database(path);
  lock.pragma('journal_mode = MEMORY');
  lock.exec('begin exclusive');
  return {
    self,
    dead: async (holders) => holders.filter((holder) => holder !== self && !isHeld(join(folder, holder))),
    isLocal: () => true,
    close: () => {
      lock.close();
      rmSync(path, { force: true });
    },
  };
}

function sweep(folder: string): void {
  for (const name of readdirSync(folder).filter((entry) => /^[0-9a-f-]{36}$/.test(entry))) {
    const path = join(folder, name);
    const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    if (age > SWEEP_AGE_MS && !isHeld(path)) rmSync(path, { force: true });
  }
}

function isHeld(path: string): boolean {
  let probe: Database.Database | undefined;
  try {
    probe = new Database(path, { readonly: true, timeout: 0 });
    probe.pragma('schema_version');
    return false;
  } catch (error) {
    if (isLocked(error)) return true;
    if (existsSync(path)) throw error;
    return false;
  } finally {
    probe?.close();
  }
}
