import { readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';

export const SEAL_KEY = '0'.repeat(64);

/** The bytes that JavaScript holds, after garbage has been collected. */
export async function heap() {
  for (let round = 0; round < 3; round++) {
    await setImmediate();
    globalThis.gc();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

export const megabytes = (bytes) => Number((bytes / 1e6).toFixed(1));

export const linesOf = (path) => readFileSync(path, 'utf8').split('\n').slice(0, -1);

/** Calls `work` for each number below `count`, `width` at a time. */
export async function inParallel(count, width, work) {
  let next = 0;
  const worker = async (lane) => {
    while (next < count) await work(next++, lane);
  };
  await Promise.all(Array.from({ length: width }, (_, lane) => worker(lane)));
}
