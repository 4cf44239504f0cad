import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Files, PathGlob } from '../../machines/contract/index.js';
import { tempRootNames } from '../process/temp-root.js';

/**
 * If every path really leads inside the workspace, the names below it on the way to each; otherwise undefined.
 * Programs differ on whether `link/..` follows the link first, so both readings must stay inside.
 */
export async function pathsWithin(
  files: Pick<Files, 'realPath'>,
  workspace: string,
  paths: readonly string[],
): Promise<string[][] | undefined> {
  const below = (path: string): string[] => relative(workspace, path).split(sep);
  // A tool may expand `~` where the file system would not.
  if (paths.some((path) => path.startsWith('~'))) return undefined;
  const readings = paths.flatMap((path) => [
    isAbsolute(path) ? path : workspace + sep + path,
    resolve(workspace, path),
  ]);
  const found = await Promise.all([...new Set(readings)].map((path) => files.realPath(path))).catch(() => undefined);
  const real = found?.map(below);
  if (!real || real.some(([first]) => first === '..')) return undefined;
  // The names as given count too: a settings folder may be a link to a folder of another name.
  return [...real, ...paths.map((path) => below(resolve(workspace, path)))];
}

/** Those of Reins' own files that lie below a folder, by their paths from it. All are given as real paths. */
export function privateWithin(folder: string, privatePaths: readonly string[]): string[] {
  return privatePaths
    .map((path) => relative(folder, path))
    .filter((path) => path !== '' && path.split(sep)[0] !== '..');
}

/** The temporary files of any host below a folder. The folder itself may lie among them. */
export function tempRootsBelow(folder: string, privatePaths: readonly string[]): PathGlob[] {
  return tempRootNames(privatePaths).map((name) => ({ base: folder, names: ['**', name] }));
}

/** Whether a path has these names in a row, and so is or lies in the folder that they end with. */
export function passesThrough(path: string, ...names: string[]): boolean {
  return `${path}${sep}`.includes(['', ...names, ''].join(sep));
}
