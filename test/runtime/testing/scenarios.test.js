import { turnScenarios } from 'agent-reins/testing';
import { describe, expect, test } from 'vitest';

const output = { type: 'object' };
const scenarios = turnScenarios({ agents: ['claude'], output: { done: true } });

describe.each(scenarios.map((scenario) => [scenario.name, scenario]))('%s', (_, { run, status, prompted, retires }) => {
  test('happens to a session that has a handler and timeouts of its own', () =>
    run(async ({ runtime }) => {
      const onRequest = () => ({ type: 'deny' });
      const options = { agent: 'claude', permissions: 'allow-all', onRequest, timeouts: { turn: 90_000 } };
      const session = await runtime.startSession({ ...options, providerOptions: { maxTurns: 3 } });
      const outcome = await (
        await session
          .send('Go', { id: 'mine', output })
          .catch((error) => ({ outcome: () => ({ status: 'failed', error }) }))
      ).outcome();
      expect([outcome.status, session.status.state === 'retired']).toEqual([status, retires]);
      if (!prompted && outcome.error) expect(outcome.error.uncertain).toBe(false);
    }));

  test('leaves a second attempt to complete, unless the runtime has closed', async () => {
    const attempt = (runtime) =>
      runtime.run('Go', { agent: 'claude', output }).then(
        ({ text }) => text,
        ({ code }) => code,
      );
    const second = await run(async ({ runtime }) => attempt(runtime).then(() => attempt(runtime)));
    expect(second).toBe(status === 'interrupted' ? 'runtime_closed' : '{"done":true}');
  });
});

test('a schema adds one scenario', () => {
  expect(turnScenarios()).toHaveLength(scenarios.length - 1);
});

test('only the first turn of several sessions is affected', async () => {
  const crash = scenarios.find(({ name }) => name === 'failed: the agent crashes');
  const results = await crash.run(({ runtime }) =>
    Promise.allSettled([1, 2, 3].map(() => runtime.run('Go', { agent: 'claude' }))),
  );
  expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'fulfilled', 'rejected']);
});

test("your code's error is the scenario's, and code that sends nothing fails it", async () => {
  await expect(scenarios[0].run(() => expect.unreachable('Mine.'))).rejects.toThrow('Mine.');
  await expect(scenarios[0].run(() => {})).rejects.toThrow('without sending a prompt');
});
