import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { covers, folded, foldedGlob, reachesInto } from '../../../adapters/shared/path-globs.js';
import type { ListedRule } from '../../../machines/contract/index.js';
import { type Boundary, reachOfPaths } from '../session/reach.js';
import type { Match } from './match.js';
import { globsOf } from './path-patterns.js';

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
export function isOwnFile({ privatePaths, workspace }: Boundary, path: string): boolean {
  return privatePaths.some(
    (own) => isWithin(folded(own), folded(path)) && !(isWithin(own, workspace) && isWithin(workspace, path)),
  );
}
