import { basename, resolve } from 'node:path';
import { isWithin } from '../../../adapters/executors/mounts.js';
import { expandGlob } from '../../../adapters/shared/path-globs.js';
import type { Files, ListedRule } from '../../../machines/contract/index.js';
import type { Boundary } from '../session/reach.js';
import { allowsCall, restrictsCall } from './command-patterns.js';
import { anyOf, type Match } from './match.js';
import { matchUrl } from './network-patterns.js';
import { splitGlob } from './path-patterns.js';
import { holdsRestricted, isOwnFile, type Located, locate, restrictsPaths } from './path-rules.js';
import { readCommand } from './read-command.js';
import type { Subject } from './subjects.js';
import { guessesAt, type Word, withFolderExpanded } from './words.js';
import { writesOf } from './writers.js';

/** Where `cd` goes by itself. */
const HOME: Word = { text: '~', kind: 'literal' };

/** A longer word is no path. */
const MAX_PATH = 1_024;

/** With more files than this to look up, a command counts as not understood. */
const MAX_LOOKUPS = 2_000;

/** A command as rules see it. Its words are also looked at as files and addresses, which catches `cat .env` and `rm .env`. */
export async function commandSubject(command: string, cwd: string, boundary: Boundary): Promise<Subject> {
  const { calls, operands, outputs, hasEffect, isOpaque } = await readCommand(command);
  const moves = calls.flatMap(([program, ...args]) =>
    ['cd', 'pushd'].includes(basename(program?.text ?? '')) ? [args.at(-1) ?? HOME] : [],
  );
  const folders = [cwd];
  for (const { text } of moves.map(withFolderExpanded)) {
    if (/^~(\/|$)/.test(text)) folders.push(...boundary.homes.map((home) => home + text.slice(1)));
    else folders.push(resolve(folders.at(-1) as string, text), resolve(cwd, text));
  }
  const words = operands.flatMap(withValue);
  const urls = words.flatMap(({ text }) => (/^https?:\/\/\S+$/i.test(text) ? text : []));
  const named = (all: Word[], mustExist: boolean): (() => Promise<Located[]>) =>
    once(() => filesNamed(all, [...new Set(folders)], boundary, mustExist));
  const sources = words.map(withFolderExpanded);
  const writes = calls.map(writesOf);
  const targets = [...outputs, ...writes.flatMap(({ made }) => made)].map(withFolderExpanded);
  const subjects = writes.flatMap(({ changed }) => changed).map(withFolderExpanded);
  const [read, made, changed] = [named(sources, true), named(targets, false), named(subjects, true)];
  const guessed = {
    read: named(sources.flatMap(guessesAt), true),
    edit: named([...targets, ...subjects].flatMap(guessesAt), false),
  };
  // In `ls src | xargs rm` or `for f in src/*; do rm $f; done`, another word says what is changed.
  const isIndirect = subjects.some(({ kind }) => kind === 'unknown');
  const others = words.filter((word) => isIndirect && !moves.some(({ text }) => text === word.text));
  const suspected = named(others.map(withFolderExpanded), true);

  async function restrictedBy(rule: ListedRule): Promise<Match> {
    const { type, pattern } = rule;
    if (type === 'command')
      return anyOf([isOpaque ? 'maybe' : 'no', ...calls.map((call) => restrictsCall(pattern, call))]);
    if (type === 'network') return anyOf(urls.map((url) => matchUrl(pattern, url, true)));
    if (type === 'tool') return 'no';
    const certain = [...(await made()), ...(await changed()), ...(type === 'read' ? await read() : [])];
    const match = await restrictsPaths(rule, certain, boundary);
    if (match !== 'no') return match;
    const suspects = type === 'edit' ? await suspected() : [];
    if ((await restrictsPaths(rule, [...(await guessed[type]()), ...suspects], boundary)) !== 'no') return 'maybe';
    return (await holdsRestricted(rule, [...(await changed()), ...suspects], boundary)) ? 'maybe' : 'no';
  }

  async function openedBy(rules: readonly ListedRule[]): Promise<boolean> {
    const isAllowed = (call: Word[]): boolean =>
      rules.some(({ type, pattern }) => type === 'command' && allowsCall(pattern, call));
    if (hasEffect || isOpaque || calls.length === 0 || !calls.every(isAllowed)) return false;
    // In another folder, the same words run another project's scripts.
    if (!isWithin(boundary.workspace, await boundary.files.realPath(cwd))) return false;
    return !(await read()).some(({ real }) => real.some((path) => isOwnFile(boundary, path)));
  }
  return { restrictedBy, openedBy };
}

/** `--file=x`, `if=x` and `@x` name the file x. */
function withValue(word: Word): Word[] {
  const value = /^(?:[^=]*=@?|@)(.+)/s.exec(word.text)?.[1];
  return value ? [word, { ...word, text: value }] : [word];
}

/** The files that some words may name, from any of the folders. Rejects if there are too many. */
async function filesNamed(
  words: Word[],
  folders: string[],
  boundary: Boundary,
  mustExist: boolean,
): Promise<Located[]> {
  const { files, homes } = boundary;
  const known = words.filter(({ text, kind }) => kind !== 'unknown' && text !== '' && text.length <= MAX_PATH);
  const distinct = [...new Map(known.map((word) => [`${word.kind} ${word.text}`, word])).values()];
  let lookups = 0;
  const found: Located[] = [];
  for (const folder of folders) {
    for (const { text, kind } of distinct) {
      // A shell's `**` is as its `*`, and a class of characters is one character.
      const glob = text.replace(/\*+/g, '*').replace(/\[[^/]+?\]/g, '?');
      const globs = kind === 'glob' && files.list ? splitGlob(glob, { workspace: folder, homes }) : [];
      const matches = (await Promise.all(globs.map((one) => expandGlob(files as Files, one)))).flat();
      const hidesDots = !/(^|\/)\.[^/]*$/.test(glob);
      const paths = [text, ...matches.filter((path) => !(hidesDots && basename(path).startsWith('.')))];
      lookups += paths.length;
      if (lookups > MAX_LOOKUPS) throw new RangeError('The command names too many files.');
      // Most words are no path at all, and some cannot be one.
      const located = await Promise.all(paths.map((path) => locate(boundary, path, folder).catch(() => [])));
      for (const one of located.flat()) if (!mustExist || (await exists(files, one))) found.push(one);
    }
  }
  return found;
}

async function exists(files: Boundary['files'], { real }: Located): Promise<boolean> {
  return (await Promise.all(real.map((path) => (files.typeOf ? files.typeOf(path) : 'file')))).some(Boolean);
}

function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= make();
    return value;
  };
}
