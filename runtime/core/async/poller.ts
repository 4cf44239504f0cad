import { Coalescer } from './coalescer.js';

/** Another process's commits send no notice, so the store is read this often, in real time. */
const POLL_MS = 200;

/** Repeats a read of the store, one at a time. A read that fails waits for the next. */
export class Poller {
  readonly #reads: Coalescer;
  readonly #keepsAlive: boolean;
  readonly #everyMs: number;
  #timer?: NodeJS.Timeout;

  constructor(read: () => Promise<void>, { keepsAlive = true, everyMs = POLL_MS } = {}) {
    this.#everyMs = everyMs;
    this.#reads = new Coalescer(async () => this.#timer && read().catch(() => {}));
    this.#keepsAlive = keepsAlive;
  }

  set isRunning(wanted: boolean) {
    if (wanted) this.#timer ??= setInterval(() => this.now(), this.#everyMs);
    else this.#timer = void clearInterval(this.#timer);
    if (!this.#keepsAlive) this.#timer?.unref();
  }

  /** Resolves when no read is under way. */
  get idle(): Promise<void> {
    return this.#reads.idle;
  }

  /** Resolves after a read that began no sooner than this call. */
  now(): Promise<void> {
    return this.#reads.request();
  }
}
