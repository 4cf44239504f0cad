import { readlink } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { localFiles } from '../../../adapters/executors/local-files.js';
import { isWithin } from '../../../adapters/executors/mounts.js';
import {
  foldersUpFrom,
  type InstructionScope,
  MAX_INSTRUCTION_BYTES,
  repositoryOf,
  targetOf,
} from '../../../adapters/shared/instructions.js';
import { expandGlob } from '../../../adapters/shared/path-globs.js';

/** Only an import of text is followed. A mention such as `@.env` opens nothing. */
const IMPORT = /(?<=^|\s)@((?:\\ |[^\s\\])+?\.(?:mdc?|txt))\b/gi;
const MAX_IMPORT_DEPTH = 5;
const MAX_HOPS = 40;

/**
 * The instruction files between a repository's root and `cwd`, with their imports, and the links that lead to them.
 * `patterns` are globs from each folder. What `isOpen` may be the agent's own work, so it leads to nothing more.
 */
export async function instructionsAbove(
  patterns: readonly string[],
  scope: InstructionScope,
  isOpen: (path: string) => boolean,
): Promise<{ readable: string[]; links: Map<string, string> }> {
  const repository = await repositoryOf(localFiles, scope.cwd, scope);
  const readable = new Set<string>();
  const links = new Map<string, string>();

  async function follow(path: string, hops: { left: number }): Promise<string> {
    if (path === dirname(path)) return path;
    const here = join(await follow(dirname(path), hops), basename(path));
    const target = isOpen(here) ? undefined : await readlink(here).catch(() => undefined);
    return target === undefined || hops.left-- <= 0 ? here : follow(resolve(dirname(here), target), hops);
  }

  async function show(path: string, depth: number): Promise<void> {
    const hops = { left: MAX_HOPS };
    const real = await follow(path, hops);
    if (hops.left < 0) return;
    if (!isWithin(repository, path) || !(await targetOf(localFiles, real, repository, scope))) return;
    if ((await localFiles.typeOf(real)) !== 'file') return;
    if (real !== path) links.set(path, real);
    if (isOpen(real) || readable.has(real)) return;
    readable.add(real);
    const text = depth < MAX_IMPORT_DEPTH ? await localFiles.read(real, MAX_INSTRUCTION_BYTES) : undefined;
    for (const [, name = ''] of text?.matchAll(IMPORT) ?? [])
      for (const from of new Set([path, real]))
        await show(resolve(dirname(from), name.replaceAll('\\ ', ' ')), depth + 1);
  }

  for (const folder of foldersUpFrom(scope.cwd).filter((each) => isWithin(repository, each) && !isOpen(each))) {
    for (const pattern of patterns) {
      const names = pattern.split('/');
      const wild = names.findIndex((name) => /[*?]/.test(name));
      const fixed = join(folder, ...names.splice(0, wild < 0 ? names.length : wild));
      const base = await targetOf(localFiles, fixed, repository, scope);
      // The agent looks for each file by the name that it has here, whatever links are on the way.
      if (base)
        for (const path of await expandGlob(localFiles, { base, names }))
          await show(join(fixed, relative(base, path)), 0);
    }
  }
  return { readable: [...readable], links };
}
