import { Serializer } from './serializer.js';

/** Another process's commits send no notice, so the store is read this often, in real time. */
const POLL_MS = 200;

/** Repeats a read of the store, one at a time, and keeps the process alive meanwhile. A read that fails waits for the next. */
export class Poller {
  readonly #read: () => Promise<void>;
  readonly #reads = new Serializer();
  #timer?: NodeJS.Timeout;
  #next?: Promise<void>;

  constructor(read: () => Promise<void>) {
    this.#read = read;
  }

  set isRunning(wanted: boolean) {
    if (wanted) this.#timer ??= setInterval(() => this.now(), POLL_MS);
    else this.#timer = void clearInterval(this.#timer);
  }

  /** Resolves after a read that began no sooner than this call. Calls that come together share one. */
  now(): Promise<void> {
    this.#next ??= this.#reads.inOrder('', async () => {
      this.#next = undefined;
      if (this.#timer) await this.#read().catch(() => {});
    });
    return this.#next;
  }
}
