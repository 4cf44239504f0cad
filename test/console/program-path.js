import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** Where the PATH has a program of one of these names. The first is also its Debian package. */
export function programPath(...names) {
  const folders = process.env.PATH.split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error(`There is no ${names.join(' or ')} on the PATH. On Debian: apt-get install ${names[0]}`);
  return found;
}
