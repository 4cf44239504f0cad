import prettyMs from 'pretty-ms';
import { clip } from './terminal-text.js';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** How long the spinner shows each frame. */
export const FRAME_MS = 100;
/** Quick work, and the gaps in a stream of text, show no spinner. */
const QUIET_MS = 400;

/** Empties the line that the cursor is on, and goes to its start. */
const CLEAR_LINE = '\r\x1b[K';

/** A line on stderr with a label and the elapsed time. It leaves stdin and the cursor alone, as prompts need them. */
export class Spinner {
  readonly #paint: (text: string) => string;
  readonly #isLineFree: () => boolean;
  #timer?: NodeJS.Timeout;
  #isDrawn = false;
  #quietSince = 0;

  constructor(paint: (text: string) => string, isLineFree: () => boolean) {
    this.#paint = paint;
    this.#isLineFree = isLineFree;
  }

  /** With no label, it stops. */
  show(label: string | undefined, since: number): void {
    clearInterval(this.#timer);
    this.erase();
    if (label === undefined || !process.stderr.columns || process.env.TERM === 'dumb') return;
    this.#timer = setInterval(() => this.#draw(label, performance.now() - since), FRAME_MS).unref();
  }

  /** Makes way for other output, and says whether there was anything to erase. */
  erase(): boolean {
    const wasDrawn = this.#isDrawn;
    if (wasDrawn) process.stderr.write(CLEAR_LINE);
    this.#isDrawn = false;
    this.#quietSince = performance.now();
    return wasDrawn;
  }

  #draw(label: string, elapsedMs: number): void {
    if (performance.now() - this.#quietSince < QUIET_MS || !this.#isLineFree()) return;
    process.stderr.write(CLEAR_LINE + this.#paint(clip(spinnerLine(label, elapsedMs), process.stderr.columns - 1)));
    this.#isDrawn = true;
  }
}

/** The spinner as it looks after some time. */
export function spinnerLine(label: string, elapsedMs: number, hint?: string): string {
  const frame = FRAMES[Math.floor(elapsedMs / FRAME_MS) % FRAMES.length];
  const time = elapsedMs >= 1000 && prettyMs(elapsedMs, { secondsDecimalDigits: 0 });
  return [`${frame} ${label}`, time, hint].filter(Boolean).join(' · ');
}
