import { join, relative, sep } from 'node:path';
import type { Files, PathGlob } from '../../machines/contract/index.js';
import { ANY, characters, fitsPattern, type Pattern } from './wildcards.js';

/** Whether an absolute path is one that a glob names, or lies in one. */
export function covers(glob: PathGlob, path: string): boolean {
  return fitsPattern([...patternOf(glob), ANY], namesIn(path));
}

/** Whether a glob could name something in a folder. */
export function reachesInto(glob: PathGlob, folder: string): boolean {
  const [pattern, names] = [patternOf(glob), namesIn(folder)];
  return pattern.some((_, last) => fitsPattern(pattern.slice(0, last + 1), names)) || names.length === 0;
}

/** A path or a name as a file system that ignores case and the form of accents takes it. */
export function folded(path: string): string {
  // HFS+ skips these invisible characters, and APFS takes `ſ` for `s`. `ß` stays one character, for `?` to match.
  const visible = path.replace(/[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g, '');
  const byCapital = (letter: string): string =>
    letter.toUpperCase().length === letter.length ? letter.toUpperCase().toLowerCase() : letter;
  return visible
    .normalize('NFC')
    .toLowerCase()
    .replace(/\P{ASCII}/gu, byCapital);
}

/** As `folded`, for a glob. */
export function foldedGlob({ base, names }: PathGlob): PathGlob {
  return { base: folded(base), names: names.map(folded) };
}

/**
 * What `covers` tests, as the source of a regular expression, for code inside an agent that can import nothing. Use it
 * with the flags `is`.
 */
export function expressionOf({ base, names }: PathGlob): string {
  const literal = (text: string): string => text.replace(/[^\w/]/g, '\\$&');
  const name = (text: string): string =>
    text.replace(/\*+|\W/g, (found) => (found[0] === '*' ? '[^/]*' : found === '?' ? '[^/]' : literal(found)));
  const below = names.map((text) => (text === '**' ? '(?:/[^/]+)*' : `/${name(text)}`));
  return `^${literal(base.replace(/\/$/, ''))}${below.join('')}(?:/|$)`;
}

/** The paths that a glob names now. `**` follows no link, and `foldersIn` gives the names that it descends into. */
export async function expandGlob(
  files: Files,
  { base, names }: PathGlob,
  foldersIn: (realPath: string) => Promise<string[]> = (path) => realFoldersIn(files, path),
): Promise<string[]> {
  const [first, ...rest] = names;
  if (first === undefined || (first === '**' && rest.length === 0)) return (await files.typeOf(base)) ? [base] : [];
  const entries = await files.list(base);
  if (entries.length === 0) return [];
  const isDeep = first === '**';
  const found = isDeep ? await expandGlob(files, { base, names: rest }, foldersIn) : [];
  const real = isDeep ? await files.realPath(base) : base;
  const matching = isDeep ? await foldersIn(real) : entries.filter((name) => fitsPattern(characters(first, '?'), name));
  for (const entry of matching)
    found.push(...(await expandGlob(files, { base: join(real, entry), names: isDeep ? names : rest }, foldersIn)));
  return found;
}

/** The names of the folders in a folder, without links to folders. */
export async function realFoldersIn(files: Files, folder: string): Promise<string[]> {
  const found: string[] = [];
  for (const name of await files.list(folder)) {
    const path = join(folder, name);
    if ((await files.typeOf(path)) === 'folder' && (await files.realPath(path)) === path) found.push(name);
  }
  return found;
}

function patternOf({ base, names }: PathGlob): Pattern {
  return [
    ...namesIn(base).map((wanted) => (name: string) => name === wanted),
    ...names.map((wanted) => (wanted === '**' ? ANY : (name: string) => fitsPattern(characters(wanted, '?'), name))),
  ];
}

function namesIn(path: string): string[] {
  return relative(sep, path).split(sep).filter(Boolean);
}
