import { lstat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { localFiles } from './local-files.js';
import { isWithin } from './mounts.js';

const MAX_POINTER_BYTES = 8_192;

/**
 * What git needs to read in order to work in a folder. The search ends below any of `limits`, since a repository of a
 * whole home is not the workspace's. A link may be an agent's, so none is followed.
 */
export async function gitPaths(
  workspace: string,
  writable: readonly string[],
  limits: readonly string[],
): Promise<string[]> {
  const found: string[] = [];
  for (let folder = workspace; ; folder = dirname(folder)) {
    const dotGit = join(folder, '.git');
    const stats = await lstat(dotGit).catch(() => undefined);
    if (!writable.some((open) => isWithin(open, folder))) found.push(...(await rulesIn(folder)));
    if (stats?.isDirectory()) return [...found, dotGit];
    if (stats?.isFile()) {
      found.push(dotGit);
      const common = await repositoryOf(dotGit, writable).catch(() => undefined);
      if (common) return [...found, common];
    }
    // A submodule's git folder lies in that of a repository further up.
    if (limits.some((limit) => isWithin(dirname(folder), limit)))
      return found.filter((path) => basename(path) === '.git');
  }
}

async function rulesIn(folder: string): Promise<string[]> {
  const paths = ['.gitignore', '.gitattributes'].map((name) => join(folder, name));
  const stats = await Promise.all(paths.map((path) => lstat(path).catch(() => undefined)));
  return paths.filter((_, index) => stats[index]?.isFile());
}

/** An agent may have written a `.git` file, so it counts only if the repository, which it cannot write, points back. */
async function repositoryOf(dotGit: string, writable: readonly string[]): Promise<string | undefined> {
  const own = await targetOf(dotGit, 'gitdir: ');
  if (!own || basename(dirname(own)) !== 'worktrees' || writable.some((open) => isWithin(open, own))) return undefined;
  const common = dirname(dirname(own));
  const isRepository = (await localFiles.typeOf(join(common, 'HEAD'))) === 'file';
  return isRepository && (await targetOf(join(own, 'gitdir'), '')) === dotGit ? common : undefined;
}

async function targetOf(file: string, prefix: string): Promise<string | undefined> {
  const text = await localFiles.read(file, MAX_POINTER_BYTES);
  if (!text?.startsWith(prefix)) return undefined;
  return localFiles.realPath(resolve(dirname(file), text.slice(prefix.length).replace(/[\r\n]+$/, '')));
}
