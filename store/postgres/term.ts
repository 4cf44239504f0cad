import { uptime } from 'node:os';
import type { LeaseTerm } from '../store.js';

/** A moment on this machine. The fine clock stands still while the machine is suspended, and the coarse one does not. */
interface Moment {
  fine: number;
  coarse: number;
}

/** The step of the coarse clock on some systems. */
const COARSE_STEP_MS = 1_000;

/** This moment. Setting the time of day moves neither clock. */
export function moment(): Moment {
  return { fine: performance.now(), coarse: uptime() * 1000 };
}

/** One unbroken stretch of a lease, as its host can tell it without the database. Once over, it stays over. */
export class Term implements LeaseTerm {
  readonly holder: string;
  readonly #holdMs: number;
  readonly #abort = new AbortController();
  /** When the last renewal that worked was sent, which is no later than the database's own count began. */
  #renewed?: Moment;
  #timer?: NodeJS.Timeout;

  constructor(holder: string, holdMs: number) {
    this.holder = holder;
    this.#holdMs = holdMs;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Whether the database is known to have it. Until then nothing is held under it, so it cannot run out. */
  get hasBegun(): boolean {
    return this.#renewed !== undefined;
  }

  isOver(): boolean {
    if (this.#leftMs <= 0) this.end();
    return this.signal.aborted;
  }

  /** A reply that comes after the end changes nothing: the agents have been stopped. */
  extend(sent: Moment): void {
    if (this.isOver() || (this.#renewed && this.#renewed.fine > sent.fine)) return;
    this.#renewed = sent;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.end(), this.#leftMs).unref();
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#abort.abort();
  }

  get #leftMs(): number {
    if (!this.#renewed) return this.#holdMs;
    const { fine, coarse } = moment();
    return this.#holdMs - Math.max(fine - this.#renewed.fine, coarse - this.#renewed.coarse - COARSE_STEP_MS);
  }
}
