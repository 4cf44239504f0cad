import { performance } from 'node:perf_hooks';
import { setInterval } from 'node:timers';

// Node's monotonic clock stands still during a sleep on Linux, but runs on under macOS and Windows, as its timers do.
// So it is read every second, and a long gap between two readings is taken for a sleep.

const BEAT_MS = 1_000;
const MIN_SLEEP_MS = 10_000;

let lastRead: number | undefined;
let slept = 0;

/** Milliseconds from an arbitrary start, not counting those for which this process was suspended. */
export function awakeTime(): number {
  const now = performance.now();
  if (lastRead === undefined) setInterval(awakeTime, BEAT_MS).unref();
  else if (now - lastRead > MIN_SLEEP_MS) slept += now - lastRead - BEAT_MS;
  lastRead = now;
  return now - slept;
}

/** A timer that does not count a sleep. */
export class AwakeTimer {
  #timeout: NodeJS.Timeout;
  #isRef = true;

  constructor(callback: () => void, ms: number) {
    const due = awakeTime() + ms;
    const arm = (delay: number): NodeJS.Timeout => {
      const sleptBefore = slept;
      const timeout = setTimeout(() => {
        const left = due - awakeTime();
        if (slept === sleptBefore || left <= 0) callback();
        else this.#timeout = arm(left);
      }, delay);
      return this.#isRef ? timeout : timeout.unref();
    };
    this.#timeout = arm(ms);
  }

  /** Lets the process exit while this is set. */
  unref(): void {
    this.#isRef = false;
    this.#timeout.unref();
  }

  clear(): void {
    clearTimeout(this.#timeout);
  }
}
