import { closeSync, fsyncSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';

/** What is added to a store's path for each file and folder that belongs to it. */
export const SUFFIXES = { log: '-wal', index: '-shm', holders: '-holders' };

/** A store's file, and all that may lie beside it. */
export function filesOfStore(path: string): string[] {
  return [path, ...Object.values(SUFFIXES).map((suffix) => path + suffix)];
}

/** Which file a path names now, if any. The number is not used again while the file is open. */
export function inodeOf(path: string): bigint | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

/** Makes a private folder, with any that are missing above it. */
export function makeFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Makes an empty private file. It never opens one that exists: closing that would drop this process's locks on it. */
export function createIfMissing(path: string): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

/** Makes the names in a folder outlast a power cut. */
export function syncFolder(path: string): void {
  const folder = openSync(path, 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}
