import { expect, test } from 'vitest';
import { chartProofs, proveChart } from '../../dist/bundle/internals.js';
import { mutate } from './mutate.js';

test.each(Object.entries(chartProofs))('every invariant of %s holds in every state that it can reach', (_, proof) => {
  expect(proveChart(proof).states).toBeGreaterThan(1);
});

test.each([
  [
    'workflow',
    'saved',
    (state) => delete state.on.lost,
    /halts the machine once\..*\n {2}settle done → saving.current\n {2}save done → saved\n {2}lost → saved$/,
  ],
  ['fromSession', 'blocked', (state) => (state.after.retry = {}), /opened again only after a wait/],
])('a broken %s is caught, with a shortest trace', (id, path, change, message) => {
  const proof = chartProofs[id];
  expect(() => proveChart({ ...proof, machine: mutate(proof.machine, path, change) })).toThrow(message);
});

test('a chart that cannot end is caught', () => {
  const machine = mutate(chartProofs.workflow.machine, 'releasing', (state) => delete state.invoke);
  expect(() => proveChart({ ...chartProofs.workflow, machine, rules: {} })).toThrow('it can always end');
});
