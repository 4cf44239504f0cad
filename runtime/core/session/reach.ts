import { isAbsolute, join, resolve } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { tempRootNames } from '../../../adapters/process/temp-root.js';
import { folded } from '../../../adapters/shared/path-globs.js';
import { pathsWithin } from '../../../adapters/shared/workspace-paths.js';
import type { Ask, Connection, Files } from '../../../machines/contract/index.js';

/** What an action comes to, once its paths have been followed. */
export type Reach = 'read' | 'edit' | 'other';

/** What lies inside for one launch. Each folder is a real path. */
export interface Boundary {
  /** An agent with files of its own can only have their paths followed. */
  files: Pick<Files, 'realPath'> & Partial<Files>;
  workspace: string;
  /** What `~` may stand for. */
  homes: readonly string[];
  /** The folders of granted skills, which may be read like the workspace. */
  readable: readonly string[];
  /** What the agent has saved for itself may be read too. */
  isSavedOutput?: Connection['isSavedOutput'];
  /** Reins' own files, which are never inside. */
  privatePaths: readonly string[];
  /** The names of the files and folders that configure some agent. */
  settingsNames: readonly string[];
  /** The names of the session's host tools. */
  hostTools: readonly string[];
}

/** It is known at once for a request that names no file, and never rejects. */
export function reachOf(ask: Ask, boundary: Boundary | undefined): Reach | Promise<Reach> {
  const { type, paths = [] } = ask.kind === 'approval' ? ask.action : { type: 'other' };
  if ((type !== 'read' && type !== 'edit') || paths.length === 0 || !boundary) return 'other';
  return reachOfPaths(type, paths, boundary);
}

/** The reach of a read or an edit of some paths. */
export async function reachOfPaths(type: 'read' | 'edit', paths: string[], boundary: Boundary): Promise<Reach> {
  return (await (type === 'read' ? mayRead : mayEdit)(boundary, paths)) ? type : 'other';
}

/** Whether a path's names lead into the temporary files of any host, whose `TMPDIR` may lie anywhere. */
export function entersTempRoot({ privatePaths }: Boundary, names: readonly string[]): boolean {
  const roots = tempRootNames(privatePaths);
  return names.some((name) => roots.includes(folded(name)));
}

/** As `pathsWithin`, with Reins' own files left out of the folder. A folder that lies among them, as a worktree may, is whole. */
async function publicPathsWithin(
  boundary: Boundary,
  root: string,
  paths: readonly string[],
): Promise<string[][] | undefined> {
  const { files, privatePaths } = boundary;
  const inside = await pathsWithin(files, root, paths);
  // macOS takes `AGENTS.DB` for `agents.db`.
  const holes = privatePaths.filter((path) => isWithin(root, path)).map(folded);
  // A link from outside the folder may lie among temporary files, as those to a skill's own files do.
  const isPrivate = (names: string[]): boolean =>
    (names[0] !== '..' && entersTempRoot(boundary, names)) ||
    holes.some((hole) => isWithin(hole, folded(join(root, ...names))));
  return inside?.some(isPrivate) ? undefined : inside;
}

/** A relative path is always the workspace's. */
async function mayRead(boundary: Boundary, paths: string[]): Promise<boolean> {
  const { workspace, readable } = boundary;
  const isReadable = async (path: string): Promise<boolean> => {
    const roots = isAbsolute(path) ? [workspace, ...readable] : [workspace];
    const inside = await Promise.all(roots.map((root) => publicPathsWithin(boundary, root, [path])));
    return inside.some(Boolean) || leadsToSavedOutput(boundary, path);
  };
  return (await Promise.all(paths.map(isReadable))).every(Boolean);
}

/** As in `pathsWithin`, both readings of `link/..` count. */
async function leadsToSavedOutput({ files, isSavedOutput }: Boundary, path: string): Promise<boolean> {
  if (!isSavedOutput || !isAbsolute(path)) return false;
  const answers = [...new Set([path, resolve(path)])].map(async (one) => isSavedOutput(await files.realPath(one)));
  return (await Promise.all(answers).catch(() => [false])).every(Boolean);
}

/** A settings folder may be a link to a folder of another name, which is then protected too. */
async function mayEdit(boundary: Boundary, paths: string[]): Promise<boolean> {
  const protectedNames = ['.git', ...boundary.settingsNames];
  const [inside, ...targets] = await Promise.all(
    [paths, ...protectedNames.map((name) => [name])].map((some) =>
      publicPathsWithin(boundary, boundary.workspace, some),
    ),
  );
  const isProtected = (names: string[]): boolean => {
    // macOS takes `.GIT` for `.git`.
    const lower = names.map(folded);
    return (
      protectedNames.some((name) => lower.includes(folded(name))) ||
      targets.some((target) => target?.[0]?.every((part, index) => folded(part) === lower[index]))
    );
  };
  return inside !== undefined && !inside.some(isProtected);
}
