import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readWorkspaceFile } from './workspace-file.js';

const MAX_FILES = 100;

/** Where one kind of agent looks for a repository's instructions. */
export interface InstructionRules {
  /** The files to try in a folder, relative to it. */
  namesIn(folder: string): string[] | Promise<string[]>;
  /** The absolute paths of the files that one file imports. */
  importsOf?(text: string, path: string): string[];
}

/**
 * A repository's instructions, from its root down to `cwd`, as text for the system prompt. It is for agents that load
 * them only together with the repository's settings, or that follow links out of it.
 */
export async function loadInstructions(cwd: string, rules: InstructionRules): Promise<string[]> {
  const loaded = new Map<string, string>();

  // A link or an import stays under the folder that it came from, as the git root may be as wide as a home folder.
  function load(path: string, folder: string): void {
    const text = loaded.has(path) || loaded.size >= MAX_FILES ? undefined : readWorkspaceFile(path, folder);
    if (text === undefined) return;
    loaded.set(path, text);
    for (const imported of rules.importsOf?.(text, path) ?? []) load(imported, folder);
  }

  for (const folder of foldersFromRoot(cwd)) {
    for (const name of await rules.namesIn(folder)) load(join(folder, name), folder);
  }
  return [...loaded].map(([path, text]) => `Instructions from the repository, in ${path}:\n\n${text}`);
}

/** The folders from the git root down to `cwd`. Outside a git repository, that is `cwd` alone. */
export function foldersFromRoot(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; !existsSync(join(folder, '.git')); folder = dirname(folder)) {
    if (folder === dirname(folder)) return [cwd];
    folders.unshift(dirname(folder));
  }
  return folders;
}
