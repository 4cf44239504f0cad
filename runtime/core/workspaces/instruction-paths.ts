import { readlink } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { runLocally } from '../../../adapters/executors/local.js';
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
import type { PathGlob } from '../../../machines/contract/index.js';
import { tryGit } from './git.js';
import { namedInstructions, type SettingsSources } from './named-instructions.js';

/** Only an import of text is followed. A mention such as `@.env` opens nothing. */
const IMPORT = /(?<=^|\s)@((?:\\ |[^\s\\])+?\.(?:mdc?|txt))\b/gi;
const MAX_IMPORT_DEPTH = 5;
const MAX_HOPS = 40;

/**
 * The instruction files between a repository's root and `cwd`, with their imports, and the links that lead to them.
 * `patterns` are globs from each folder, and the agent's settings may add more.
 * What `isOpen` may be the agent's own work, so it leads to nothing more.
 */
export async function instructionsAbove(
  patterns: readonly string[],
  sources: SettingsSources,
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

  const folders = foldersUpFrom(scope.cwd).filter((each) => isWithin(repository, each));
  const { ofCaller, ofOwner, ofAgent } = await namedInstructions(sources, folders, isOpen);
  const matches = async (globs: readonly string[]): Promise<string[]> => {
    const found: string[] = [];
    for (const folder of isOpen(repository) ? [] : folders)
      for (const { base: fixed, names } of globs.map((glob) => globFrom(folder, glob))) {
        const base = isOpen(fixed) ? undefined : await targetOf(localFiles, fixed, repository, scope);
        // The agent looks for each file by the name that it has here, whatever links are on the way.
        for (const path of base ? await expandGlob(localFiles, { base, names }) : [])
          found.push(join(fixed, relative(base as string, path)));
      }
    return found;
  };

  const usual = [...patterns, ...(sources.layout?.inFolder ?? [])];
  for (const path of await matches([...usual, ...ofCaller, ...ofOwner])) await show(path, 0);
  // The agent can read these in the history anyway, so it gains nothing by naming one.
  for (const path of await trackedOf(await matches(ofAgent), repository)) await show(path, 0);
  // The caller alone may lead out of the repository.
  for (const glob of ofCaller.filter(isAbsolute))
    for (const path of await expandGlob(localFiles, globFrom('/', glob))) {
      const real = await follow(path, { left: MAX_HOPS });
      if (real !== path) links.set(path, real);
      if (!isOpen(real) && (await localFiles.typeOf(real)) === 'file') readable.add(real);
    }
  return { readable: [...readable], links };
}

function globFrom(folder: string, pattern: string): PathGlob {
  const names = pattern.split('/');
  const wild = names.findIndex((name) => /[*?]/.test(name));
  return { base: resolve(folder, names.splice(0, wild < 0 ? names.length : wild).join('/')), names };
}

async function trackedOf(paths: readonly string[], repository: string): Promise<string[]> {
  if (paths.length === 0) return [];
  const listing = await tryGit({ files: localFiles, run: runLocally }, repository, ['ls-files', '-z']).catch(() => '');
  const tracked = new Set(listing?.split('\0').map((name) => join(repository, name)));
  const real = await Promise.all(paths.map((path) => localFiles.realPath(path).catch(() => '')));
  return paths.filter((_, index) => tracked.has(real[index] as string));
}
