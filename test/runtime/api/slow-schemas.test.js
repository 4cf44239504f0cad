import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { scripted } from '../../support/scripted.js';

/** No machine gets through the 2 ** 60 ways to split it. */
const BACKTRACKS = JSON.stringify(`${'a'.repeat(60)}!`);
const UNIQUE = { type: 'array', uniqueItems: true };

/** Gives the outcome of a turn whose answer is its prompt. */
async function judge() {
  const host = await scripted((prompt) => prompt.split('\n')[0]);
  const session = await host.start();
  return async (answer, output) => (await session.send(JSON.stringify(answer), { output, repairs: 0 })).outcome();
}

test.each([
  ['JSON Schema', { type: 'string', pattern: '^(a+)+$' }],
  ['zod', z.string().regex(/^(a+)+$/)],
])('an answer that makes a pattern of %s backtrack is asked for again', async (_, output) => {
  const { run, agent } = await scripted([BACKTRACKS, '"aaa"']);
  expect((await run('Go', { output })).output).toBe('aaa');
  expect(agent.prompts[1]).toContain('It takes too long to check');
});

test('a pattern that backtracks for a while gets its true verdict, and one with flags keeps them', async () => {
  const outcome = await judge();
  const slow = await outcome(`${'a'.repeat(22)}!`, { type: 'string', pattern: '^(?:(a+)+$|a+!)' });
  const flagged = await outcome('ABC', z.string().regex(/^abc$/i));
  expect([slow.status, flagged.status]).toEqual(['completed', 'completed']);
});

test('a long list is unique beside short ones that repeat, and a repeat in it is named', async () => {
  const outcome = await judge();
  const items = Array.from({ length: 30_000 }, (_, id) => ({ id, tags: [0, 0] }));
  expect((await outcome(items, UNIQUE)).status).toBe('completed');
  const { error } = await outcome([...items, { tags: [0, 0], id: 1 }], UNIQUE);
  expect(error.message).toContain('/: Duplicate items at indexes 1 and 30000.');
});

test('a list is unique exactly when no two of its items are equal', async () => {
  const outcome = await judge();
  const values = [
    0,
    1,
    '1',
    '0,1',
    null,
    [],
    {},
    [0, 1],
    [1, 0],
    ['0,1'],
    [[0], 1],
    [0, 0],
    { a: 0, b: [1] },
    { 'a":0,"b': [1] },
  ];
  const picks = fc.array(fc.nat(values.length - 1), { maxLength: 6 });
  const agrees = async (indexes) => {
    const { status } = await outcome(
      indexes.map((index) => values[index]),
      UNIQUE,
    );
    expect(status).toBe(new Set(indexes).size === indexes.length ? 'completed' : 'failed');
  };
  await fc.assert(fc.asyncProperty(picks, agrees), { seed: 7, numRuns: 60 });
});
