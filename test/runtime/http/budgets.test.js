import { agent } from 'agent-reins';
import { expect, test } from 'vitest';
import { steps } from '../../support/spending.js';
import { byName, served } from './support.js';

const http = { authorize: byName, maxPermissions: 'allow-all' };

test('owners spend, see and raise only their own budgets, even under the same id', async () => {
  const { as } = await served((prompt) => (prompt === 'Go' ? steps(9) : 'Done.'), { http });
  const [ada, bob, eve] = ['ada', 'bob', 'eve'].map(as);
  const budget = { id: 'night', tokens: 250 };
  const failed = await (await bob.prompt((await bob.start({ permissions: 'allow-all', budget })).id)).until(
    'turn.failed',
  );
  expect(failed.data.error.code).toBe('budget_exceeded');

  const turn = await ada.prompt((await ada.start({ permissions: 'allow-all' })).id, 'Go', {
    budget: { ...budget, tokens: 50, onExceeded: 'ask' },
  });
  await turn.until('request.created');
  expect((await ada.get('/requests')).body.requests).toMatchObject([{ budget: { raiseTo: { tokens: 150 } } }]);
  expect((await ada.post('/budgets/night/raise', { tokens: 10 })).status).toBe(400);
  expect((await eve.post('/budgets/night/raise', { tokens: 999 })).status).toBe(404);
  expect((await ada.post('/budgets/night/raise', { tokens: 999 })).body).toMatchObject({
    id: 'night',
    limit: { tokens: 999 },
  });
  await turn.until('turn.completed');

  expect((await bob.get('/budgets')).body.budgets).toEqual([
    { id: 'night', owner: 'bob', limit: { tokens: 250 }, spent: { tokens: 300, usd: 0 }, raisable: true },
  ]);
  const totals = async (api, query) => (await api.get(`/usage?${query}`)).body.totals;
  expect(await totals(ada, 'by=owner,budget&budget=night')).toMatchObject([
    { owner: 'ada', budget: 'night', outputTokens: 100 },
  ]);
  expect([await totals(ada, 'owner=bob'), await totals(eve, 'by=day')]).toEqual([[], []]);
  expect((await ada.get('/usage?by=colour')).status).toBe(400);
});

test("a client can neither escape nor raise the budget of the operator's agent", async () => {
  const agents = {
    capped: agent('scripted', { owner: 'ada', permissions: 'allow-all', budget: { id: 'cap', tokens: 250 } }),
  };
  const ada = (await served(() => steps(9), { http, agents })).as('ada');
  const { id } = await ada.start({ agent: 'capped', budget: { id: 'lavish', tokens: 1e6 } });
  expect((await (await ada.prompt(id)).until('turn.failed')).data.usage.outputTokens).toBe(300);
  expect((await ada.get('/budgets/cap')).body.raisable).toBe(false);
  expect((await ada.post('/budgets/cap/raise', { tokens: 1e6 })).status).toBe(403);
  const again = await ada.prompt(id, 'Go', { budget: { id: 'cap', tokens: 1e6 } });
  expect((await again.until('turn.failed')).data.usage.outputTokens).toBe(0);
});

test.each([
  ["the operator's shared budget", { id: 'cap' }, undefined, 403],
  ["the operator's agent's budget", {}, undefined, 403],
  ['its own shared budget', undefined, { id: 'mine' }, 200],
  ["its own session's budget", undefined, {}, 200],
])('a client that approves a raise of %s gets its due', async (_, ofAgent, ofSession, status) => {
  const asking = (budget) => budget && { ...budget, tokens: 250, onExceeded: 'ask' };
  const agents = { capped: agent('scripted', { owner: 'ada', permissions: 'allow-all', budget: asking(ofAgent) }) };
  const ada = (await served(() => steps(9), { http, agents })).as('ada');
  const { id } = await ada.start({ agent: 'capped', budget: asking(ofSession) });
  const { data } = await (await ada.prompt(id)).until('request.created');
  expect((await ada.post(`/requests/${data.id}/response`, { type: 'approve' })).status).toBe(status);
});
