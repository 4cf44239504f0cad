import { join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import { folded } from '../shared/path-globs.js';

/** Links that lead in a circle make ever more paths. */
const MAX_LINKS = 1_000;

const WORD_CHARACTER = /[a-z\d]/;

/**
 * The folders below `starts` that a command could be taken to name: each path whose names all occur in it, in their order.
 * That holds however a shell's quotes, variables and `cd` are read, so it does not rest on reading them as Claude Code does.
 */
export async function foldersNamedIn(files: Files, command: string, starts: readonly string[]): Promise<string[]> {
  const text = unquoted(command);
  const found = new Set<string>();
  let links = 0;

  async function descend(folder: string, from: number): Promise<void> {
    const real = await files.realPath(folder);
    for (const name of await files.list(folder)) {
      const [path, end] = [join(folder, name), endOf(unquoted(name), text, from)];
      if (end === undefined || (await files.typeOf(path)) !== 'folder') continue;
      if ((await files.realPath(path)) !== join(real, name) && ++links > MAX_LINKS)
        throw new Error(`It names over ${MAX_LINKS} links to folders.`);
      found.add(path);
      await descend(path, end + 1);
    }
  }

  for (const start of starts) await descend(start, 0);
  return [...found];
}

function unquoted(text: string): string {
  return folded(text).replace(/\\\n|["'\\$]/g, '');
}

/** Where a name first ends in a text, other than in the middle of a word. */
function endOf(name: string, text: string, from: number): number | undefined {
  for (let at = text.indexOf(name, from); at >= 0 && at + name.length < text.length; at = text.indexOf(name, at + 1)) {
    if (!WORD_CHARACTER.test(text.charAt(at - 1)) && !WORD_CHARACTER.test(text.charAt(at + name.length)))
      return at + name.length;
  }
  return undefined;
}
