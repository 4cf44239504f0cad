import { createHash } from 'node:crypto';
import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Files, ReinsError } from '../../machines/contract/index.js';

const MAX_FILES = 1_000;
const MAX_BYTES = 16 << 20;

/** What a folder may hold that is no part of what it offers, and may be secret. */
const LEFT_OUT = /^\.(git|env(\..*)?)$/;

type Entry = { name: string; data: Buffer; mode: number };

/** Copies a folder of the host's to a path under `root` that only its content decides, unless it is there already. */
export async function copyFolder(folder: string, files: Files, root: string): Promise<string> {
  const entries = await readTree(folder);
  const hash = createHash('sha256').update(basename(folder));
  for (const { name, data, mode } of entries) hash.update(`\0${name}\0${mode}\0${data.length}\0`).update(data);
  const parent = join(root, hash.digest('hex').slice(0, 24));
  const [copy, done] = [join(parent, basename(folder)), `${parent}.done`];
  if (await files.typeOf(done)) return copy;
  await files.makeFolder(copy);
  await Promise.all(entries.map(({ name, data, mode }) => files.write(join(copy, name), data, mode)));
  await files.write(done, '');
  return copy;
}

/** Links are left out, as they may lead anywhere. */
async function readTree(folder: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  let bytes = 0;
  const pending = [''];
  for (const parent of pending) {
    for (const entry of await readdir(join(folder, parent), { withFileTypes: true })) {
      const name = join(parent, entry.name);
      if (LEFT_OUT.test(entry.name)) continue;
      if (entry.isDirectory()) pending.push(name);
      if (!entry.isFile()) continue;
      const { size, mode } = await stat(join(folder, name));
      bytes += size;
      if (bytes > MAX_BYTES || entries.length >= MAX_FILES) {
        throw new ReinsError('invalid_options', `${folder} has over ${MAX_FILES} files or 16 MiB, too much to copy.`);
      }
      entries.push({ name, data: await readFile(join(folder, name)), mode: mode & 0o700 });
    }
  }
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}
