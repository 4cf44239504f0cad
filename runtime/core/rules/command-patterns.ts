import { basename } from 'node:path';
import { ANY, characters, fitsPattern, type Pattern } from '../../../adapters/shared/wildcards.js';
import { anyOf, type Match } from './match.js';
import type { Word } from './words.js';

// A pattern is not shell: it is words, with quotes for those that hold a space or a special character.
const PIECE = /'[^']*'|"[^"]*"|[^ '"]+/g;
const WORD = new RegExp(`(?:${PIECE.source.replace(/\+$/, '')})+`, 'g');

const MAX_WORDS = 40;

interface PatternWord {
  /** As it is written. A bare `*` is any number of words. */
  source: string;
  pattern: Pattern;
}

/** What editors and web pages put in a command. A deny rule with one would never match. */
const PASTED = /[^\S ]|[\p{Cf}\u2010-\u2015\u2018-\u201f\u2212]/u;

/** Why a text is not the pattern of a command, if it is not. */
export function commandPatternFault(pattern: string): string | undefined {
  const bare = pattern.replace(/'[^']*'|"[^"]*"/g, '_');
  if (/['"]/.test(bare)) return 'has a quote that is not closed';
  if (wordsOf(pattern).length > MAX_WORDS) return `has over ${MAX_WORDS} words`;
  const special = /[;&|<>()$`\\]/.exec(bare)?.[0];
  if (special) return `has "${special}". A rule is one program and its arguments, such as "npm test *"`;
  const pasted = PASTED.exec(bare)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  if (pasted) return `has U+${pasted}, which no shell reads as a space, a hyphen or a quote. Retype it, or quote it`;
  return /^ *\w+=/.test(bare) ? 'starts with a variable. Start it with the program' : undefined;
}

/** Whether an allow rule spells out a program's call. A glob may become any words, so only a bare `*` takes one. */
export function allowsCall(pattern: string, call: readonly Word[]): boolean {
  if (call[0]?.kind !== 'literal' || call.some(({ kind }) => kind === 'unknown')) return false;
  const tests = wordsOf(pattern).map((word) =>
    word.source === '*'
      ? ANY
      : (index: string) => {
          const { kind, text } = call[Number(index)] as Word;
          return kind === 'literal' && fitsPattern(word.pattern, text);
        },
  );
  return fitsPattern(tests, Object.keys(call));
}

/**
 * Whether a deny or ask rule applies to a program's call. It errs towards yes: the program's folder and case do not
 * count, options may come between the rule's words, and the rule's own options may come anywhere.
 */
export function restrictsCall(pattern: string, call: readonly Word[]): Match {
  // In Claude Code's settings, from which people copy their rules, `git push:*` means `git push *`.
  const readings = new Set([pattern, pattern.replace(/(?<=[^ ]):\* *$/, ' *')]);
  return anyOf([...readings].map((one) => matchOf(one, call)));
}

function matchOf(pattern: string, call: readonly Word[]): Match {
  const words = wordsOf(pattern.replace(/[^ ]\*$/, '$& *').replace(/^ *[^ '"]*\/(?=[^ ])/, ''));
  const [program, ...args] = call as [Word, ...Word[]];
  const name = (program.kind === 'literal' ? basename(program.text) : program.text).toLowerCase();
  const [first] = wordsOf(words[0]?.source.toLowerCase() ?? '') as [PatternWord];
  const named = [{ ...program, text: name }, ...args];
  const fits = (guessing: boolean): boolean => fitsLoosely([first, ...words.slice(1)], named, guessing);
  return fits(false) ? 'yes' : fits(true) ? 'maybe' : 'no';
}

/** With `guessing`, a word that is not literal stands for whatever words would fit. */
function fitsLoosely(words: PatternWord[], call: readonly Word[], guessing: boolean): boolean {
  const isOpenEnded = words.at(-1)?.source === '*';
  const options = words.filter(({ source }, index) => isOpenEnded && index > 0 && source.startsWith('-'));
  const ordered = words.filter((word) => !options.includes(word));
  const isWild = ({ kind }: Word): boolean => guessing && kind !== 'literal';
  const is = ({ pattern }: PatternWord, { kind, text }: Word): boolean =>
    kind === 'literal' && fitsPattern(pattern, text);
  const has = (option: PatternWord): boolean => call.some((word) => isWild(word) || is(option, word));
  if (!options.every((option) => has(option) || hasLetters(option.source, call))) return false;

  // How many of the rule's words may have been matched so far. A bare `*` may match none.
  const withStars = (counts: number[]): Set<number> => {
    const all = new Set(counts);
    for (const count of all) if (ordered[count]?.source === '*') all.add(count + 1);
    return all;
  };
  let counts = withStars([0]);
  for (const [index, word] of call.entries()) {
    const mayBeOption = index > 0 && [word, call[index - 1] as Word].some(({ text }) => /^[-+]/.test(text));
    const next = (isWild(word) && counts.size > 0 ? [Math.min(...counts)] : [...counts]).flatMap((count) => {
      const wanted = ordered[count];
      if (isWild(word)) return Array.from({ length: ordered.length + 1 - count }, (_, more) => count + more);
      if (!wanted) return [];
      return [...(wanted.source === '*' || mayBeOption ? [count] : []), ...(is(wanted, word) ? [count + 1] : [])];
    });
    counts = withStars(next);
  }
  return counts.has(ordered.length);
}

/** `-rf` may also be written `-fr`, or `-r -f`. */
function hasLetters(option: string, call: readonly Word[]): boolean {
  const isLetters = (text: string): boolean => /^-[a-zA-Z]+$/.test(text);
  const given = call.flatMap(({ text }) => (isLetters(text) ? text : [])).join('');
  return isLetters(option) && [...option].every((letter) => given.includes(letter));
}

function wordsOf(pattern: string): PatternWord[] {
  return (pattern.match(WORD) ?? []).map((source) => ({
    source,
    pattern: (source.match(PIECE) ?? []).flatMap((piece) =>
      /^['"]/.test(piece)
        ? piece
            .slice(1, -1)
            .split('')
            .map((wanted) => (found: string) => found === wanted)
        : characters(piece),
    ),
  }));
}
