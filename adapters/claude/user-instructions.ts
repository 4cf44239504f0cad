import { basename, dirname, join, resolve } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { isWithin } from '../executors/mounts.js';
import { type Instruction, MAX_INSTRUCTION_BYTES } from '../shared/instructions.js';
import { expandGlob } from '../shared/path-globs.js';
import type { Folders } from './environment.js';

/** Claude Code reads a file and four levels of imports. */
export const MAX_IMPORT_DEPTH = 4;

const CODE_OR_COMMENT = /(`+|~~~)[\s\S]*?\1|<!--[\s\S]*?-->/g;
const IMPORT = /(?<=^|\s)@((?:\\ |[^\s\\#])+)/g;
const PATHS_IN_FRONT_MATTER = /^---\s*\n(?:(?!---).*\n)*?paths:/;
const ONLY_FOR_PATHS =
  'Follow this rule only when you work on files that match its `paths`, which start at the working directory.';

/**
 * The user's own `CLAUDE.md` and rules, with their imports. Claude Code loads these only together with the user's hooks
 * and allow rules. A rule for certain `paths` is left out where Claude Code finds it above `cwd`, as a project's.
 */
export async function readUserInstructions(
  files: Files,
  { config, home }: Folders,
  cwd: string,
): Promise<Instruction[]> {
  const isAbove = basename(config) === '.claude' && isWithin(await files.realPath(dirname(config)), cwd);
  const found = new Map<string, Instruction>();

  async function load(path: string, depth: number): Promise<void> {
    const real = await files.realPath(path).catch(() => undefined);
    const text = real && !found.has(real) ? await files.read(real, MAX_INSTRUCTION_BYTES) : undefined;
    if (!real || !text) return;
    const hasPaths = PATHS_IN_FRONT_MATTER.test(text);
    if (hasPaths && isAbove) return;
    found.set(real, { path, text: hasPaths ? `${ONLY_FOR_PATHS}\n\n${text}` : text });
    if (depth === MAX_IMPORT_DEPTH) return;
    for (const [, written = ''] of text.replace(CODE_OR_COMMENT, ' ').matchAll(IMPORT)) {
      // The last word of a sentence has its full stop.
      for (const name of new Set([written, written.replace(/[.,;:!?)]+$/, '')]))
        await load(resolveImport(name, real, home), depth + 1);
    }
  }

  for (const path of [join(config, 'CLAUDE.md'), ...(await markdownIn(files, join(config, 'rules')))])
    await load(path, 0);
  return [...found.values()];
}

/** The Markdown files in a folder of rules or commands. */
export async function markdownIn(files: Files, folder: string): Promise<string[]> {
  const found = await Promise.all(
    // The second follows a folder that is a link.
    [['**'], ['*', '**']].map((names) => expandGlob(files, { base: folder, names: [...names, '*.md'] })),
  );
  return [...new Set(found.flat())].sort();
}

/** The path that an import in a file names. */
export function resolveImport(written: string, file: string, home: string): string {
  const name = written.replaceAll('\\ ', ' ');
  return name.startsWith('~/') ? join(home, name.slice(1)) : resolve(dirname(file), name);
}
