import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate } from 'node:timers/promises';
import { format } from 'node:util';
import { vi } from 'vitest';

// As much of Vitest's API as the runtime's tests use. Vitest runs a file's tests once, and starting it again for
// each mutant would take hours.

export { expect, vi } from 'vitest';

// What `vi` reads of a Vitest worker.
globalThis.__vitest_worker__ = { metaEnv: process.env, config: {} };

const running = new AsyncLocalStorage();

/** Every test that the imported files have declared. */
export const tests = [];

const withEach = (declare) =>
  Object.assign(declare, {
    each: (rows) => (name, body) => {
      for (const row of rows) {
        const values = Array.isArray(row) ? row : [row];
        declare(format(name, ...values.slice(0, name.split('%').length - 1)), () => body(...values));
      }
    },
  });

export const test = withEach((name, ...rest) => tests.push({ name, body: rest.find((it) => it instanceof Function) }));
export const describe = withEach((_, body) => body());
export const onTestFinished = (cleanup) => running.getStore().cleanups.unshift(cleanup);

// What an earlier test left running fails no later one.
for (const event of ['uncaughtException', 'unhandledRejection']) {
  process.on(event, (error) => {
    if (running.getStore()) return running.getStore().fail(error);
    console.error(error);
    process.exit(1);
  });
}

/** Runs a test and its cleanup, and resolves with its first error, if it has one. */
export async function run(body, timeoutMs = 60_000) {
  const errors = [];
  const current = { cleanups: [] };
  const attempt = (step) =>
    new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        process.off('beforeExit', hang);
        resolve();
      };
      current.fail = (error) => {
        errors.push(error);
        end();
      };
      // With nothing left in the event loop, a test is certain never to end.
      const hang = () => {
        setImmediate().then(() => current.fail(new Error('It hangs.')));
      };
      const timer = setTimeout(hang, timeoutMs).unref();
      process.on('beforeExit', hang);
      running.run(current, async () => step({})).then(end, current.fail);
    });
  await attempt(body);
  for (const cleanup of current.cleanups) await attempt(cleanup);
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  return errors[0];
}
