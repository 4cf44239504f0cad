import { lstat, mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, resolve } from 'node:path';

/**
 * The folder that holds the temporary folders of all of this user's hosts. With one name for them all, an agent whose
 * workspace holds the system's temporary folder can be kept out of those that are made after its start too.
 */
export function tempRoot(parent: string = tmpdir()): string {
  return resolve(parent, `reins-${process.getuid?.() ?? 0}`);
}

/** The root of a host that has no `TMPDIR`, given another of the same user's. Every agent is kept out of it. */
export function commonRoot(root: string): string {
  return resolve('/tmp', basename(root));
}

/** The names of the roots among Reins' own paths. A host with another `TMPDIR` has a root of the same name there. */
export function tempRootNames(privatePaths: readonly string[]): string[] {
  return [...new Set(privatePaths.map((path) => basename(path)))].filter((name) => /^reins-\d+$/.test(name));
}

/** Makes the root if it is missing. It is never removed, as another host may be about to use it. */
export async function makeTempRoot(root: string): Promise<void> {
  await mkdir(root, { mode: 0o700 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EEXIST') throw error;
  });
  // Anyone can guess the name, and whoever owns it could swap what is in it.
  const found = await lstat(root);
  if (!found.isDirectory() || found.uid !== process.getuid?.()) throw new Error(`${root} is not a folder of your own`);
}
