import { setImmediate } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A `WeakRef` holds its target until the current task has ended, so this waits for the next one. */
export async function collectGarbage() {
  await setImmediate();
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}
