import { turnScenarios } from 'agent-reins/testing';
import { afterAll, describe, expect, test } from 'vitest';
import { regenerate } from '../docs/generated/pages.js';
import { forgetProducts, products, provedProduct } from './product.js';
import { expectEvents, follow, wiringPaths } from './wiring.js';

// Every test that needs the whole product is in this file, so that a run explores it only once.

afterAll(forgetProducts);

test('every invariant holds in every state that the machines can reach', () => {
  expect(provedProduct().states).toBeGreaterThan(0);
});

test('there is a scenario for every cause that the machines can give', () => {
  const scenarios = turnScenarios({ agents: ['claude'], output: { done: true } });
  const edges = products()
    .flat()
    .flatMap(({ edges }) => edges);
  const ends = edges
    .flatMap(({ result }) => result.effects)
    .filter(({ actor, type }) => actor === 'turn' && type === 'finish');
  // These need limits, a budget, checkpoints, a turn with an id, or a later owner.
  const others = [
    'unaffordable',
    'limited',
    'not_woken',
    'not_checkpointed',
    'parked',
    'retracted',
    'requeued',
    'redacted',
  ];
  expect(new Set([...scenarios.map(({ cause }) => cause), ...others])).toEqual(
    new Set(ends.map(({ params }) => params.cause)),
  );
});

test('docs/machines.md is current (if not, run `npm run docs`)', () => {
  const { current, wanted } = regenerate('docs/machines.md');
  expect(current).toBe(wanted);
});

describe('on the real runtime and a real SQLite store', () => {
  test.each([...wiringPaths(products())])('%s', async (_, path) => expectEvents(await follow(path)));
});
