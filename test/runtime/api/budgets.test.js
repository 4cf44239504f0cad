import { agent, openStore, ReinsError, tool } from 'agent-reins';
import { filter, firstValueFrom } from 'rxjs';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { newStore, scratch } from '../../support/puppet.js';
import { firstEvent } from '../../support/real-agent.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';
import { failureOf, spending, steps, used } from '../../support/spending.js';

const ALL = { permissions: 'allow-all' };
const ASK = { tokens: 250, onExceeded: 'ask' };
const next = (runtime, type) => firstValueFrom(runtime.observe().pipe(filter((event) => event.type === type)));

describe('a budget', () => {
  test('stops a turn at the step that crosses it, and leaves the session usable', async () => {
    const { start, agent } = await scripted([steps(9), 'Fine.']);
    const session = await start(ALL);
    const { status, error, usage } = await (await session.send('Go', { budget: { tokens: 250 } })).outcome();
    expect([status, usage.outputTokens]).toEqual(['failed', 300]);
    expect(error).toMatchObject({ code: 'budget_exceeded', uncertain: true, retryable: false, usage });
    expect(error.message).toContain("The turn's budget is spent: 300 tokens of 250 tokens.");
    expect(agent.replies.filter(({ type }) => type === 'approve')).toHaveLength(2);
    expect(await (await session.send('Again')).text()).toBe('Fine.');
  });

  test('counts output and uncached input, and nothing that is no count', async () => {
    const reports = [
      { inputTokens: Number.NaN, outputTokens: -5 },
      { inputTokens: 1000, cachedInputTokens: 900, outputTokens: 7 },
    ];
    const { run, runtime } = await scripted([reports.map(used)]);
    await run('Go', { budget: { id: 'b', tokens: 108 } });
    expect(await runtime.budgets.get('b')).toEqual({ id: 'b', limit: { tokens: 108 }, spent: { tokens: 107, usd: 0 } });
  });

  test.each([':memory:', false])('of a session covers all its turns, with store %s', async (store) => {
    const { start, agent } = await scripted(() => steps(2), { store });
    const session = await start({ ...ALL, budget: { tokens: 250 } });
    const outcomes = [];
    for (let turn = 0; turn < 3; turn++) outcomes.push(await (await session.send('Go')).outcome());
    expect(outcomes.map(({ error, usage }) => [error?.code, error?.uncertain, usage.outputTokens])).toEqual([
      [undefined, undefined, 200],
      ['budget_exceeded', true, 100],
      ['budget_exceeded', false, 0],
    ]);
    expect(agent.prompts).toHaveLength(2);
  });

  test('of a session outlasts its process, can be enlarged, and goes with the session', async () => {
    const { start, runtime } = await scripted(() => steps(3));
    const codeOf = async (session) => {
      const { error } = await (await session.send('Go')).outcome();
      await session.close();
      return error?.code;
    };
    expect(await codeOf(await start({ ...ALL, id: 's', budget: { tokens: 400 } }))).toBeUndefined();
    expect(await codeOf(await runtime.openSession('s'))).toBe('budget_exceeded');
    expect(await codeOf(await runtime.openSession('s', { budget: { tokens: 701 } }))).toBeUndefined();
    await runtime.deleteSession('s');
    expect(await codeOf(await start({ ...ALL, id: 's', budget: { tokens: 400 } }))).toBeUndefined();
  });

  test.each(['declared', 'stored'])('of a %s agent holds whatever its sessions and runs say', async (source) => {
    const defaults = { ...ALL, budget: { tokens: 250 } };
    const agents = source === 'declared' ? { thrifty: agent('scripted', defaults) } : {};
    const { start, run, runtime } = await scripted(() => steps(9), { agents, stateDir: scratch() });
    if (source === 'stored') await runtime.agents.save({ name: 'thrifty', kind: 'scripted', ...defaults });
    const lavish = { agent: 'thrifty', budget: { tokens: 1e6 } };
    expect((await failureOf(run('Go', lavish))).usage.outputTokens).toBe(300);
    expect((await (await (await start(lavish)).send('Go')).outcome()).error.message).toMatch(/^The agent's budget/);
  });

  test('that is spent sends no repair, and keeps an answer that was already given', async () => {
    const open = async () => ({
      cancel: async () => {},
      async prompt(turn) {
        prompts.push(turn.prompt);
        turn.emit(spending(300).emit);
        turn.end({ status: 'completed', text: '1' });
      },
    });
    const prompts = [];
    const { run } = await scripted([], { adapter: { open } });
    const budget = { tokens: 250 };
    expect((await run('Go', { budget, output: z.number() })).output).toBe(1);
    expect((await failureOf(run('Go', { budget, output: z.boolean() }))).code).toBe('budget_exceeded');
    expect(prompts).toHaveLength(2);
  });

  test('covers the turn that continues an interrupted run in another runtime', async () => {
    const store = newStore();
    const first = await scripted([[...steps(2), 'Half.', { hang: true }]], { store });
    const options = { ...ALL, id: 'job', budget: { tokens: 350 }, onInterrupted: 'continue' };
    const [running] = [failureOf(first.run('Go', options)), await next(first.runtime, 'message.completed')];
    await first.runtime.close();
    await running;
    const second = await scripted([steps(9)], { store, cwd: first.cwd });
    expect(await failureOf(second.run('Go', options))).toMatchObject({
      code: 'budget_exceeded',
      usage: { outputTokens: 400 },
    });
  });

  test('covers the turn that continues a parked request in another runtime', async () => {
    const store = newStore();
    const first = await scripted([[spending(200), MAKE]], { store });
    const { data } = await firstEvent(
      await (await first.start()).send('Go', { budget: { tokens: 250 } }),
      'request.created',
    );
    await first.runtime.close();
    const second = await scripted([steps(9)], { store });
    const { turn } = await second.runtime.respond(data.id, { type: 'approve' });
    expect((await turn.outcome()).error).toMatchObject({ code: 'budget_exceeded', usage: { outputTokens: 100 } });
  });

  test('charges a turn that waits out a usage limit only once, even in another runtime', async () => {
    const store = newStore();
    const limit = new ReinsError('usage_limit', 'Later.', { resetsAt: 1 });
    const first = await scripted([[spending(200), { fail: limit }]], { store });
    const session = await first.start({ ...ALL, onUsageLimit: 'wait' });
    const turn = await session.send('Go', { budget: { id: 'b', tokens: 350 } });
    await firstEvent(turn, 'turn.postponed');
    await first.runtime.close();
    const { runtime, clock } = await scripted([steps(9)], { store });
    const again = await (await runtime.openSession(session.id)).turn(turn.id);
    await clock.advance(3_600_000);
    expect((await again.outcome()).error).toMatchObject({ code: 'budget_exceeded', usage: { outputTokens: 400 } });
    expect((await runtime.budgets.get('b')).spent.tokens).toBe(400);
  });

  test.each([
    [{ budget: {} }, {}, 'invalid_options', /"usd", "tokens" or an "id"/],
    [{ budget: { usd: -1 } }, {}, 'invalid_options', /budget.usd/],
    [{ budget: { id: 'new' } }, {}, 'invalid_options', /no budget "new" yet/],
    [{ budget: { id: 'b', tokens: 1 } }, { store: false }, 'unsupported', /need a store/],
    [{ budget: { usd: 1 } }, { adapter: { capabilities: {} } }, 'unsupported', /reports no usage/],
    [{ budget: { tokens: 1 } }, { adapter: { reportsUsageLate: true } }, 'unsupported', /only when a turn ends/],
    [{ budget: { usd: 1 }, model: 'home-made' }, {}, 'invalid_options', /"home-made" has no known price/],
    [{ budget: { usd: 1 } }, {}, 'invalid_options', /which model/],
  ])('is refused before any prompt: %j %j', async (options, host, code, message) => {
    const { run, agent } = await scripted([], host);
    expect(await failureOf(run('Go', { ...ALL, ...options }))).toMatchObject({
      code,
      message: expect.stringMatching(message),
      uncertain: false,
    });
    expect(agent.prompts).toEqual([]);
  });
});

describe('a budget with an id', () => {
  const budget = { id: 'night', tokens: 250 };

  test.each(['the same runtime', 'another runtime'])('stops a turn that runs in %s', async (where) => {
    const store = newStore();
    const script = (prompt) => (prompt === 'Wait' ? ['Waiting.', { hang: true }] : steps(9));
    const one = await scripted(script, { store });
    const other = where === 'another runtime' ? await scripted(script, { store }) : one;
    const waiting = await (await other.start({ budget })).send('Wait');
    await firstEvent(waiting, 'message.completed');
    await failureOf(one.run('Go', { ...ALL, budget }));
    expect((await waiting.outcome()).error.code).toBe('budget_exceeded');
  });

  test('is overshot by at most a step for each turn, across runtimes', async () => {
    const store = newStore();
    const hosts = [await scripted(() => steps(50), { store }), await scripted(() => steps(50), { store })];
    const options = { ...ALL, budget: { id: 'night', tokens: 3001 } };
    const errors = await Promise.all([...hosts, ...hosts, ...hosts].map(({ run }) => failureOf(run('Go', options))));
    const { spent } = await hosts[0].runtime.budgets.get('night');
    expect(spent.tokens).toBe(errors.reduce((sum, { usage }) => sum + usage.outputTokens, 0));
    expect(spent.tokens).toBeGreaterThan(3000);
    expect(spent.tokens).toBeLessThanOrEqual(3000 + 6 * 100);
  });

  test('keeps its raise and its spending through a restart, a deletion and a prune', async () => {
    const store = newStore();
    const first = await scripted(() => steps(9), { store });
    const { sessionId } = await failureOf(first.run('Go', { ...ALL, budget, owner: 'ann' }));
    await first.runtime.budgets.raise('night', { tokens: 450 });
    await first.runtime.deleteSession(sessionId);
    await first.runtime.close();

    const { run, runtime, agent } = await scripted(() => steps(9), { store });
    expect((await failureOf(run('Go', { ...ALL, budget }))).usage.outputTokens).toBe(200);
    expect(await runtime.prune({ maxBytes: 1 })).toHaveLength(1);
    expect((await failureOf(run('Go', { budget: { id: 'night' } }))).code).toBe('budget_exceeded');
    expect(agent.prompts).toHaveLength(1);
    const info = { id: 'night', owner: 'ann', limit: { tokens: 450 }, spent: { usd: 0, tokens: 500 } };
    expect([await runtime.budgets.list({ owner: 'ann' }), await runtime.budgets.list({ owner: 'bob' })]).toEqual([
      [info],
      [],
    ]);
  });

  test('is charged once if an agent and its run both name it, and holds each to its own limit', async () => {
    const { run, runtime } = await scripted(() => steps(9), { agents: { a: agent('scripted', { ...ALL, budget }) } });
    await failureOf(run('Go', { agent: 'a', budget: { ...budget, tokens: 1e6 } }));
    expect((await runtime.budgets.get('night')).spent.tokens).toBe(300);
  });

  test('cannot be lowered by a raise, and an unknown one cannot be raised', async () => {
    const { run, runtime } = await scripted(['Done.']);
    await run('Go', { budget });
    const codeOf = async (...args) => (await failureOf(runtime.budgets.raise(...args))).code;
    for (const to of [{ tokens: 249 }, { usd: 5 }, {}]) expect(await codeOf('night', to)).toBe('invalid_options');
    expect(await codeOf('day', { tokens: 1 })).toBe('not_found');
  });
});

describe("with onExceeded: 'ask'", () => {
  async function waiting(script, { budget = ASK, session: more, ...options } = {}) {
    const host = await scripted(script, options);
    const turn = await (await host.start({ ...ALL, ...more })).send('The task', { budget });
    return { ...host, turn, request: (await firstEvent(turn, 'request.created')).data };
  }

  test('a turn waits with its clock stopped, and goes on with its tools and steers after an approval', async () => {
    const tools = { ping: tool({ description: 'Ping.', input: z.object({}), run: () => 'pong' }) };
    const script = [steps(9), [{ call: 'ping' }, ...steps(1), 'Done.'], 'Steered.'];
    const { turn, request, runtime, agent, clock } = await waiting(script, { tools, session: { tools: ['ping'] } });
    expect(request).toMatchObject({
      title: "Raise the turn's budget to 550 tokens?",
      budget: { spent: { tokens: 300 }, raiseTo: { tokens: 550 } },
    });
    const steered = turn.steer('And this.');
    await clock.advance(86_400_000);
    expect(agent.prompts).toHaveLength(1);
    await runtime.respond(request.id, { type: 'approve' });
    await steered;
    expect(await turn.outcome()).toMatchObject({ text: 'Steered.', usage: { outputTokens: 400 }, denied: [] });
    expect(agent.prompts.slice(1)).toEqual([expect.stringMatching(/was paused.*\n\nThe task$/), 'And this.']);
    const outputs = [];
    for await (const { type, data } of turn.events()) if (type === 'tool.completed') outputs.push(data.output);
    expect(outputs).toContain('pong');
  });

  test("the caller's signal still cancels a turn that has been stopped for its budget", async () => {
    const stop = new AbortController();
    const { start } = await scripted([steps(9)]);
    const turn = await (await start(ALL)).send('The task', { budget: ASK, signal: stop.signal });
    await firstEvent(turn, 'request.created');
    stop.abort();
    expect((await turn.outcome()).status).toBe('cancelled');
  });

  test.each([
    [{ type: 'deny' }, 'failed', 'budget_exceeded'],
    [{ type: 'cancel' }, 'cancelled', undefined],
  ])('%j ends the turn', async (response, status, code) => {
    const { turn, request, runtime } = await waiting([steps(9)]);
    await runtime.respond(request.id, response);
    const outcome = await turn.outcome();
    expect([outcome.status, outcome.error?.code]).toEqual([status, code]);
  });

  test('the request times out like any other', async () => {
    const { turn, clock } = await waiting([steps(9)], { session: { timeouts: { request: 1000 } } });
    await clock.advance(1000);
    expect((await turn.outcome()).error.message).toContain('timeouts.request');
  });

  test('each approval raises it once', async () => {
    const answers = [{ type: 'approve' }, { type: 'deny' }];
    const { run } = await scripted(() => steps(9));
    const error = await failureOf(run('Go', { ...ALL, budget: ASK, onRequest: () => answers.shift() }));
    expect([error.usage.outputTokens, error.message]).toEqual([600, expect.stringContaining('was denied')]);
  });

  test('a handler that approves everything raises it once, also through a restart', async () => {
    const store = newStore();
    const options = { ...ALL, budget: { ...ASK, id: 'night' }, onRequest: () => ({ type: 'approve' }) };
    for (const outputTokens of [600, 0]) {
      const { run, runtime } = await scripted(() => steps(9), { store });
      const warned = next(runtime, 'warning');
      expect(await failureOf(run('Go', options))).toMatchObject({ code: 'budget_exceeded', usage: { outputTokens } });
      expect((await warned).data.message).toContain("return { type: 'raise' }");
      await runtime.close();
    }
  });

  test("a handler's 'raise' counts every time, and approves no tool call", async () => {
    const onRequest = ({ budget }) => ({ type: budget?.spent.tokens > 1000 ? 'deny' : 'raise' });
    const { run } = await scripted((prompt) => (prompt === 'Make' ? [MAKE, 'Done.'] : steps(9)));
    expect((await failureOf(run('Go', { ...ALL, budget: ASK, onRequest }))).usage.outputTokens).toBe(1200);
    expect((await run('Make', { permissions: 'allow-reads', onRequest })).denied).toHaveLength(1);
  });

  test('one raise, from any runtime, lets every waiting turn go on', async () => {
    const [store, budget, held] = [newStore(), { ...ASK, id: 'night' }, gate()];
    const { turn, start, agent } = await waiting([steps(9), [held.step, 'One.'], 'Two.'], { store, budget });
    const unsent = await (await start()).send('Other task', { budget });
    await firstEvent(unsent, 'request.created');
    await (await scripted([], { store })).runtime.budgets.raise('night', { tokens: 1000 });
    held.open();
    expect((await Promise.all([turn.text(), unsent.text()])).sort()).toEqual(['One.', 'Two.']);
    expect((await firstEvent(turn, 'request.expired')).data.reason).toBe('withdrawn');
    expect(agent.prompts).toContain('Other task');
  });

  test.each([
    ['approve', { text: 'Done.' }, 1],
    ['deny', { error: { code: 'budget_exceeded' } }, 0],
  ])('the request outlasts its runtime, and takes "%s" in another', async (type, outcome, prompts) => {
    const store = newStore();
    const { request, runtime } = await waiting([steps(9)], { store });
    await runtime.close();
    const second = await scripted([[...steps(2), 'Done.']], { store });
    const { turn } = await second.runtime.respond(request.id, { type });
    expect(await turn.outcome()).toMatchObject(outcome);
    expect(second.agent.prompts.filter((prompt) => prompt.endsWith('The task'))).toHaveLength(prompts);
  });

  test('a raise that cannot be stored leaves the request pending', async () => {
    const store = await openStore(':memory:');
    const { turn, request, runtime } = await waiting([steps(9), 'Done.'], { store });
    store.budgets.raise = () => Promise.reject(new ReinsError('store', 'The disk is full.'));
    expect((await failureOf(runtime.respond(request.id, { type: 'approve' }))).message).toContain('disk is full');
    delete store.budgets.raise;
    await runtime.respond(request.id, { type: 'approve' });
    expect(await turn.text()).toBe('Done.');
    await runtime.close();
    await store.close();
  });
});
