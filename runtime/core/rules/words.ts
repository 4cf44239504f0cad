import type { CommandArgument, WordPart } from 'unbash';

/** A word of a command, as far as it is known before the shell runs. */
export interface Word {
  /** Without its quotes. */
  text: string;
  /** A `glob` becomes the names of files, and an `unknown` word any number of any words. */
  kind: 'literal' | 'glob' | 'unknown';
}

/** Stands for words that a program adds, as `xargs` does. */
export const UNKNOWN: Word = { text: '', kind: 'unknown' };

/** What the shell makes of a parsed word. */
export function wordOf(node: CommandArgument): Word {
  if (node.type === 'Assignment') {
    const value = node.value.type === 'Word' && !node.index ? wordOf(node.value) : UNKNOWN;
    return { text: `${node.name}=${value.text}`, kind: value.kind };
  }
  const kinds = (node.parts ?? []).flatMap(kindsOf);
  // A NUL ends the word early. `~-` is a variable, and zsh takes `=git` for that program's path.
  const isOdd = node.value.includes('\0') || /^(~[-+\d]|=[a-z])/i.test(node.text);
  const kind = isOdd || kinds.includes('unknown') ? 'unknown' : kinds.includes('glob') ? 'glob' : 'literal';
  return { text: node.value, kind };
}

function kindsOf(part: WordPart): Word['kind'][] {
  if (part.type === 'DoubleQuoted') return part.parts.flatMap(kindsOf);
  if (part.type === 'Glob') return ['glob', ...(part.parts ?? []).flatMap(kindsOf)];
  return [['Literal', 'SingleQuoted', 'AnsiCQuoted'].includes(part.type) ? 'literal' : 'unknown'];
}

const EXPANSION = /\$\{[^{}]*\}|\$\w+|\$\([^()]*\)|`[^`]*`|\{[^{}]*\}/g;

/** A word that begins with `$HOME` or `$PWD`, and is otherwise known, as the path that it stands for. */
export function withFolderExpanded(word: Word): Word {
  const [, name, braced, rest = ''] = /^\$(?:(HOME|PWD)|\{(HOME|PWD)\})(\/[^$`{]*)?$/.exec(word.text) ?? [];
  if (word.kind !== 'unknown' || !(name ?? braced)) return word;
  return { text: ((name ?? braced) === 'HOME' ? '~' : '.') + rest, kind: /[*?[]/.test(rest) ? 'glob' : 'literal' };
}

/** Globs for the files that an unknown word may name, by its known parts. One that has none gives none. */
export function guessesAt({ text, kind }: Word): Word[] {
  const glob = kind === 'unknown' ? text.replace(EXPANSION, '*') : '';
  if (!/[^*/]/.test(glob) || /[\s$`{}]/.test(glob)) return [];
  const globs = glob.startsWith('*/') ? ['~', '.', ''].map((folder) => folder + glob.slice(1)) : [glob];
  return globs.map((one) => ({ text: one, kind: 'glob' }));
}
