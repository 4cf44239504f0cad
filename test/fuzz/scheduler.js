import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';

/** The longest interval at which a runtime looks for what another has stored. */
const POLL_MS = 200;
/** A store call that found the database locked retries on the same timer as the polls. */
const STALL_MS = 50;
const QUIET_TURNS = 4;

/**
 * Takes over the real timers on which runtimes poll their store, for the current test. Nothing then happens unless a
 * scenario asks for it, and a promise that is pending once all is quiet has hung.
 */
export function takeOverPolling() {
  const calls = new Set();
  const sleepers = [];
  const wake = () => {
    for (const resolve of sleepers.splice(0)) resolve();
  };
  const delay = vi.spyOn(timers, 'setTimeout');
  delay.mockImplementation(() => new Promise((resolve) => sleepers.push(resolve)));
  syncBuiltinESMExports();
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => {
    vi.useRealTimers();
    delay.mockRestore();
    syncBuiltinESMExports();
  });

  async function replies() {
    const stall = setTimeout(wake, STALL_MS);
    await Promise.race([Promise.race(calls), new Promise((resolve) => sleepers.push(resolve))]);
    clearTimeout(stall);
  }

  /** Lets everything run that needs no time to pass. */
  async function settle() {
    for (let quiet = 0; quiet < QUIET_TURNS; quiet++) {
      await timers.setImmediate();
      if (calls.size > 0 || isUsingFiles()) quiet = -1;
      if (calls.size > 0) await replies();
    }
  }

  return {
    settle,
    /** Has `settle` wait for a call to a store. */
    track(call) {
      const done = Promise.allSettled([call]).then(() => calls.delete(done));
      calls.add(done);
      return call;
    },
    async poll() {
      vi.advanceTimersByTime(POLL_MS);
      wake();
      await settle();
    },
  };
}

const isUsingFiles = () => process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq)/.test(name));
