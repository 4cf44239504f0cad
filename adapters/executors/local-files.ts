import { createReadStream, lstatSync, readlinkSync, realpathSync, type Stats } from 'node:fs';
import { mkdir, readdir, readFile, rm, rmdir, stat, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, sep } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Files } from '../../machines/contract/index.js';

/** The kernel gives up after as many links. */
export const MAX_LINKS = 40;

/** macOS shows the user's folders below this too, by firmlinks, which `realpath` does not follow. */
const DATA_VOLUME = /^\/System\/Volumes\/Data(?=\/)/;

const absent = (): undefined => undefined;

/** The host's own files. */
export const localFiles: Files = {
  async typeOf(path) {
    const own = entryAt(path);
    const stats = own?.isSymbolicLink() ? await stat(path).catch(() => own) : own;
    return stats && (stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other');
  },
  async read(path, maxBytes = Number.POSITIVE_INFINITY) {
    const stats = await stat(path).catch(absent);
    return stats?.isFile() && stats.size <= maxBytes ? readFile(path, 'utf8').catch(absent) : undefined;
  },
  async readBytes(path, start, length) {
    if (!(await stat(path).catch(absent))?.isFile()) return undefined;
    return buffer(createReadStream(path, { start, end: start + length - 1 })).catch(absent);
  },
  list: (path) => readdir(path).catch(() => []),
  async realPath(path) {
    const real = follow(sep, path, { links: MAX_LINKS });
    return process.platform === 'darwin' ? asSpeltOnDisk(real).replace(DATA_VOLUME, '') : real;
  },
  async write(path, data, mode = 0o600) {
    await makeFolder(dirname(path), mode);
    await writeFile(path, data, { mode });
  },
  makeFolder,
  link: (target, path) => symlink(target, path),
  remove: (path) => rm(path, { recursive: true, force: true }),
  removeIfEmpty: (path) => rmdir(path).catch(absent),
};

async function makeFolder(path: string, mode = 0o700): Promise<void> {
  await mkdir(path, { recursive: true, mode: mode & 0o044 ? 0o777 : 0o700 });
}

/** Synchronous, so that a permission is decided in the turn of the event loop that asks for it, which a simulated clock relies on. */
function follow(base: string, path: string, budget: { links: number }): string {
  let current = isAbsolute(path) ? sep : base;
  for (const name of path.split(sep)) {
    const next = join(current, name);
    if (!isLink(next)) current = next;
    else if (budget.links-- > 0) current = follow(current, readlinkSync(next), budget);
    else throw new Error(`${path} has too many symbolic links`);
  }
  return current;
}

/** macOS ignores case and the form of accents, so one file has many paths. What does not exist yet stays as it was given. */
function asSpeltOnDisk(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === sep ? path : join(asSpeltOnDisk(dirname(path)), basename(path));
  }
}

/** Synchronous, since a tool call waits for several of these, and a trip to the thread pool costs many times the look itself. */
function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A path below a file is as missing as one below nothing. */
function isLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return false;
    throw error;
  }
}
