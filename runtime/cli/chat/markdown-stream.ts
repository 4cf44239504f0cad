import wrapAnsi from 'wrap-ansi';
import type { Screen } from '../screen.js';
import { lastBlockLine, renderMarkdown } from './markdown.js';

export { renderMarkdown };

/** An open block is parsed again once it has grown by this part of its length, so that a long one takes linear time. */
const GROWTH = 1 / 16;
const ALWAYS_PARSED = 8000;
const PREVIEW_ROWS = 200;

/** Lays out a message's Markdown block by block as it comes. The block that is still open is only previewed. */
export class MarkdownStream {
  readonly #screen: Pick<Screen, 'width'>;
  readonly #onBlocks: (lines: string[]) => void;
  #open = '';
  #parsedLength = 0;
  #hasPrinted = false;
  #preview?: { width: number; length: number; rows: string[] };

  constructor(screen: Pick<Screen, 'width'>, onBlocks: (lines: string[]) => void) {
    this.#onBlocks = onBlocks;
    this.#screen = screen;
  }

  get hasPrinted(): boolean {
    return this.#hasPrinted;
  }

  /** The last rows of the open block, none of which is wider than the terminal. */
  get preview(): string[] {
    const width = this.#screen.width - 1;
    if (this.#preview?.width !== width || this.#hasGrown(this.#preview.length)) {
      const lines = this.#render(this.#open).slice(-PREVIEW_ROWS);
      const rows = lines.flatMap((line) =>
        wrapAnsi(line.replaceAll('\t', '    '), width, { hard: true, trim: false }).split('\n'),
      );
      this.#preview = { width, length: this.#open.length, rows };
    }
    return this.#preview.rows;
  }

  add(text: string): void {
    this.#open += text.replaceAll('\r', '');
    if (!text.includes('\n') || !this.#hasGrown(this.#parsedLength)) return;
    const lines = this.#open.split('\n');
    // A line that is not whole may yet turn out to be of any kind.
    const start = lastBlockLine(lines.slice(0, -1).join('\n'));
    if (start > 0) this.#print(lines.slice(0, start).join('\n'), lines.slice(start).join('\n'));
    this.#parsedLength = this.#open.length;
  }

  /** Prints what is left. */
  flush(): void {
    this.#print(this.#open, '');
  }

  #hasGrown(length: number): boolean {
    return this.#open.length - length > (length < ALWAYS_PARSED ? 0 : length * GROWTH);
  }

  #render(text: string): string[] {
    return renderMarkdown(text, this.#screen.width - 1);
  }

  #print(text: string, rest: string): void {
    const lines = this.#render(text);
    this.#open = rest;
    this.#parsedLength = 0;
    this.#preview = undefined;
    if (lines.length === 0) return;
    this.#onBlocks(lines);
    this.#hasPrinted = true;
  }
}
