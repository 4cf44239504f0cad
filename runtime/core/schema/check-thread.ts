// The program of a thread that checks one value, and ends.

import { parentPort, workerData } from 'node:worker_threads';
import type { JsonSchema } from '../../../machines/contract/index.js';
import { jsonValidator } from './json-validator.js';
import { withinTime } from './within-time.js';

/** What the thread is given. */
export interface CheckJob {
  schema: JsonSchema;
  json: string;
  timeoutMs: number;
}

/** What a check finds. */
export interface CheckResult {
  faults: string[];
  /** Set if one regular expression alone would have held up the host. */
  hasSlowPattern?: boolean;
}

const SLOW_PATTERN_MS = 100;

const { schema, json, timeoutMs } = workerData as CheckJob;
const faultsOf = jsonValidator(schema, false);
const { test } = RegExp.prototype;
let hasSlowPattern = false;

// The validator has no hook for its patterns, and nothing else runs in this thread.
RegExp.prototype.test = function (text: string): boolean {
  let matches = false;
  const isSlow = (): boolean => {
    const began = performance.now();
    matches = test.call(this, text);
    return performance.now() - began > SLOW_PATTERN_MS;
  };
  // Once could be a busy machine.
  if (isSlow()) hasSlowPattern ||= isSlow();
  return matches;
};

parentPort?.postMessage(withinTime(timeoutMs, (): CheckResult => ({ faults: faultsOf(json), hasSlowPattern })));
