import { createInterface, type Interface, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';
import { plainText } from '../terminal-text.js';

/** Readline edits one line, so this noncharacter stands for a line break in it. */
const BREAK = '\uffff';
const HISTORY_SIZE = 500;

/** Text that is being typed, with readline's keys for editing, and a history. It draws nothing. */
export class LineEditor {
  readonly #lines: Interface = createInterface({ input: new PassThrough(), terminal: true, historySize: 0 });
  readonly #history: string[] = [];
  /** How far back the history is shown, and what had been typed before that. */
  #recalled?: { index: number; draft: string };

  get text(): string {
    return this.#lines.line.replaceAll(BREAK, '\n');
  }

  get cursor(): number {
    return this.#lines.cursor;
  }

  /** Acts on a key that neither ends the text nor sends a signal. */
  press(key: Key): void {
    const name = key.ctrl ? { p: 'up', n: 'down' }[key.name ?? ''] : key.name;
    if (name === 'up' || name === 'down') this.#move(name === 'up' ? -1 : 1);
    else if (name === 'backspace' && !key.meta) this.#deleteLeft();
    else if (key.ctrl || key.meta || /^\p{Cc}/u.test(key.sequence ?? '')) this.#lines.write(null, key);
    else this.insert(key.sequence ?? '');
  }

  insert(text: string): void {
    const { line, cursor } = this.#lines;
    const added = plainText(text.replace(/\r\n?/g, '\n')).replaceAll('\n', BREAK);
    this.#set(line.slice(0, cursor) + added + line.slice(cursor), cursor + added.length);
  }

  /** Starts another line, in place of the backslash that asks for that. */
  breakLine(): void {
    if (this.text[this.cursor - 1] === '\\') this.#deleteLeft();
    this.insert('\n');
  }

  /** Puts another text in its place, and gives the one that it had. */
  replace(text = ''): string {
    const had = this.text;
    this.#recalled = undefined;
    this.#set(text);
    return had;
  }

  remember(text: string): void {
    if (text !== this.#history.at(-1)) this.#history.push(text);
    if (this.#history.length > HISTORY_SIZE) this.#history.shift();
  }

  #set(text: string, cursor: number = text.length): void {
    Object.assign(this.#lines, { line: text.replaceAll('\n', BREAK), cursor });
  }

  /** Readline leaves this out where `TERM` is dumb. */
  #deleteLeft(): void {
    const { text, cursor } = this;
    const start = cursor - ([...text.slice(Math.max(0, cursor - 2), cursor)].at(-1)?.length ?? 0);
    this.#set(text.slice(0, start) + text.slice(cursor), start);
  }

  /** Goes to the line above or below, or from the first or last line through the history. */
  #move(step: -1 | 1): void {
    const { text, cursor } = this;
    const lines = text.split('\n');
    const before = text.slice(0, cursor).split('\n');
    const row = before.length - 1 + step;
    const target = lines[row];
    const isBrowsing = this.#recalled !== undefined && text === this.#history[this.#recalled.index];
    if (target === undefined || (isBrowsing && cursor === text.length)) {
      this.#recall(step);
      return;
    }
    const start = lines.slice(0, row).reduce((sum, line) => sum + line.length + 1, 0);
    this.#set(text, start + [...target].slice(0, [...(before.at(-1) ?? '')].length).join('').length);
  }

  #recall(step: -1 | 1): void {
    const { index, draft } = this.#recalled ?? { index: this.#history.length, draft: this.text };
    const entry = this.#history[index + step];
    if (entry === undefined && step < 0) return;
    this.#recalled = entry === undefined ? undefined : { index: index + step, draft };
    this.#set(entry ?? draft);
  }
}
