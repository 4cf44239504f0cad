import { Coalescer } from '../../../adapters/shared/coalescer.js';
import type { Notices, Topic } from '../../../store/store.js';

/** How often the store is read, in real time. With notices, that is only for a lost notice or a dead owner. */
const POLL_MS = { alone: 200, withNotices: 1_000 };

/** When a poller reads. */
export interface PollerOptions {
  keepsAlive?: boolean;
  /** For a store that sends no notices. */
  everyMs?: number;
  /** The store, and which of its notices call for a read. `hear` takes the place of that read. */
  on?: { store: { readonly notices?: Notices }; topic: Topic; hear?(id: string | undefined): void };
}

/** Repeats a read of the store, one at a time. A read that fails waits for the next. */
export class Poller {
  readonly #reads: Coalescer;
  readonly #options: PollerOptions;
  #stop?: () => void;

  constructor(read: () => Promise<void>, options: PollerOptions = {}) {
    this.#reads = new Coalescer(async () => this.#stop && read().catch(() => {}));
    this.#options = options;
  }

  set isRunning(wanted: boolean) {
    if (wanted) this.#stop ??= this.#start();
    else this.#stop = void this.#stop?.();
  }

  /** Resolves when no read is under way. */
  get idle(): Promise<void> {
    return this.#reads.idle;
  }

  /** Resolves after a read that began no sooner than this call. */
  now(): Promise<void> {
    return this.#reads.request();
  }

  #start(): () => void {
    const { keepsAlive = true, everyMs = POLL_MS.alone, on } = this.#options;
    const unsubscribe = on?.store.notices?.subscribe(on.topic, on.hear ?? (() => void this.now()));
    const timer = setInterval(() => this.now(), unsubscribe ? POLL_MS.withNotices : everyMs);
    if (!keepsAlive) timer.unref();
    return () => {
      clearInterval(timer);
      unsubscribe?.();
    };
  }
}
