import { basename } from 'node:path';
import type { Word } from './words.js';

/** The words of a program's call that name what it writes. */
export interface Writes {
  /** Files that it makes, or writes over. */
  made: Word[];
  /** Files that it changes or removes if they exist, and folders with all that is in them. */
  changed: Word[];
}

const MAKERS = ['mkdir', 'mkfifo', 'tee', 'touch', 'truncate'];
const CHANGERS = ['chattr', 'chgrp', 'chmod', 'chown', 'ed', 'patch', 'rm', 'rmdir', 'shred', 'unlink'];
const COPIERS = ['cp', 'install', 'ln', 'mv', 'rsync'];

/** The options with which a program changes the files that it would otherwise read. */
const IN_PLACE = new Map([
  ['sed', /^-[Enrsuz]*[iI]/],
  ['gsed', /^-[Enrsuz]*i/],
  ['perl', /^-[\dalnpw]*i/],
  ['ruby', /^-[\dalnpw]*i/],
  ['awk', /^inplace$/],
  ['gawk', /^inplace$/],
  ['find', /^-delete$/],
]);
const ANY_IN_PLACE = /^--(in-?place|write|fix)(=|$)/;

/** The options whose value is the file to write. The group is a value in the same word. */
const OUTPUT = new Map([
  ['curl', /^-[fLsS]*o(.*)/s],
  ['dd', /^of=(.+)/s],
  ['sort', /^-[bfnru]*o(.*)/s],
  ['wget', /^-q?O(.*)/s],
]);
const ANY_OUTPUT = /^--(?:output|out-?file)(?:=(.*))?$/s;

/** What a call of a common program writes. Of any other program, only the common long options are understood. */
export function writesOf([program, ...args]: readonly Word[]): Writes {
  const name = basename(program?.text ?? '').toLowerCase();
  const operands = operandsOf(args);
  if (MAKERS.includes(name)) return { made: operands, changed: [] };
  if (COPIERS.includes(name)) return copies(name, args);
  const made = [ANY_OUTPUT, OUTPUT.get(name) ?? []].flat().flatMap((option) => valuesOf(option, args));
  if (name === 'git') return { made, changed: changedByGit(args) };
  const isInPlace = args.some(({ text }) => ANY_IN_PLACE.test(text) || IN_PLACE.get(name)?.test(text));
  return { made, changed: isInPlace || CHANGERS.includes(name) ? operands : [] };
}

/** The destination may be a folder, in which each source keeps its name. */
function copies(name: string, args: readonly Word[]): Writes {
  const operands = operandsOf(args);
  const named = name === 'rsync' ? [] : valuesOf(/^(?:-t|--target-directory=?)(.*)/s, args);
  const destination = named[0] ?? operands.at(-1);
  if (!destination) return { made: [], changed: [] };
  const sources = operands.filter((word) => word !== destination);
  const inFolder = sources.map((source) => below(destination, { ...source, text: basename(source.text) }));
  return { made: [destination, ...inFolder], changed: name === 'mv' ? sources : [] };
}

function changedByGit(args: readonly Word[]): Word[] {
  const at = args.findIndex(({ text }, index) => !text.startsWith('-') && !/^-c$/i.test(args[index - 1]?.text ?? ''));
  const has = (option: string): boolean => args.some(({ text }) => text === option);
  const isIndexOnly = has('--cached') || (has('--staged') && !has('--worktree'));
  if (isIndexOnly || !['checkout', 'clean', 'mv', 'restore', 'rm'].includes(args[at]?.text ?? '')) return [];
  return valuesOf(/^-C$/, args.slice(0, at)).reduceRight(
    (paths, folder) => paths.map((path) => (/^[/~]/.test(path.text) ? path : below(folder, path))),
    operandsOf(args.slice(at + 1)),
  );
}

function operandsOf(args: readonly Word[]): Word[] {
  const end = args.findIndex(({ text }) => text === '--') >>> 0;
  return args.filter(({ text }, at) => at > end || !text.startsWith('-'));
}

function valuesOf(option: RegExp, args: readonly Word[]): Word[] {
  return args.flatMap((word, at) => {
    const found = option.exec(word.text);
    if (!found) return [];
    return found[1] ? { ...word, text: found[1] } : (args[at + 1] ?? []);
  });
}

function below(folder: Word, path: Word): Word {
  const kind = folder.kind === 'literal' || path.kind === 'unknown' ? path.kind : folder.kind;
  return { text: `${folder.text}/${path.text}`, kind };
}
