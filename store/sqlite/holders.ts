import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type Database from 'better-sqlite3';
import type { Holders } from '../sql/backend.js';
import { Sqlite } from './driver.js';
import { isLocked } from './explain-sqlite-error.js';
import { LockFile } from './lock-file.js';
import { hasOpen } from './open-files.js';
import { SUFFIXES } from './side-files.js';
import type { StoreFile } from './store-file.js';

/** A younger file may belong to a store that has created it and is about to lock it. */
const SWEEP_AGE_MS = 60_000;
/** A holder's name. The first release put no pid in it. */
const NAME = /^[0-9a-f-]{36}(?:\.(\d+))?$/;

/** The holders of an in-memory database, which no other process can open. */
export const soleHolder: Holders = { self: 'memory', dead: async () => [], isLocal: () => true, close: () => {} };

/**
 * Each open store locks an empty file of its own. A probe of that lock is exact where a pid is not: across containers,
 * reboots and reused pids. But a living process loses the lock if it reads the file, or if the file is deleted. So it
 * takes the lock again at each inspection, and is not dead while it is seen to have the file open.
 */
export async function lockFileHolders(file: StoreFile): Promise<Holders> {
  const folder = file.path + SUFFIXES.holders;
  const self = `${randomUUID()}.${process.pid}`;
  const dead = async (holders: string[]): Promise<string[]> => {
    const suspects: string[] = [];
    for (const name of holders) if (name !== self && !(await seemsAlive(folder, name))) suspects.push(name);
    // A holder lets go of its lock for a moment as it takes it again, which it does inside the gate.
    return suspects.length === 0 ? [] : file.alone(() => suspects.filter((name) => !isHeld(join(folder, name))));
  };
  for (const name of await dead(oldFilesIn(folder))) rmSync(join(folder, name), { force: true });

  const own = new LockFile(join(folder, self));
  const lock = (): void => own.lock('exclusive');
  lock();
  file.chores.add(lock);
  return {
    self,
    dead,
    isLocal: () => true,
    close: () => {
      file.chores.delete(lock);
      own.close();
      rmSync(join(folder, self), { force: true });
    },
  };
}

function oldFilesIn(folder: string): string[] {
  const ageOf = (name: string): number =>
    Date.now() - (statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
  return readdirSync(folder).filter((name) => NAME.test(name) && ageOf(name) > SWEEP_AGE_MS);
}

async function seemsAlive(folder: string, name: string): Promise<boolean> {
  const [path, pid] = [join(folder, name), NAME.exec(name)?.[1]];
  return isHeld(path) || (pid !== undefined && hasOpen(Number(pid), path));
}

function isHeld(path: string): boolean {
  let probe: Database.Database | undefined;
  try {
    probe = new Sqlite(path, { readonly: true, timeout: 0 });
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
