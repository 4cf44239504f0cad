import { ReinsError, Transcript } from 'agent-reins';
import { expect, test } from 'vitest';
import { collect, firstOf, scratch } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';
import { spending } from '../../support/spending.js';

const fails = (more) => () => Promise.reject(new ReinsError('auth', 'Logged out.', more));
const promptFails = (more) => async () => ({
  prompt: async (turn) => (turn.prompt.includes('approved') ? fails(more)() : turn.end({ status: 'completed' })),
  async cancel() {},
});
const decisionIn = (rows) => rows.find(({ type }) => type === 'decision');

test.each([
  ['cannot be woken', fails(), 'parked'],
  ['refuses the prompt', promptFails(), 'resolved'],
  ['may have got the prompt', promptFails({ uncertain: true }), 'resolved'],
])('if the agent %s after a response, the store and every transcript agree', async (_, broken, status) => {
  const inner = await scripted((prompt) => (prompt === 'Build' ? MAKE : 'Done.'));
  let open = inner.agent.open;
  const adapter = { open: (...args) => open(...args) };
  const { runtime, clock, start, run } = await scripted([], { adapter, limits: { processes: 1, idleMs: 1000 } });
  const session = await start();
  const { data: request } = await firstOf((await session.send('Build')).events(), 'request.created');
  await clock.advance(1000);
  await run('Other');

  open = broken;
  await (await runtime.respond(request.id, { type: 'approve' })).turn.outcome();
  expect((await runtime.listRequests()).map(({ status }) => status)).toEqual(status === 'parked' ? [status] : []);
  const decision = decisionIn(await session.transcript());
  expect([decision.request.status, decision.response?.type]).toEqual([
    status,
    status === 'parked' ? undefined : 'approve',
  ]);

  open = inner.agent.open;
  if (status === 'parked') await (await runtime.respond(request.id, { type: 'deny' })).turn.outcome();
  await session.close();
  // As a client has it that continues from a snapshot after each event.
  let rows = [];
  const history = [];
  for (const event of await collect(session.events())) {
    const transcript = new Transcript(rows);
    transcript.add(event);
    rows = transcript.rows;
    const { request, response } = decisionIn(rows) ?? {};
    const shown = response?.type ?? request?.status;
    if (shown !== history.at(-1)) history.push(shown);
  }
  expect(history).toEqual(['pending', 'parked', 'approve', ...(status === 'parked' ? ['parked', 'deny'] : [])]);
});

test('a response is not asked for again while its turn waits for a raise, which then delivers it', async () => {
  const place = { store: `${scratch()}/agents.db`, cwd: scratch() };
  const script = (prompt) => ({ Build: MAKE, Spend: spending(300) })[prompt] ?? 'Done.';
  const first = await scripted(script, { ...place, limits: { processes: 1, idleMs: 1000 } });
  const session = await first.start({ budget: { id: 'night', tokens: 250, onExceeded: 'ask' } });
  const { data: request } = await firstOf((await session.send('Build')).events(), 'request.created');
  await first.clock.advance(1000);
  await Promise.allSettled([first.run('Spend', { budget: { id: 'night', tokens: 250 } })]);
  const { turn } = await first.runtime.respond(request.id, { type: 'approve' });
  const { data: raise } = await firstOf(turn.events(), 'request.created');
  await first.runtime.close();

  const { runtime, agent } = await scripted(script, place);
  expect((await runtime.listRequests()).map(({ id }) => id)).toEqual([raise.id]);
  await (await runtime.respond(raise.id, { type: 'approve' })).turn.outcome();
  expect(agent.prompts).toEqual([expect.stringContaining('approved')]);
});
