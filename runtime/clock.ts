import type { Clock } from '../machines/timeouts.js';

/** Real time. */
export const systemClock: Clock = {
  now: () => Date.now(),
  setTimeout: (callback, ms) => setTimeout(callback, ms),
  clearTimeout: (handle) => clearTimeout(handle as NodeJS.Timeout),
};

interface Handle {
  timer?: unknown;
  immediate?: NodeJS.Immediate;
}

/**
 * Makes a clock's timers wait for pending I/O. Node runs due timers first, so after a busy moment a deadline would
 * otherwise beat a reply that is already in the pipe, and retire a healthy session.
 */
export function outcomeFirst(clock: Clock): Clock {
  return {
    now: () => clock.now(),
    setTimeout: (callback, ms) => {
      const handle: Handle = {};
      handle.timer = clock.setTimeout(() => {
        handle.immediate = setImmediate(callback);
      }, ms);
      return handle;
    },
    clearTimeout: (handle) => {
      const { timer, immediate } = handle as Handle;
      clock.clearTimeout(timer);
      clearImmediate(immediate);
    },
  };
}
