import { lstatSync, readlinkSync } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';

/** The kernel gives up after as many links. */
const MAX_LINKS = 40;

/**
 * If every path really leads inside the workspace, the names below it on the way to each; otherwise undefined.
 * Programs differ on whether `link/..` follows the link first, so both readings must stay inside.
 */
export function pathsWithin(workspace: string, paths: readonly string[]): string[][] | undefined {
  const below = (path: string): string[] => relative(workspace, path).split(sep);
  try {
    // A tool may expand `~` where the file system would not.
    if (paths.some((path) => path.startsWith('~'))) return undefined;
    const real = paths
      .flatMap((path) => [follow(workspace, path), follow(workspace, resolve(workspace, path))])
      .map(below);
    if (real.some(([first]) => first === '..')) return undefined;
    // The names as given count too: a settings folder may be a link to a folder of another name.
    return [...real, ...paths.map((path) => below(resolve(workspace, path)))];
  } catch {
    return undefined;
  }
}

/** Like `realpath`, but the file need not exist, and a link to a missing file leads to where it would be created. */
function follow(base: string, path: string, budget = { links: MAX_LINKS }): string {
  let current = isAbsolute(path) ? sep : base;
  for (const name of path.split(sep)) {
    const next = join(current, name);
    if (!lstatSync(next, { throwIfNoEntry: false })?.isSymbolicLink()) current = next;
    else if (budget.links-- > 0) current = follow(current, readlinkSync(next), budget);
    else throw new Error('Too many symbolic links');
  }
  return current;
}
