import { ReinsError } from '../../machines/contract/index.js';

const LF = 0x0a;
const CR = 0x0d;
const EMPTY = Buffer.alloc(0);

/**
 * Cuts a byte stream into lines of UTF-8 text, in linear time and bounded memory. Only the byte 0x0A ends a line:
 * `node:readline` also splits at U+2028, which JSON allows inside a string. A CR before the line end is dropped, and
 * so are empty lines, unless it `keepsEmpty`.
 */
export class LineSplitter {
  readonly #maxFrameBytes: number;
  readonly #onLine: (line: string) => void;
  readonly #keepsEmpty: boolean;
  /** Its first `#size` bytes are the start of a line whose end has not come yet. */
  #held = EMPTY;
  #size = 0;

  constructor(maxFrameBytes: number, onLine: (line: string) => void, keepsEmpty = false) {
    this.#keepsEmpty = keepsEmpty;
    this.#maxFrameBytes = maxFrameBytes;
    this.#onLine = onLine;
  }

  /**
   * Delivers the lines that `chunk` completes. Throws `frame_too_large` as soon as a line passes the limit, and
   * passes on what `onLine` throws. After a throw the place in the stream is lost, so push no more.
   */
  push(chunk: Buffer): void {
    const last = chunk.lastIndexOf(LF);
    let start = 0;
    if (last !== -1 && this.#size > 0) {
      start = chunk.indexOf(LF) + 1;
      this.#hold(chunk, 0, start - 1);
      this.end();
    }
    if (last >= start) for (const line of chunk.toString('utf8', start, last).split('\n')) this.#deliver(line);
    this.#hold(chunk, last + 1, chunk.length);
  }

  /** Delivers a last line that has no line end. */
  end(): void {
    if (this.#size === 0) return;
    const line = this.#held.toString('utf8', 0, this.#size);
    this.#held = EMPTY;
    this.#size = 0;
    this.#deliver(line);
  }

  #hold(chunk: Buffer, start: number, end: number): void {
    if (start === end) return;
    const size = this.#size + end - start;
    this.#checkSize(chunk[end - 1] === CR ? size - 1 : size);
    if (size > this.#held.length) {
      const larger = Buffer.allocUnsafe(Math.min(size * 2, this.#maxFrameBytes + 1));
      this.#held.copy(larger, 0, 0, this.#size);
      this.#held = larger;
    }
    chunk.copy(this.#held, this.#size, start, end);
    this.#size = size;
  }

  #deliver(line: string): void {
    const text = line.endsWith('\r') ? line.slice(0, -1) : line;
    // A unit of text takes at most three bytes.
    if (text.length * 3 > this.#maxFrameBytes) this.#checkSize(Buffer.byteLength(text));
    if (text !== '' || this.#keepsEmpty) this.#onLine(text);
  }

  #checkSize(size: number): void {
    if (size <= this.#maxFrameBytes) return;
    throw new ReinsError(
      'frame_too_large',
      `The agent sent a line of at least ${size} bytes, over the limit of ${this.#maxFrameBytes}. ` +
        'Raise the `maxFrameBytes` option to accept it.',
      { uncertain: true },
    );
  }
}
