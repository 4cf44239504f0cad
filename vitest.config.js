import { availableParallelism } from 'node:os';
import { posix } from 'node:path';
import { defaultExclude, defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SUITES = ['cluster', 'console', 'executors', 'throughput'];

/** These files are short to read and long to run, so by size they would start last. */
const LONG = /conformance|machines\/(product|transitions)|cluster\/(failover|store-suite|temporal-outage)/;

class LongFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (LONG.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // What needs programs that a machine may lack has a command of its own, which names its folder in `SUITE`.
    include: [posix.join('test', process.env.SUITE ?? '', '**/*.test.js')],
    exclude: [
      ...defaultExclude,
      ...SUITES.filter((name) => name !== process.env.SUITE).map((name) => `test/${name}/**`),
    ],
    // Tests import the built package by name, as users do, and Node loads it untransformed, once for each worker.
    server: { deps: { external: [/\/dist\//] } },
    isolate: false,
    // A test spends part of its time waiting for a CLI.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: LongFirst },
    restoreMocks: true,
    unstubEnvs: true,
    // It only ends a hang. A walk of the turn's whole graph takes about a minute of a busy core.
    testTimeout: 180_000,
    hookTimeout: 60_000,
  },
});
