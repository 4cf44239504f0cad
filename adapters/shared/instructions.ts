import { dirname, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { readWorkspaceFile } from './workspace-file.js';

const MAX_FILES = 100;

/** Where one kind of agent looks for a repository's instructions. */
export interface InstructionRules {
  /** The files to try in a folder, relative to it. */
  namesIn(folder: string, files: Files): string[] | Promise<string[]>;
  /** The absolute paths of the files that one file imports. */
  importsOf?(text: string, path: string): string[];
}

/**
 * A repository's instructions, from its root down to `cwd`, as text for the system prompt. It is for agents that load
 * them only together with the repository's settings, or that follow links out of it.
 */
export async function loadInstructions(files: Files, cwd: string, rules: InstructionRules): Promise<string[]> {
  const loaded = new Map<string, string>();

  // A link or an import stays under the folder that it came from, as the git root may be as wide as a home folder.
  async function load(path: string, folder: string): Promise<void> {
    const text =
      loaded.has(path) || loaded.size >= MAX_FILES ? undefined : await readWorkspaceFile(files, path, folder);
    if (text === undefined) return;
    loaded.set(path, text);
    for (const imported of rules.importsOf?.(text, path) ?? []) await load(imported, folder);
  }

  for (const folder of await foldersFromRoot(files, cwd)) {
    for (const name of await rules.namesIn(folder, files)) await load(join(folder, name), folder);
  }
  return [...loaded].map(([path, text]) => `Instructions from the repository, in ${path}:\n\n${text}`);
}

/** The folders from the git root down to `cwd`. Outside a git repository, that is `cwd` alone. */
export async function foldersFromRoot(files: Files, cwd: string): Promise<string[]> {
  const folders = [cwd];
  for (let folder = cwd; !(await files.typeOf(join(folder, '.git'))); folder = dirname(folder)) {
    if (folder === dirname(folder)) return [cwd];
    folders.unshift(dirname(folder));
  }
  return folders;
}

/** Those of some names that are files in a folder, in their order. */
export async function presentIn(files: Files, folder: string, names: readonly string[]): Promise<string[]> {
  const types = await Promise.all(names.map((name) => files.typeOf(join(folder, name))));
  return names.filter((_, index) => types[index] === 'file');
}
