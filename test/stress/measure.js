import { readFileSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { getHeapCodeStatistics } from 'node:v8';

export const SEAL_KEY = '0'.repeat(64);

/** The bytes that JavaScript holds after a garbage collection, less the code that the engine compiles as it warms up. */
export async function heap() {
  for (let round = 0; round < 3; round++) {
    await setImmediate();
    globalThis.gc();
  }
  const { heapUsed, external } = process.memoryUsage();
  const code = getHeapCodeStatistics();
  return heapUsed + external - code.code_and_metadata_size - code.bytecode_and_metadata_size;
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
