import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import {
  covers,
  expandGlob,
  folded,
  foldedGlob,
  reachesInto,
  realFoldersIn,
} from '../../../adapters/shared/path-globs.js';
import type { Files, ListedRule } from '../../../machines/contract/index.js';
import { type Boundary, entersTempRoot, reachOfPaths } from '../session/reach.js';
import type { Match } from './match.js';
import { globsOf } from './path-patterns.js';

/** This bounds the time that a look into a folder can take. */
const MAX_FOLDERS = 500;

/** A path that an action names. */
export interface Located {
  /** Absolute, with its links as they are written. */
  named: string[];
  /** Programs differ on whether `link/..` follows the link first, so there may be several. */
  real: string[];
}

/** Follows a path from a folder. Rejects for a loop of links. */
export async function locate({ files, homes, workspace }: Boundary, path: string, from = workspace): Promise<Located> {
  const inHomes = /^~(\/|$)/.test(path) ? homes.map((home) => home + path.slice(1)) : [];
  const written = [isAbsolute(path) ? path : from + sep + path, ...inHomes];
  const named = written.map((one) => resolve(one));
  const real = await Promise.all([...new Set([...written, ...named])].map((one) => files.realPath(one)));
  return { named, real: [...new Set(real)] };
}

/**
 * Whether a deny or ask rule is about any of some paths. An ask rule may be about what a search of a folder finds,
 * whereas a denied path is left out of that.
 */
export async function restrictsPaths(
  rule: ListedRule,
  paths: readonly Located[],
  boundary: Boundary,
  isSearch = false,
): Promise<Match> {
  if (paths.length === 0) return 'no';
  const globs = (await globsOf(rule, boundary)).map(foldedGlob);
  const all = paths.flatMap(({ named, real }) => [...named, ...real]);
  if (all.some((path) => globs.some((glob) => covers(glob, folded(path))))) return 'yes';
  if (!isSearch || rule.effect === 'deny') return 'no';
  const above = all.filter((path) => globs.some((glob) => reachesInto(glob, folded(path))));
  const types = await Promise.all(above.map((path) => boundary.files.typeOf?.(path) ?? 'folder'));
  return types.includes('folder') ? 'maybe' : 'no';
}

/** Whether any of some paths is a folder in which a rule's path exists. Rejects if there is too much to look through. */
export async function holdsRestricted(
  rule: ListedRule,
  paths: readonly Located[],
  boundary: Boundary,
): Promise<boolean> {
  const all = paths.flatMap(({ real }) => real);
  if (all.length === 0) return false;
  const globs = await globsOf(rule, boundary);
  if (!boundary.files.list) return globs.some(({ base }) => all.some((path) => isWithin(path, base)));
  const files = boundary.files as Files;
  const types = await Promise.all(all.map((path) => files.typeOf(path)));
  const folders = all.filter((_, index) => types[index] === 'folder');
  const isInside = (path: string): boolean => folders.some((folder) => isWithin(folder, path));
  const isOnTheWay = (path: string): boolean => isInside(path) || folders.some((folder) => isWithin(path, folder));
  let walked = 0;
  const foldersIn = async (parent: string): Promise<string[]> => {
    // A read rule is about what a file says, and `**/.env` should not hold up `rm -r node_modules`.
    if (rule.type === 'read') return [];
    if (++walked > MAX_FOLDERS) throw new RangeError('The folder holds too much.');
    return (await realFoldersIn(files, parent)).filter((name) => isOnTheWay(join(parent, name)));
  };
  for (const glob of globs.filter(({ base }) => isOnTheWay(base)))
    if ((await expandGlob(files, glob, foldersIn)).some(isInside)) return true;
  return false;
}

/** Whether some rules open a path. None opens Reins' own files, or lets git's or an agent's settings be edited. */
export async function opensPath(
  rules: readonly ListedRule[],
  type: 'read' | 'edit',
  path: string,
  boundary: Boundary,
): Promise<boolean> {
  const { workspace, settingsNames, privatePaths } = boundary;
  const { named, real } = await locate(boundary, path);
  const globs = (await Promise.all(rules.map((rule) => globsOf(rule, boundary)))).flat();
  // The first reading of `~/x` is a folder of that name, which is rarely what is meant.
  const meant = path.startsWith('~/') ? real.filter((one) => !isWithin(join(workspace, '~'), one)) : real;
  if (meant.length === 0 || !meant.every((one) => globs.some((glob) => covers(glob, one)))) return false;
  const inside = meant.filter((one) => isWithin(workspace, one));
  const outside = meant.filter((one) => !inside.includes(one));
  const guarded = type === 'edit' ? ['.git', ...settingsNames].map(folded) : [];
  const isGuarded = (one: string): boolean =>
    relative(workspace, one)
      .split(sep)
      .some((name) => guarded.includes(folded(name)));
  // A search of a folder above them would show them.
  const holdsOwn = (one: string): boolean => privatePaths.some((own) => isWithin(folded(one), folded(own)));
  if ([...named, ...outside].some(isGuarded) || outside.some((one) => isOwnFile(boundary, one) || holdsOwn(one)))
    return false;
  return inside.length === 0 || (await reachOfPaths(type, inside, boundary)) === type;
}

/** Whether a real path is among Reins' own files. A workspace that lies among them, as a worktree may, is not. */
export function isOwnFile(boundary: Boundary, path: string): boolean {
  const { privatePaths, workspace } = boundary;
  const isInside = isWithin(workspace, path);
  return (
    entersTempRoot(boundary, (isInside ? relative(workspace, path) : path).split(sep)) ||
    privatePaths.some((own) => isWithin(folded(own), folded(path)) && !(isInside && isWithin(own, workspace)))
  );
}
