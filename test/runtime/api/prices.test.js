import { agent } from 'agent-reins';
import { describe, expect, test } from 'vitest';
import { firstOf, stage } from '../../support/puppet.js';
import { firstEvent } from '../../support/real-agent.js';
import { scripted } from '../../support/scripted.js';
import { failureOf, steps, used } from '../../support/spending.js';

const STEP = { inputTokens: 100_000, cachedInputTokens: 60_000, outputTokens: 10_000 };
const OWN = { input: 10, cachedInput: 1, output: 100 };
const budget = { usd: 100 };
const step = (usage, more) => ({ emit: { ...used(usage).emit, step: more } });

describe('dollars', () => {
  test.each([
    ['built-in prices', 'claude-sonnet-4-5', {}, [used(STEP)], 0.12 + 0.018 + 0.15],
    ['a provider and a date', 'anthropic/claude-sonnet-4-5-20250929', {}, [used(STEP)], 0.288],
    ['a name on Bedrock', 'global.anthropic.claude-sonnet-4-5-20250929-v1:0', {}, [used(STEP)], 0.288],
    ['writes to the cache', 'claude-sonnet-4-5', {}, [step(STEP, { cacheWriteTokens: 40_000 })], 0.15 + 0.018 + 0.15],
    [
      'the size of each step',
      'gpt-5.5',
      {},
      [
        used({ inputTokens: 2e5 }),
        used({ inputTokens: 4e5 }),
        used({ inputTokens: 7e5 }),
        used({ inputTokens: 7e5, outputTokens: 1e5 }),
      ],
      1 + 1 + 3 + 4.5,
    ],
    ["a sub-agent's model", 'claude-sonnet-4-5', {}, [step(STEP, { model: 'claude-haiku-4-5' })], 0.04 + 0.006 + 0.05],
    ["the agent's own figure, if that is higher", 'claude-sonnet-4-5', {}, [used({ ...STEP, costUsd: 0.5 })], 0.5],
    ['prices of your own', 'claude-sonnet-4-5', { 'claude-sonnet-4-5': OWN }, [used({ ...STEP, costUsd: 9 })], 1.46],
    ['those of an unknown model', 'local/llm', { llm: { input: 10, output: 100 } }, [used(STEP)], 2],
  ])('go by %s', async (_, model, prices, script, usd) => {
    const { run, runtime } = await scripted([script], { prices });
    expect((await run('Go', { model, budget })).usage.costUsd).toBeCloseTo(usd);
    expect((await runtime.usage())[0].costUsd).toBeCloseTo(usd);
  });

  test('stop a turn at the limit, and on a plan login say what they are', async () => {
    const { start } = await scripted([steps(20)], { prices: { m: { input: 0, output: 1000 } } });
    const session = await start({ model: 'm', permissions: 'allow-all', auth: 'subscription' });
    const turn = await session.send('Go', { budget: { usd: 0.8 } });
    const note = 'plan login, so the dollars are what the API would have charged';
    expect((await turn.outcome()).error.message).toMatch(new RegExp(`\\$0.80 of \\$0.80.*${note}`));
    expect((await firstEvent(turn, 'warning')).data.message).toContain(note);
  });

  test("are those of the turn's model where a gateway answers under a name that has none", async () => {
    const script = [step(STEP, { model: 'upstream-2026-01-05' }), { call: 'true' }, 'Done.'];
    const { run } = await scripted([script], { prices: { upstream: OWN } });
    expect((await run('Go', { model: 'upstream', permissions: 'allow-all', budget })).usage.costUsd).toBeCloseTo(1.46);
  });

  describe('on a sub-agent whose model has no price', () => {
    const model = 'claude-sonnet-4-5';
    const twice = { inputTokens: 200_000, cachedInputTokens: 120_000, outputTokens: 20_000 };
    const script = [used(STEP), step(twice, { model: 'home-made' }), { call: 'true' }, 'Done.'];
    const options = { model, permissions: 'allow-all' };

    test.each(['fail', 'ask'])('stop the turn, and name the model (onExceeded: %s)', async (onExceeded) => {
      const { run, runtime } = await scripted([script]);
      const error = await failureOf(run('Go', { ...options, budget: { ...budget, onExceeded } }));
      expect(error).toMatchObject({ code: 'invalid_options', uncertain: true, usage: twice });
      expect(error.message).toMatch(/"home-made".*"prices"/);
      expect(await runtime.usage({ by: ['model'] })).toMatchObject([
        { model, costUsd: expect.closeTo(0.288), unpricedTokens: 0 },
        { model: 'home-made', costUsd: 0, unpricedTokens: 110_000 },
      ]);
    });

    test.each([
      ['that has been given one', { 'home-made': OWN }, budget, 0.288 + 1.46],
      ['under a budget in tokens', {}, { id: 'team', tokens: 1e6 }, 0.288],
    ])('do not stop a turn %s', async (_, prices, budget, usd) => {
      const { run } = await scripted([script], { prices });
      expect((await run('Go', { ...options, budget })).usage.costUsd).toBeCloseTo(usd);
    });
  });

  test('refuse malformed prices by name', async () => {
    expect((await failureOf(scripted([], { prices: { m: { input: 1 } } }))).message).toContain('prices.m.output');
  });
});

test('usage gives totals by day, agent, model, owner and budget, which outlast their sessions', async () => {
  const agents = { team: agent('scripted', { budget: { id: 'team', usd: 100 } }) };
  const { run, runtime, clock } = await scripted(() => [used(STEP)], { agents });
  const dayNow = () => new Date(clock.now()).toISOString().slice(0, 10);
  const first = dayNow();
  await run('Go', { agent: 'team', model: 'claude-sonnet-4-5', owner: 'ann', budget: { id: 'job', usd: 1 } });
  await clock.advance(86_400_000);
  await run('Go', { model: 'claude-sonnet-4-5', owner: 'bob' });
  await run('Go', { model: 'home-made' });
  await runtime.prune({ maxBytes: 1 });

  const totals = async (key, filter) =>
    (await runtime.usage({ by: [key], ...filter })).map((total) => [
      total[key],
      total.outputTokens,
      +total.costUsd.toFixed(3),
    ]);
  expect(await totals('day')).toEqual([
    [first, 10_000, 0.288],
    [dayNow(), 20_000, 0.288],
  ]);
  expect(await totals('agent')).toEqual([
    ['scripted', 20_000, 0.288],
    ['team', 10_000, 0.288],
  ]);
  expect(await totals('model')).toEqual([
    ['claude-sonnet-4-5', 20_000, 0.576],
    ['home-made', 10_000, 0],
  ]);
  expect(await totals('owner', { since: dayNow() })).toEqual([
    [null, 10_000, 0],
    ['bob', 10_000, 0.288],
  ]);
  expect(await totals('budget')).toEqual([
    ['job', 10_000, 0.288],
    ['team', 10_000, 0.288],
  ]);
  expect(await totals('owner', { budget: 'team', until: first })).toEqual([['ann', 10_000, 0.288]]);
  expect(await runtime.usage()).toMatchObject([
    { inputTokens: 300_000, cachedInputTokens: 180_000, unpricedTokens: 110_000 },
  ]);
  expect((await failureOf(runtime.usage({ since: 'monday' }))).message).toContain('"since"');
});

test('a turn that the agent begins is priced, stopped by the budget of its session, and told to go on after a raise', async () => {
  const { runtime, agent, running } = await stage({ capabilities: { usage: 'native' } });
  const budget = { usd: 0.2, onExceeded: 'ask' };
  const { session, turn, work } = await running({ model: 'claude-sonnet-4-5', budget });
  work.finish();
  await turn.outcome();
  const own = work.host.beginTurn();
  own.emit(used(STEP).emit);
  await agent.cancel.next();
  own.end({ status: 'aborted' });
  const { data: request } = await firstOf(session.events(), 'request.created');
  expect(request.budget.spent.usd).toBeCloseTo(0.288);
  await runtime.respond(request.id, { type: 'approve' });
  expect((await agent.prompt.next()).turn.prompt).toMatch(/was paused.*working on last/s);
});
