import type { Clock } from '../../../machines/contract/index.js';
import { AwakeTimer, awakeTime } from './awake-time.js';

/** Real time. */
export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: awakeTime,
  setTimeout: (callback, ms) => new AwakeTimer(callback, ms),
  clearTimeout: (handle) => (handle as AwakeTimer).clear(),
};

interface Handle {
  timer?: unknown;
  immediate?: NodeJS.Immediate;
}

/**
 * Makes a clock's timers wait for pending I/O. Node runs due timers first, so after a busy moment a deadline would
 * otherwise beat a reply that is already in the pipe, and retire a healthy session.
 */
export function outcomeFirst(clock: Clock): Required<Clock> {
  return {
    now: () => clock.now(),
    monotonic: () => clock.monotonic?.() ?? clock.now(),
    setTimeout: (callback, ms) => {
      const handle: Handle = {};
      const afterIo = (): void => {
        handle.immediate = setImmediate(callback);
      };
      // No time has to pass for a delay of 0, so it also fires on a simulated clock that stands still.
      if (ms === 0) afterIo();
      else handle.timer = clock.setTimeout(afterIo, ms);
      return handle;
    },
    clearTimeout: (handle) => {
      const { timer, immediate } = handle as Handle;
      if (timer !== undefined) clock.clearTimeout(timer);
      clearImmediate(immediate);
    },
  };
}

/** Makes the timers that an `outcomeFirst` clock sets while `isIdle` holds not keep the process alive. */
export function unrefWhile(clock: Clock, isIdle: () => boolean): Clock {
  return {
    ...clock,
    setTimeout(callback, ms) {
      const handle = clock.setTimeout(callback, ms) as Handle;
      if (isIdle()) (handle.timer as Partial<AwakeTimer> | undefined)?.unref?.();
      return handle;
    },
  };
}
