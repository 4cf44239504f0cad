import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { JsonSchema } from '../../../machines/contract/index.js';
import { Serializer } from '../async/serializer.js';
import { nextSlice } from '../async/time-slice.js';
import type { CheckJob, CheckResult } from './check-thread.js';
import { compileMetaSchema, jsonValidator } from './json-validator.js';
import { withinTime } from './within-time.js';

/** Nearly every check is done within this, and needs no thread. */
const ON_LOOP_MS = 40;
/** A value with more JSON than this would use that time up in any case. */
const ON_LOOP_CHARACTERS = 256 << 10;
const IN_THREAD_MS = 5_000;

/** One thread at a time, so that slow checks take one core however many there are. */
const threads = new Serializer();

/** As `jsonValidator`, but a check never holds up the host, whatever it is given. It finds nothing if it takes too long. */
export async function boundedCheck(
  schema: JsonSchema,
  strict: boolean,
): Promise<(value: unknown) => Promise<CheckResult | undefined>> {
  if (strict) for (const _ of compileMetaSchema(schema)) await nextSlice();
  const faultsOf = jsonValidator(schema, strict);
  return async (value) => {
    // A caller's own value may hold `undefined`, which the validator throws on.
    const json = JSON.stringify(value) ?? 'null';
    const faults = json.length <= ON_LOOP_CHARACTERS && checkOnLoop(() => faultsOf(json));
    return faults ? { faults } : threads.inOrder('', () => checkInThread({ schema, json, timeoutMs: IN_THREAD_MS }));
  };
}

/** A check that ran out of time because the machine is busy, and so had little CPU, is tried again. */
function checkOnLoop(check: () => string[]): string[] | undefined {
  const began = process.cpuUsage();
  for (;;) {
    const faults = withinTime(ON_LOOP_MS, check);
    const { user, system } = process.cpuUsage(began);
    if (faults || (user + system) / 1000 > ON_LOOP_MS / 2) return faults;
  }
}

async function checkInThread(workerData: CheckJob): Promise<CheckResult | undefined> {
  const { default: program } = await import('#embedded/check-thread');
  const url = new URL(`data:text/javascript;base64,${Buffer.from(program['main.mjs'] as string).toString('base64')}`);
  // Bundlers take the argument of `new Worker` for a file to bundle.
  const thread: Worker = Reflect.construct(Worker, [url, { workerData, execArgv: [], env: {} }]);
  const [result] = await once(thread, 'message');
  // Otherwise the caller's work on a large value, and the commit of that, would share one pass of the event loop.
  await nextSlice();
  return result;
}
