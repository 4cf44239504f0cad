import { basename } from 'node:path';
import { UNKNOWN, type Word } from './words.js';

/** What a program's call runs in its turn. */
export interface Wrapped {
  calls?: Word[][];
  /** Texts that a shell runs. */
  scripts?: Word[];
  /** It may run something else too, which cannot be seen. */
  isOpaque?: boolean;
  /** It changes how programs run, as a variable or another folder does. */
  hasEffect?: boolean;
}

/** The programs that run the rest of their arguments: the short options that take a value, and how many other words come first. */
const PREFIXES = new Map<string, [valued: string, operands?: number]>([
  ['builtin', ['']],
  ['busybox', ['']],
  ['caffeinate', ['tw']],
  ['chroot', ['', 1]],
  ['chrt', ['TPD', 1]],
  ['command', ['']],
  ['doas', ['aCu']],
  ['env', ['uCPaS']],
  ['exec', ['a']],
  ['flock', ['wE', 1]],
  ['ionice', ['cn']],
  ['nice', ['n']],
  ['nocorrect', ['']],
  ['noglob', ['']],
  ['nohup', ['']],
  ['setsid', ['']],
  ['stdbuf', ['ioe']],
  ['strace', ['abeEIoOpPsSuUX']],
  ['sudo', ['CDghpRrTtUu']],
  ['taskset', ['', 1]],
  ['time', ['fo']],
  ['timeout', ['ks', 1]],
  ['unshare', ['RwSG']],
  ['watch', ['nq']],
  ['xargs', ['adEIJLnPRSs']],
]);

const SHELLS = ['sh', 'bash', 'rbash', 'dash', 'ash', 'zsh', 'ksh', 'mksh'];

/** They run or keep text as code, or give a name to another program, in ways that are not followed here. */
const OPAQUE = [
  ...['alias', 'bind', 'compgen', 'complete', 'enable', 'fc', 'hash', 'mapfile', 'readarray'],
  ...['csh', 'fish', 'nu', 'parallel', 'pwsh', 'runuser', 'script', 'sg', 'su', 'tcsh'],
];

/** Looks through one wrapper. A program that is none gives nothing. */
export function unwrap([program, ...args]: readonly Word[]): Wrapped {
  const name = basename(program?.text ?? '').toLowerCase();
  const prefix = PREFIXES.get(name);
  if (prefix) return unwrapPrefix(name, args, startsOf(args, ...prefix));
  if (SHELLS.includes(name)) return unwrapShell(args);
  if (name === 'eval') return { scripts: [joined(args[0]?.text === '--' ? args.slice(1) : args)] };
  if (name === 'trap') return { scripts: args.filter(({ text }) => text !== '--').slice(0, 1), hasEffect: true };
  if (name === 'source' || name === '.') return { isOpaque: args.slice(0, 2).some(isStream) };
  if (name === 'find') return unwrapFind(args);
  if (name === 'printf') return { hasEffect: args[0]?.text.startsWith('-v') || args[0]?.kind === 'glob' };
  return { isOpaque: OPAQUE.includes(name) };
}

/** Where the wrapped program may start. A long option may or may not take the next word, so both count. */
function startsOf(args: readonly Word[], valued: string, operands = 0): number[] {
  const [positions, starts] = [new Set([0]), new Set<number>()];
  for (const at of positions) {
    const { text } = args[at] ?? {};
    if (text === undefined) continue;
    if (text === '--') starts.add(at + 1 + operands);
    else if (!text.startsWith('-')) starts.add(at + operands);
    else if (text.startsWith('--')) positions.add(at + 1).add(text.includes('=') ? at + 1 : at + 2);
    else positions.add([...text].findIndex((letter) => valued.includes(letter)) === text.length - 1 ? at + 2 : at + 1);
  }
  return [...starts];
}

function unwrapPrefix(name: string, args: readonly Word[], starts: number[]): Wrapped {
  const own = args.slice(0, starts.length > 0 ? Math.max(...starts) : undefined);
  const has = (option: RegExp): boolean => own.some(({ text }) => option.test(text));
  const calls = starts.map((start) => args.slice(start)).filter((call) => call.length > 0);
  const isOpaque = own.some(({ kind }) => kind !== 'literal');
  switch (name) {
    case 'command':
      return { calls: has(/^-p*[vV]/) ? [] : calls, isOpaque };
    case 'env':
    case 'sudo': {
      const programs = calls.map((call) => call.slice(call.findIndex((word) => !isVariable(word)) >>> 0));
      const hidesCode = has(name === 'env' ? /^(-\w*S|--s)/ : /^(-\w*[is]|--(sh|lo))/);
      const hasEffect = (name === 'env' && own.length > 0) || calls.some(([first]) => isVariable(first as Word));
      return { calls: programs.filter((call) => call.length > 0), isOpaque: isOpaque || hidesCode, hasEffect };
    }
    case 'flock': {
      const scripts = calls.flatMap(([first, text]) => (/^(-c|--command)$/.test(first?.text ?? '') && text) || []);
      return scripts.length > 0 ? { scripts, isOpaque } : { calls, isOpaque };
    }
    case 'watch':
      return { calls, scripts: calls.map(joined), isOpaque };
    case 'xargs':
      // A placeholder may be any text, and may stand in any word but the first.
      return has(/^(-\w*[IiJ]|--r)/)
        ? { calls: calls.map((call) => filledIn(call, placeholderIn(own))), isOpaque }
        : { calls: calls.map((call) => [...call, UNKNOWN]), isOpaque };
    default:
      return { calls, isOpaque };
  }
}

function unwrapShell(args: readonly Word[]): Wrapped {
  let at = 0;
  for (let text = args[0]?.text; text !== undefined && /^[-+]/.test(text); text = args[at]?.text) {
    at += 1 + (/^--(rcfile|init-file)$/.test(text) ? 1 : /^--/.test(text) ? 0 : text.replace(/[^oO]/g, '').length);
    if (text === '--' || text === '-') break;
  }
  const [options, operand] = [args.slice(0, at), args[at]];
  const has = (option: RegExp): boolean => options.some(({ text }) => option.test(text));
  const isOpaque = options.some(({ kind }) => kind !== 'literal') || has(/^--(rcfile|init-file)$/);
  if (has(/^[-+]\w*c/)) return { scripts: operand ? [operand] : [], isOpaque };
  // Without a file, it runs whatever its input says.
  return { isOpaque: isOpaque || has(/^-\w*s/) || (operand ? isStream(operand) : !has(/^--(version|help)$/)) };
}

function unwrapFind(args: readonly Word[]): Wrapped {
  const calls = args.flatMap(({ text }, at) => {
    if (!/^-(exec|ok)(dir)?$/.test(text)) return [];
    const rest = args.slice(at + 1);
    const end = rest.findIndex(
      (word, index) => word.text === ';' || (word.text === '+' && rest[index - 1]?.text === '{}'),
    );
    return [filledIn(rest.slice(0, end >>> 0), '{}')];
  });
  return { calls: calls.filter((call) => call.length > 0), isOpaque: args.some(({ kind }) => kind === 'unknown') };
}

function placeholderIn(options: readonly Word[]): string {
  const at = options.findLastIndex(({ text }) => /^(-\w*[IiJ]|--r)/.test(text));
  const [, letter, attached] = /^(?:--[^=]*=?|-\w*?([IiJ]))(.*)/s.exec(options[at]?.text ?? '') ?? [];
  return attached || (letter && letter !== 'i' ? (options[at + 1]?.text ?? '') : '{}');
}

function filledIn(call: readonly Word[], placeholder: string): Word[] {
  return call.map((word) => (word.text.includes(placeholder) ? { ...word, kind: 'unknown' } : word));
}

function joined(words: readonly Word[]): Word {
  const kind = words.every((word) => word.kind === 'literal') ? 'literal' : 'unknown';
  return { text: words.map(({ text }) => text).join(' '), kind };
}

/** A value that is not known may hold spaces, and so become further words. */
function isVariable({ text, kind }: Word): boolean {
  return kind === 'literal' && text.includes('=');
}

/** Whether a script's name may be that of a pipe. */
function isStream({ text, kind }: Word): boolean {
  return kind !== 'literal' || /(^|\/)(dev|proc)\//.test(text);
}
