import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    // Tests import the built package by name, as users do, and Node loads it untransformed.
    server: { deps: { external: [/\/dist\//] } },
    // Much of a test's time is spent waiting for a CLI, so one core need not be kept for the runner.
    maxWorkers: '100%',
    restoreMocks: true,
    unstubEnvs: true,
    testTimeout: 30_000,
    hookTimeout: 30_000,
  },
});
