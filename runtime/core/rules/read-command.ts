import type { Command, Redirect, SyntaxNode } from 'unbash';
import { type Word, wordOf } from './words.js';
import { unwrap } from './wrappers.js';

/** What a shell command does, as far as its text shows. */
export interface Reading {
  /** Every program with its arguments, a wrapper as well as what it wraps. */
  calls: Word[][];
  /** Every word but a command's name, wherever it stands, as in `cat .env`, `<.env`, `f=.env` or `for f in .env`. */
  operands: Word[];
  /** The files that redirections write. */
  outputs: Word[];
  /** Something other than its programs has an effect: a redirection, a variable, a substitution, a loop. */
  hasEffect: boolean;
  /** It may run programs that are not in `calls`. */
  isOpaque: boolean;
}

type Parser = typeof import('unbash');

/** The syntax that only says which programs run, and with which words. Whatever else a parser finds has an effect. */
const INERT = new Set<SyntaxNode['type']>([
  ...(['Script', 'Statement', 'CompoundList', 'AndOr', 'Pipeline', 'Negation', 'Time'] as const),
  ...(['Subshell', 'BraceGroup', 'Command', 'Redirected', 'Redirect', 'FileDescriptor'] as const),
  ...(['Word', 'Literal', 'SingleQuoted', 'DoubleQuoted', 'Glob'] as const),
]);

/** Bash runs the substitution in a text such as `a[$(rm x)]`, however it is quoted, when it takes that for a variable or a number. */
const LATENT_CODE = /^[^[]*\[.*(\$[({]|`)/s;

/** The builtins that do so with an argument. */
const EVALUATORS = /^(\[|test|let|printf|read|getopts|declare|typeset|local|export|readonly|unset|wait)$/;

/** The variables whose values a shell runs. */
const CODE_VARIABLE = /^(BASH_(ENV|FUNC_.*|ALIASES|CMDS)|ENV|PS[0-4]|PROMPT_COMMAND)\+?=/s;

/** These bound the time that one command can take from the host. */
const MAX_LENGTH = 200_000;
const MAX_CALLS = 500;
const MAX_WORDS = 4_000;

/** Parses a command as bash does. The parser is loaded on the first call. */
export async function readCommand(command: string): Promise<Reading> {
  const reader = new Reader(await import('unbash'));
  try {
    reader.script({ text: command, kind: 'literal' });
  } catch {
    reader.reading.isOpaque = true;
  }
  const { reading, hasLatentCode } = reader;
  const evaluates = reading.hasEffect || reading.calls.some(([program]) => EVALUATORS.test(program?.text ?? ''));
  return { ...reading, isOpaque: reading.isOpaque || (hasLatentCode && evaluates) };
}

class Reader {
  readonly reading: Reading = { calls: [], operands: [], outputs: [], hasEffect: false, isOpaque: false };
  hasLatentCode = false;
  readonly #parser: Parser;
  #scripts = 0;
  #length = 0;
  #words = 0;

  constructor(parser: Parser) {
    this.#parser = parser;
  }

  /** Throws if there is too much to read. */
  script({ text, kind }: Word): void {
    this.#length += text.length;
    if (this.#length > MAX_LENGTH) throw new RangeError('The command is too long.');
    this.#note({ isOpaque: kind !== 'literal' || text.includes('\0') });
    this.#scripts++;
    this.#visit(this.#parser.parse(text));
    this.#scripts--;
  }

  #visit(node: SyntaxNode, isName = false): void {
    this.#note({ hasEffect: !INERT.has(node.type) || (node.type === 'Statement' && node.background) });
    if (node.type === 'Script') this.#note({ isOpaque: Boolean(node.errors?.length) });
    else if (node.type === 'Command') this.#command(node);
    else if (node.type === 'Redirect') this.#redirect(node);
    else if (node.type === 'Assignment') this.#note({ isOpaque: CODE_VARIABLE.test(`${node.name}=`) });
    else if (node.type === 'Word') this.#word(node, isName);
    // `${x@P}` runs what the variable holds.
    else if (node.type === 'Transform') this.#note({ isOpaque: true });
    this.#note({ isOpaque: differsInSh(node, this.#scripts > 1) });
    this.#parser.forEachChild(node, (child) => this.#visit(child, node.type === 'Command' && child === node.name));
  }

  #word(node: Extract<SyntaxNode, { type: 'Word' }>, isName: boolean): void {
    this.hasLatentCode ||= LATENT_CODE.test(node.value);
    if (!isName) this.reading.operands.push(wordOf(node));
  }

  #command({ name, args }: Command): void {
    if (name) this.#call([name, ...args].map(wordOf));
  }

  #call(call: Word[]): void {
    this.#words += call.length;
    if (this.reading.calls.push(call) > MAX_CALLS || this.#words > MAX_WORDS)
      throw new RangeError('The command has too many parts.');
    const { calls = [], scripts = [], ...found } = unwrap(call);
    this.#note(found);
    this.#note({ isOpaque: call[0]?.kind !== 'literal' || call.some(({ text }) => CODE_VARIABLE.test(text)) });
    for (const inner of calls) this.#call(inner);
    for (const inner of scripts) this.script(inner);
  }

  /** Joining two streams, or dropping one, has no effect. */
  #redirect({ operator, target }: Redirect): void {
    const file = target && wordOf(target);
    const harmless = operator.endsWith('&') ? /^([012]|\/dev\/null)$/ : /^\/dev\/null$/;
    if (file?.kind === 'literal' && harmless.test(file.text)) return;
    this.#note({ hasEffect: true });
    if (file && operator.includes('>')) this.reading.outputs.push(file);
  }

  #note({ hasEffect = false, isOpaque = false }: { hasEffect?: boolean; isOpaque?: boolean }): void {
    this.reading.hasEffect ||= hasEffect;
    this.reading.isOpaque ||= isOpaque;
  }
}

/** Whether a plain `sh` would find a command where bash finds none. To dash, `a &>f b` is `a &` and then `b`. */
function differsInSh(node: SyntaxNode, isWrapped: boolean): boolean {
  if (node.type === 'AnsiCQuoted') return node.text.includes("\\'");
  if (node.type !== 'Command') return isWrapped && (node.type === 'TestCommand' || node.type === 'ArithmeticCommand');
  const both = node.suffix.find((part) => part.type === 'Redirect' && part.operator.startsWith('&'));
  return both !== undefined && node.args.some(({ pos }) => pos > both.pos);
}
