import { expect, test } from 'vitest';
import { newStore, refusal, settle, stage } from '../../support/puppet.js';
import { spending } from '../../support/spending.js';

const capabilities = { usage: 'native', background: 'native' };
const lastOf = (seen, type) => seen.findLast((event) => event.type === type);

/** A session whose first turn has spent 100 tokens and ended. */
async function afterOneTurn(sessionOptions, turnOptions, runtimeOptions) {
  const staged = await stage({ capabilities, ...runtimeOptions });
  const { session, turn, work } = await staged.running({ background: true, ...sessionOptions }, turnOptions);
  work.turn.emit(spending(100).emit);
  work.finish();
  await turn.outcome();
  await settle();
  return { ...staged, session, host: work.host };
}

test.each([
  ["the session's budget", { budget: { tokens: 250 } }, {}],
  ['the budget of the latest turn', {}, { budget: { tokens: 250 } }],
])('a turn that the agent begins is stopped by %s', async (_, sessionOptions, turnOptions) => {
  const { host, agent, seen } = await afterOneTurn(sessionOptions, turnOptions, { store: false });
  const own = host.beginTurn();
  expect(await own.beforeStep()).toBe(true);
  own.emit(spending(150).emit);
  expect(await own.beforeStep()).toBe(false);
  await agent.cancel.next();
  own.end({ status: 'aborted' });
  await settle();
  const { error } = lastOf(seen, 'turn.failed').data;
  expect(error).toMatchObject({ code: 'budget_exceeded', message: expect.stringContaining('250 tokens of 250') });
});

test('it makes no call once another runtime has spent the budget, and goes on after a raise', async () => {
  const [store, budget] = [newStore(), { id: 'night', tokens: 250, onExceeded: 'ask' }];
  const { host, agent, runtime, seen } = await afterOneTurn({ budget }, {}, { store });
  const other = await (await stage({ capabilities, store })).running({ budget });
  other.work.turn.emit(spending(200).emit);
  await other.work.turn.beforeStep();

  const own = host.beginTurn();
  expect(await own.beforeStep()).toBe(false);
  await agent.cancel.next();
  own.end({ status: 'aborted' });
  await settle();
  await runtime.respond(lastOf(seen, 'request.created').data.id, { type: 'approve' });
  expect((await agent.prompt.next()).turn.prompt).toContain('what you were working on last');
});

test('work that crosses a prompt is counted once, and stops that turn', async () => {
  const budget = { id: 'night', tokens: 250 };
  const { host, agent, runtime, session, seen } = await afterOneTurn({ budget });
  const turn = await session.send('More');
  const prompted = await agent.prompt.next();
  await settle();
  const own = host.beginTurn();
  own.emit(spending(100).emit);
  expect(await own.beforeStep()).toBe(true);
  own.emit(spending(150).emit);
  expect(await own.beforeStep()).toBe(false);
  await agent.cancel.next();
  own.end({ status: 'aborted' });
  prompted.turn.end({ status: 'aborted' });
  expect((await turn.outcome()).error.code).toBe('budget_exceeded');
  expect([agent.cancel.all.length, lastOf(seen, 'usage').turnId]).toEqual([1, null]);
  expect((await runtime.budgets.get('night')).spent.tokens).toBe(250);
});

test('work that begins while a turn waits for a raise is stopped, and the request stays', async () => {
  const { host, agent, runtime, session } = await afterOneTurn({ budget: { tokens: 100, onExceeded: 'ask' } });
  agent.cancel.all.length = 0;
  await session.send('More');
  await settle();
  expect(await host.beginTurn().beforeStep()).toBe(false);
  await settle();
  expect([agent.cancel.all.length, (await runtime.listRequests()).length]).toEqual([1, 1]);
});

test.each([
  ['refuses the cancel', ({ cancel }) => cancel.reject(refusal()), true],
  ['takes the cancel and goes on', ({ cancel }) => cancel.resolve(), true],
  ['stops', ({ own }) => own.end({ status: 'aborted' }), false],
])('an agent that %s when its own work has spent a budget', async (_, react, isRetired) => {
  const budget = { tokens: 100, onExceeded: 'ask' };
  const { host, agent, session, pass, seen } = await afterOneTurn({ budget, timeouts: { cancel: 5_000 } });
  agent.held.add('cancel');
  await session.send('More');
  await settle();
  const own = host.beginTurn();
  expect(await own.beforeStep()).toBe(false);
  await settle();
  react({ own, cancel: agent.cancel.all.at(-1) });
  await pass(5_000);
  expect(lastOf(seen, 'session.retired')?.data.error.code).toBe(isRetired ? 'budget_exceeded' : undefined);
  expect(agent.close.all).toHaveLength(Number(isRetired));
});

test('with no budget, work that is a turn only later is in the totals once', async () => {
  const { running, runtime } = await stage({ capabilities });
  const { turn, work } = await running({ background: true });
  const own = work.host.beginTurn();
  expect(own.beforeStep).toBeUndefined();
  own.emit(spending(100).emit);
  work.finish();
  await turn.outcome();
  await settle();
  own.emit(spending(130).emit);
  own.end({ status: 'completed' });
  await settle();
  expect(await runtime.usage()).toMatchObject([{ outputTokens: 130 }]);
});
