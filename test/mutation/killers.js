import { chartProofs, proveChart } from '../../dist/bundle/internals.js';
import { expectEvents, follow, wiringPaths } from '../machines/wiring.js';
import { recordReads, switchTo } from './mutants.js';
import { learnProduct, prove } from './proof.js';
import { run, tests } from './runner.js';

/** The tests that drive a runtime in this process by hand, with no expectation that comes from a chart. */
const WRITTEN = [
  'machines/journal',
  'runtime/api/abilities',
  'runtime/api/cancelling',
  'runtime/api/capacity',
  'runtime/api/late-orders',
  'runtime/api/parking',
  'runtime/api/races',
  'runtime/api/refitting',
  'runtime/api/reopening',
  'runtime/api/requests',
  'runtime/api/run',
  'runtime/api/run-continuing',
  'runtime/api/starting',
  'runtime/api/timeouts',
  'runtime/api/turns',
  'runtime/api/typed-output',
  'runtime/api/usage-limits',
  'store/store-failure',
];

/** Moves of the proof: most breaches show within the first, and a mutant may make the product endless. */
const [FEW_MOVES, MANY_MOVES] = [600, 30_000];
const MOST_PATHS = 5;

/** Runs the proof and the written tests on the charts as they are, and notes what each reads. Throws if one fails. */
export async function learn() {
  learnProduct();
  for (const file of WRITTEN) await import(`../${file}.test.js`);
  for (const test of tests) {
    const start = performance.now();
    test.reads = recordReads();
    const error = await run(test.body);
    if (error) throw new Error(`"${test.name}" fails with no mutant.`, { cause: error });
    test.ms = performance.now() - start;
  }
  tests.sort((a, b) => a.ms - b.ms);
}

/** What kills a mutant first, as `{ by, why }`, if anything does. */
export async function killerOf(mutant) {
  switchTo(mutant);
  try {
    if (mutant.chart in chartProofs) return failingProof(chartProofs[mutant.chart]);
    let proof = prove(mutant, FEW_MOVES);
    if (!proof.breach) {
      const why = await failingTest(mutant);
      if (why) return { by: 'written tests', why };
      if (!proof.products) proof = prove(mutant, MANY_MOVES);
    }
    if (proof.breach) return { by: 'invariants', why: proof.breach };
    const why = proof.products && (await failingPath(proof));
    return why && { by: 'wiring tests', why };
  } finally {
    switchTo(undefined);
  }
}

/** The charts of the actors are small enough to explore anew for each mutant. */
function failingProof(proof) {
  // Only one move at a time counts toward the limit on reads.
  const record = (...args) => recordReads() && proof.record(...args);
  try {
    recordReads();
    proveChart({ ...proof, record });
  } catch (error) {
    return { by: 'invariants', why: error.message };
  }
}

async function failingTest({ trigger }) {
  for (const { name, body, ms } of tests.filter(({ reads }) => reads.has(trigger))) {
    recordReads();
    const error = await run(body, 3000 + 20 * ms);
    if (error) return `${name}: ${error.message}`;
  }
}

/**
 * The paths are the mutant's own, as they would be if someone had made that mistake: those of the written charts would
 * differ from any mutant, and prove nothing. A path that the rig cannot follow kills nothing either.
 */
async function failingPath({ products, changed }) {
  const paths = [...wiringPaths(products)].filter(([, path]) => path.some(({ result }) => changed.has(result)));
  for (const [name, path] of paths.slice(0, MOST_PATHS)) {
    let followed;
    recordReads();
    const error = await run(async () => {
      followed = await follow(path);
      await expectEvents(followed);
    });
    if (error && followed) return `${name}: ${error.message}`;
  }
}
