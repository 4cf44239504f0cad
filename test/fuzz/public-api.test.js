import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backend } from '../support/stores.js';
import { breachesOf } from './guarantees.js';
import { play } from './play.js';
import { scenarios } from './scenarios.js';
import { newSetting } from './setting.js';

const { FUZZ_SEED = 2, FUZZ_RUNS } = process.env;
/** About ten seconds' worth. */
const SAMPLE = { sqlite: 100, postgres: 30 };
/** Shrinking a failure plays hundreds of scenarios more. */
const timeout = FUZZ_RUNS ? 0 : 600_000;

test('random overlapping calls, faults and deaths break no guarantee', { timeout }, async () => {
  const setting = await newSetting();
  const numRuns = Number(FUZZ_RUNS ?? SAMPLE[backend.server ? 'postgres' : 'sqlite']);
  const keepsGuarantees = fc.asyncProperty(scenarios, async (scenario) => {
    expect(breachesOf(await play(scenario, setting))).toEqual([]);
  });
  await fc.assert(keepsGuarantees, { seed: Number(FUZZ_SEED), numRuns });
});
