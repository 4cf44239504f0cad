import { plainText } from './terminal-text.js';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;

/** How a note looks where there is colour. */
export type Style = keyof typeof STYLES;

/** The only way to stdout and stderr. It keeps escapes out of both, and a note off the end of an unfinished line. */
export class Screen {
  /** Whether a person can see a prompt and answer it. */
  readonly canAsk = process.stdin.isTTY === true && process.stderr.isTTY === true;
  /** Whether stdout goes to a person rather than to a file or a program. */
  readonly isLive = process.stdout.isTTY === true;
  readonly #hasColour = process.stderr.isTTY === true && process.stderr.hasColors();
  #unfinished?: NodeJS.WriteStream;

  /** Writes to stdout. */
  write(text: string): void {
    const plain = plainText(text);
    if (plain === '') return;
    process.stdout.write(plain);
    this.#unfinished = plain.endsWith('\n') ? undefined : process.stdout;
  }

  /** Writes whole lines to stderr. */
  note(text: string, style?: Style): void {
    this.finishLine();
    const plain = plainText(text);
    process.stderr.write(style && this.#hasColour ? `\x1b[${STYLES[style]}m${plain}\x1b[0m\n` : `${plain}\n`);
  }

  /** Records that the terminal has left its cursor within a line, as after a prompt or `^C`. */
  leaveUnfinished(): void {
    if (process.stderr.isTTY) this.#unfinished = process.stderr;
  }

  finishLine(): void {
    this.#unfinished?.write('\n');
    this.#unfinished = undefined;
  }
}
