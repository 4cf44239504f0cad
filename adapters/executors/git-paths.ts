import { basename, dirname, join, resolve } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { localFiles } from './local-files.js';
import { accessAt, isWithin, type Mount } from './mounts.js';

const MAX_POINTER_BYTES = 8_192;

/**
 * What git needs to read in order to work in a folder. The search ends below any of `limits`, since a repository of a
 * whole home is not the workspace's. A link may be an agent's, so none is followed.
 */
export async function gitPaths(
  workspace: string,
  writable: readonly string[],
  limits: readonly string[],
  files: Files = localFiles,
): Promise<string[]> {
  const found: string[] = [];
  for (let folder = workspace; ; folder = dirname(folder)) {
    const dotGit = join(folder, '.git');
    const type = await ownTypeOf(files, dotGit);
    if (!writable.some((open) => isWithin(open, folder))) found.push(...(await rulesIn(files, folder)));
    if (type === 'folder') return [...found, dotGit];
    if (type === 'file') {
      found.push(dotGit);
      const common = await repositoryOf(files, dotGit, writable).catch(() => undefined);
      if (common) return [...found, common];
    }
    // A submodule's git folder lies in that of a repository further up.
    if (limits.some((limit) => isWithin(dirname(folder), limit)))
      return found.filter((path) => basename(path) === '.git');
  }
}

/** A checkout, and the folder that has its index. */
export interface WorkingTree {
  top: string;
  gitDir: string;
}

/**
 * The working trees at and above a folder, the nearest first. A linked worktree is no part of a checkout that it lies
 * in, although it shares that one's git folder.
 */
export async function workingTrees(folder: string): Promise<WorkingTree[]> {
  const dotGit = join(folder, '.git');
  const gitDir = (await ownTypeOf(localFiles, dotGit)) && ((await targetOf(localFiles, dotGit, 'gitdir: ')) ?? dotGit);
  const isTop = dirname(folder) === folder || (gitDir && basename(dirname(gitDir)) === 'worktrees');
  const above = isTop ? [] : await workingTrees(dirname(folder));
  return gitDir ? [{ top: folder, gitDir }, ...above] : above;
}

/** Those whose git folders are writable, so that a command there can commit. */
export async function committableTrees(folder: string, mounts: readonly Mount[]): Promise<WorkingTree[]> {
  return (await workingTrees(folder)).filter(({ gitDir }) => accessAt(mounts, gitDir) === 'writable');
}

/** A git folder, and those of its submodules at any depth. */
export async function withSubmodules(gitDir: string): Promise<string[]> {
  // A submodule's name may have slashes.
  const below = async (folder: string): Promise<string[]> => {
    if ((await ownTypeOf(localFiles, folder)) !== 'folder') return [];
    const names = await localFiles.list(folder);
    if (names.includes('HEAD')) return withSubmodules(folder);
    return (await Promise.all(names.map((name) => below(join(folder, name))))).flat();
  };
  return (await localFiles.typeOf(join(gitDir, 'HEAD'))) ? [gitDir, ...(await below(join(gitDir, 'modules')))] : [];
}

async function rulesIn(files: Files, folder: string): Promise<string[]> {
  const paths = ['.gitignore', '.gitattributes'].map((name) => join(folder, name));
  const types = await Promise.all(paths.map((path) => ownTypeOf(files, path)));
  return paths.filter((_, index) => types[index] === 'file');
}

/** What is at a path in a real folder, unless that is a link. */
export async function ownTypeOf(files: Files, path: string): ReturnType<Files['typeOf']> {
  const [type, real] = await Promise.all([files.typeOf(path), files.realPath(path).catch(() => undefined)]);
  return real === path ? type : undefined;
}

/** An agent may have written a `.git` file, so it counts only if the repository, which it cannot write, points back. */
async function repositoryOf(files: Files, dotGit: string, writable: readonly string[]): Promise<string | undefined> {
  const own = await targetOf(files, dotGit, 'gitdir: ');
  if (!own || basename(dirname(own)) !== 'worktrees' || writable.some((open) => isWithin(open, own))) return undefined;
  const common = dirname(dirname(own));
  const isRepository = (await files.typeOf(join(common, 'HEAD'))) === 'file';
  return isRepository && (await targetOf(files, join(own, 'gitdir'), '')) === dotGit ? common : undefined;
}

async function targetOf(files: Files, file: string, prefix: string): Promise<string | undefined> {
  const text = await files.read(file, MAX_POINTER_BYTES);
  if (!text?.startsWith(prefix)) return undefined;
  return files.realPath(resolve(dirname(file), text.slice(prefix.length).replace(/[\r\n]+$/, '')));
}
