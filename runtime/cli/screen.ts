import wrapAnsi from 'wrap-ansi';
import { Spinner } from './spinner.js';
import { plainText } from './terminal-text.js';

const STYLES = { bold: 1, dim: 2, italic: 3, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** How text looks where there is colour. */
export type Style = keyof typeof STYLES;

/** Some text and its look. */
export type Span = [text: string, style?: Style];

/** What stands below the output on a terminal, and makes way for more. */
export interface StatusLine {
  /** With no label, nothing is at work. */
  show(label: string | undefined, since: number): void;
  /** Says whether that has left the cursor on a line which is to be used again. */
  erase(): boolean;
}

/** The only way to stdout and stderr. It keeps escapes out of both, and a note off the end of an unfinished line. */
export class Screen {
  /** Whether a person can see a prompt and answer it. */
  readonly canAsk = process.stdin.isTTY === true && process.stderr.isTTY === true;
  /** Whether stdout goes to a person rather than to a file or a program. */
  readonly isLive = process.stdout.isTTY === true;
  readonly #spinner = new Spinner(
    (text) => paint(process.stderr, [text, 'dim']),
    () => !this.#unfinished?.isTTY,
  );
  #status: StatusLine = this.#spinner;
  #unfinished?: NodeJS.WriteStream;

  /** How many columns a line of stdout may take. A file or a pipe has no limit. */
  get width(): number {
    return process.stdout.columns || Number.POSITIVE_INFINITY;
  }

  /** Writes to stdout. */
  write(text: string): void {
    const plain = plainText(text);
    if (plain === '') return;
    this.#status.erase();
    process.stdout.write(plain);
    this.#unfinished = plain.endsWith('\n') ? undefined : process.stdout;
  }

  /** Writes a whole line to stdout. */
  print(...spans: Span[]): void {
    this.#line(process.stdout, spans.map((span) => paint(process.stdout, span)).join(''));
  }

  /** Writes lines that are made of what `paint` has given, and nothing else of an agent's. */
  printPainted(lines: string[], stream: NodeJS.WriteStream = process.stdout): void {
    this.#line(stream, lines.join('\n'));
  }

  /** Puts something else in the spinner's place, or with nothing, the spinner back. */
  pin(status: StatusLine = this.#spinner): void {
    this.busy();
    this.#status = status;
  }

  /** Writes whole lines to stderr. */
  note(text: string, style?: Style): void {
    this.#line(process.stderr, paint(process.stderr, [text, style]));
  }

  /** A note in sentences, which a terminal breaks between words. */
  explain(text: string, style?: Style): void {
    this.note(wrap(text, process.stderr.columns || Number.POSITIVE_INFINITY), style);
  }

  /** Shows a spinner on a terminal until the next call. With no label it shows none. `since` is a time of `performance.now`. */
  busy(label?: string, since = performance.now()): void {
    this.#status.show(label, since);
  }

  /** Shows a spinner during some work. */
  async during<Result>(label: string, work: Promise<Result>): Promise<Result> {
    this.busy(label);
    return work.finally(() => this.busy());
  }

  /** Records that the terminal has left its cursor within a line, as after a prompt or `^C`. */
  leaveUnfinished(): void {
    if (process.stderr.isTTY && this.#status === this.#spinner) this.#unfinished = process.stderr;
  }

  finishLine(): void {
    // A spinner's line, with any `^C` on it, is used again.
    if (!this.#status.erase() || !this.#unfinished?.isTTY) this.#unfinished?.write('\n');
    this.#unfinished = undefined;
  }

  #line(stream: NodeJS.WriteStream, text: string): void {
    this.finishLine();
    stream.write(`${text}\n`);
  }
}

/** Breaks the lines that are too long between words. A long word, such as a path, stays whole. */
export function wrap(text: string, width: number): string {
  return plainText(text).replace(/^.+$/gm, (line) => (line.length > width ? wrapAnsi(line, width) : line));
}

/** Text without its own escapes, and with ours where there is colour. */
export function paint(stream: NodeJS.WriteStream, [text, style]: Span, styles: Style[] = style ? [style] : []): string {
  const plain = plainText(text);
  if (styles.length === 0 || !hasColor(stream)) return plain;
  return `${styles.map((name) => `\x1b[${STYLES[name]}m`).join('')}${plain}\x1b[0m`;
}

/** Whether a stream shows styles. */
export function hasColor(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && stream.hasColors();
}

/** Whether a stream is a terminal of a known width, which can move its cursor. */
export function canLayOut(stream: NodeJS.WriteStream): boolean {
  return stream.columns > 0 && process.env.TERM !== 'dumb';
}
