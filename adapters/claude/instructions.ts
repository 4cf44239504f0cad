import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { readWorkspaceFile } from './workspace-file.js';

const NAMES = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];
const MAX_FILES = 100;

/**
 * A repository's instructions, from its root down to `cwd`, as text for the system prompt. Claude Code loads them only
 * together with the repository's settings, and then follows links that lead out of it.
 */
export async function loadInstructions(cwd: string): Promise<string[]> {
  const loaded = new Map<string, string>();

  // A link or an import stays under the folder that it came from, as the git root may be as wide as a home folder.
  function load(path: string, folder: string): void {
    const text = loaded.has(path) || loaded.size >= MAX_FILES ? undefined : readWorkspaceFile(path, folder);
    if (text === undefined) return;
    loaded.set(path, text);
    for (const [, imported = ''] of text.matchAll(/(?:^|\s)@(\S+)/g)) load(resolve(dirname(path), imported), folder);
  }

  for (const folder of foldersFromRoot(cwd)) {
    const names = NAMES.some((name) => existsSync(join(folder, name))) ? NAMES : ['AGENTS.md'];
    const rules = await readdir(join(folder, '.claude/rules')).catch(() => []);
    const ruleNames = rules.filter((rule) => rule.endsWith('.md')).map((rule) => `.claude/rules/${rule}`);
    for (const name of [...names, ...ruleNames.sort()]) load(join(folder, name), folder);
  }
  return [...loaded].map(([path, text]) => `Instructions from the repository, in ${path}:\n\n${text}`);
}

/** Outside a git repository, that is `cwd` alone. */
function foldersFromRoot(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; !existsSync(join(folder, '.git')); folder = dirname(folder)) {
    if (folder === dirname(folder)) return [cwd];
    folders.unshift(dirname(folder));
  }
  return folders;
}
