import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import type { AgentSettings, Files } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { covers, folded, foldedGlob } from './path-globs.js';

/** A larger file is no instruction. */
export const MAX_INSTRUCTION_BYTES = 1024 * 1024;

/** What decides where a session's instruction files may lead. */
export type InstructionScope = Pick<AgentSettings, 'cwd' | 'home' | 'env' | 'privatePaths' | 'deniedPaths'>;

/** An instruction file that has been read. */
export interface Instruction {
  path: string;
  text: string;
}

/** Reads those of some files that stay in their repository. Of several names for one file, the first counts. */
export async function readInstructions(
  files: Files,
  paths: readonly string[],
  scope: InstructionScope,
): Promise<Instruction[]> {
  const found = new Map<string, Instruction>();
  for (const path of paths) {
    const real = await targetOf(files, path, await repositoryOf(files, dirname(path), scope), scope);
    const text = real && !found.has(real) ? await files.read(real, MAX_INSTRUCTION_BYTES) : undefined;
    if (real && text?.trim()) found.set(real, { path, text });
  }
  return [...found.values()];
}

/** Instructions as a part of a system prompt. */
export function quoteInstruction({ path, text }: Instruction): string {
  return `Instructions from ${path}:\n\n${text}`;
}

/**
 * The real path of an instruction file, or undefined if it leads out of its repository or to what is closed there.
 * A repository chooses where its links and imports lead, and the model gets what is there unasked.
 */
export async function targetOf(
  files: Files,
  path: string,
  repository: string,
  { cwd, privatePaths, deniedPaths }: InstructionScope,
): Promise<string | undefined> {
  const real = await files.realPath(path).catch(() => undefined);
  if (!real || !isWithin(repository, real)) return undefined;
  const isClosed =
    folded(relative(repository, real)).split(sep).includes('.git') ||
    privatePaths.some(
      (own) => isWithin(folded(own), folded(real)) && !(isWithin(own, cwd) && isWithin(own, repository)),
    ) ||
    deniedPaths.some((glob) => covers(foldedGlob(glob), folded(real)));
  return isClosed ? undefined : real;
}

/**
 * The folder that the instruction files in a folder must not lead out of. All of the workspace has the same one. A
 * repository that holds the whole home, as one for dotfiles does, does not count.
 */
export async function repositoryOf(
  files: Files,
  folder: string,
  { cwd, home, env }: InstructionScope,
): Promise<string> {
  const start = isWithin(cwd, folder) ? cwd : folder;
  const [root = start] = await foldersFromRoot(files, start);
  if (root === start) return root;
  const homes = await Promise.all([home, env.HOME || home].map((path) => files.realPath(path)));
  return homes.some((path) => isWithin(root, path)) ? start : root;
}

/** The folders from the nearest that has one of `markers` down to `cwd`. If none has, that is `cwd` alone. */
export async function foldersFromRoot(
  files: Files,
  cwd: string,
  markers: readonly string[] = ['.git'],
): Promise<string[]> {
  const folders: string[] = [];
  for (const folder of foldersUpFrom(cwd)) {
    folders.unshift(folder);
    if ((await Promise.all(markers.map((name) => files.typeOf(join(folder, name))))).some(Boolean)) return folders;
  }
  return [cwd];
}

/** A folder and all above it, the nearest first. */
export function foldersUpFrom(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** Those of some names that are files in a folder, in their order. */
export async function presentIn(files: Files, folder: string, names: readonly string[]): Promise<string[]> {
  const types = await Promise.all(names.map((name) => files.typeOf(join(folder, name))));
  return names.filter((_, index) => types[index] === 'file');
}

/** For each folder, the path of the first of some names that is a file in it. */
export async function firstInEach(
  files: Files,
  folders: readonly string[],
  names: readonly string[],
): Promise<string[]> {
  const found = await Promise.all(folders.map((folder) => presentIn(files, folder, names)));
  return folders.flatMap((folder, index) => found[index]?.slice(0, 1).map((name) => join(folder, name)) ?? []);
}

/** The main checkout of the repository that a folder is in, which differs from its root in a linked worktree. */
export async function mainCheckoutOf(files: Files, cwd: string): Promise<string> {
  const [root = cwd] = await foldersFromRoot(files, cwd);
  const pointer = /^gitdir: (.+)/.exec((await files.read(join(root, '.git'), MAX_INSTRUCTION_BYTES)) ?? '')?.[1];
  const worktrees = pointer && dirname(resolve(root, pointer.trim()));
  if (!worktrees || basename(worktrees) !== 'worktrees') return root;
  const common = dirname(worktrees);
  return basename(common) === '.git' ? dirname(common) : common;
}
