import { expect, test } from 'vitest';
import { collect, failure, newStore, stage, typesOf } from '../../support/puppet.js';

test('a steer in the same tick as the cancel of a queued turn is refused', async () => {
  const { session } = await (await stage()).running();
  const queued = await session.send('Later', { whenBusy: 'queue' });
  const [, error] = await Promise.all([queued.cancel(), failure(queued.steer('And this'))]);
  expect(error).toMatchObject({ code: 'turn_not_running', uncertain: false });
});

test('a steer in the same tick as a forced close is refused', async () => {
  const { session, turn } = await (await stage()).running();
  const [, error] = await Promise.all([session.close({ force: true }), failure(turn.steer('And this'))]);
  expect(error).toMatchObject({ code: 'turn_not_running', uncertain: false });
});

test.each(['session', 'view'])('an old %s reads a turn that was sent after a reopening', async (kind) => {
  const { runtime, agent, start } = await stage();
  const session = await start();
  const old = kind === 'view' ? await runtime.viewSession(session.id) : session;
  await session.close();
  const sent = await (await runtime.openSession(session.id)).send('Go', { id: 't' });
  const work = await agent.prompt.next();
  const early = await old.turn('t');
  work.finish('Done.');
  await sent.outcome();
  for (const turn of [early, await old.turn('t')]) {
    expect(await turn.outcome()).toMatchObject({ status: 'completed', text: 'Done.' });
    expect(typesOf(await collect(turn.events()))).toEqual(['turn.queued', 'turn.started', 'turn.completed']);
  }
});

test('events() fails as outcome() does for a turn that is left queued, here and from the store', async () => {
  const store = newStore();
  const { runtime, running } = await stage({ store });
  const { session } = await running();
  const queued = await session.send('Later', { whenBusy: 'queue' });
  const waits = (turn) => Promise.all([failure(collect(turn.events())), failure(turn.outcome())]);
  const live = waits(queued);
  await runtime.close();
  const view = await (await stage({ store })).runtime.viewSession(session.id);
  const expected = { code: 'session_closed', turnId: queued.id };
  expect([...(await live), ...(await waits(await view.turn(queued.id)))]).toMatchObject(Array(4).fill(expected));
});

test('a forced close during a drain still ends the queued turns', async () => {
  const { runtime, running } = await stage({ store: newStore() });
  const { session } = await running();
  const queued = await session.send('Later', { whenBusy: 'queue' });
  await Promise.all([runtime.drain(), session.close({ force: true })]);
  expect(await queued.outcome()).toMatchObject({ status: 'interrupted', error: { uncertain: false } });
});

test.each([
  ['a send', async (session) => expect((await session.send('Next')).id).toEqual(expect.any(String))],
  ['a close', (session) => session.close()],
])('a success that waits for its commit lets %s through', async (_, call) => {
  const { session, turn, work } = await (await stage()).running({ storeFailure: 'stop' });
  work.finish();
  await call(session);
  expect((await turn.outcome()).status).toBe('completed');
});
