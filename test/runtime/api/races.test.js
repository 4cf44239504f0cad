import { expect, test } from 'vitest';
import {
  collect,
  failure,
  faultyStore,
  firstOf,
  newStore,
  RUN_COMMAND,
  settle,
  stage,
  typesOf,
} from '../../support/puppet.js';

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

test('work that the agent begins while a success waits for its commit is a turn, and its request is asked', async () => {
  const { runtime, running } = await stage();
  const { session, turn, work } = await running({ storeFailure: 'stop' });
  work.finish();
  const own = work.host.beginTurn();
  own.emit({ type: 'message.delta', data: { messageId: 'own', text: 'More.' } });
  const replied = new Promise((resolve) => own.ask(RUN_COMMAND, async (reply) => resolve(reply)));
  const { data: request } = await firstOf(session.events(), 'request.created');
  const { turn: begun } = await runtime.respond(request.id, { type: 'approve' });
  own.end({ status: 'completed' });
  expect([(await turn.outcome()).text, await replied]).toEqual(['done', { type: 'approve' }]);
  expect(await begun.outcome()).toMatchObject({ status: 'completed', text: 'More.' });
});

test("a steer in the same tick as the agent's end is refused, and not recorded", async () => {
  const { turn, work } = await (await stage()).running();
  const refused = failure(turn.steer('And this'));
  work.finish();
  expect(await refused).toMatchObject({ code: 'turn_not_running', uncertain: false });
  expect(typesOf(await collect(turn.events()))).not.toContain('turn.steered');
});

test('a response in the same tick as a cancel does not leave the agent waiting', async () => {
  const { runtime, agent, running } = await stage();
  const { turn, work } = await running();
  work.ask();
  const [{ id }] = await runtime.listRequests();
  await Promise.all([failure(runtime.respond(id, { type: 'approve' })), turn.cancel()]);
  expect(agent.reply.all.map(({ reply }) => reply)).toEqual([{ type: 'cancel' }]);
});

test('a success whose write is refused is no success where writes must hold', async () => {
  const { store, faults } = await faultyStore();
  const { turn, work } = await (await stage({ store })).running({ storeFailure: 'stop' });
  faults.append = async (writes) => writes.map(({ claim }) => claim.token);
  work.finish();
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { code: 'session_owned', uncertain: true } });
});

test('a turn keeps its slot while the answer to its overdue request is on its way', async () => {
  const limits = { runningTurns: 1, idleMs: 10 };
  const { runtime, agent, running, start, pass } = await stage({ manual: ['reply'], limits });
  const { turn, work } = await running();
  work.ask();
  await pass(10);
  const responding = runtime.respond((await runtime.listRequests())[0].id, { type: 'approve' });
  const delivery = await agent.reply.next();
  await (await start()).send('Me too');
  await settle();
  delivery.resolve();
  await responding;
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
});
