import { ReinsError } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { broken, collect, failure, faultyStore, hung, newStore, settle, stage, typesOf } from '../support/puppet.js';
import { lock } from '../support/stores.js';

async function failing(sessionOptions) {
  const faulty = await faultyStore();
  const scene = await stage({ store: faulty.store });
  return { ...faulty, ...scene, ...(await scene.running(sessionOptions)) };
}

test('a lifecycle event, and all behind it, waits for its commit; a delta does not', async () => {
  const { real, faults, seen, work, session } = await failing();
  let commit;
  faults.append = (writes) => new Promise((resolve) => (commit = () => resolve(real.append(writes))));
  seen.length = 0;
  work.say('before');
  work.ask();
  work.say('after');
  await settle();
  expect(typesOf(seen)).toEqual(['message.delta']);
  delete faults.append;
  commit();
  await settle();
  expect(typesOf(seen)).toEqual(['message.delta', 'request.created', 'message.delta']);
  expect(await real.requests({ sessionId: session.id, status: 'pending' })).toHaveLength(1);
});

test('deltas reach the store within 100 ms, and many sessions share one commit', async () => {
  const { real, faults, running, pass, work, session } = await failing();
  const other = await running();
  faults.append = vi.fn((writes) => real.append(writes));
  for (const text of ['a', 'b']) for (const each of [work, other.work]) each.say(text);
  await pass(100);
  expect(faults.append).toHaveBeenCalledTimes(1);
  expect((await real.events(session.id, 3)).map((event) => event.data.text)).toEqual(['a', 'b']);
});

test('a degraded session carries on, and all of it is stored when the store is back', async () => {
  const { runtime, agent, real, faults, seen, pass, session, turn, work } = await failing();
  faults.append = broken;
  work.ask();
  await runtime.respond((await runtime.listRequests())[0].id, { type: 'approve' });
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
  expect(session.status.durability).toBe('degraded');
  await expect(session.send('Named', { id: 'mine' })).rejects.toMatchObject({ code: 'store', retryable: true });
  await session.send('Unnamed');
  (await agent.prompt.next()).finish();
  await pass(1000);

  delete faults.append;
  await pass(1000);
  expect(session.status.durability).toBe('durable');
  expect(seen.filter((event) => event.type === 'store.failed')).toMatchObject([
    { data: { error: { message: 'The disk is on fire.' } } },
  ]);
  expect(await real.events(session.id, 0)).toEqual(seen.filter((event) => event.type !== 'store.failed'));
});

test('a session that sleeps while the store fails still has the turns that are not stored', async () => {
  const { faults, pass, session, turn, work } = await failing();
  faults.append = broken;
  work.finish();
  await turn.outcome();
  await pass(600_000);
  expect(session.status.state).toBe('asleep');
  expect((await (await session.turn(turn.id)).outcome()).status).toBe('completed');
});

test('a commit that is reported as failed although it worked is not stored twice', async () => {
  const { real, faults, seen, pass, session, work } = await failing();
  faults.append = (writes) => real.append(writes).then(broken);
  work.say('a');
  await pass(100);
  work.say('b');
  work.finish();
  await pass(1000);
  delete faults.append;
  await pass(1000);
  expect(await real.events(session.id, 0)).toEqual(seen.filter((event) => event.type !== 'store.failed'));
});

test('a send with an id that meets a locked database sends nothing, and can be repeated', async () => {
  const store = newStore();
  const { agent, start, pass } = await stage({ store });
  const session = await start();
  const unlock = await lock(store);
  const sending = failure(session.send('Go', { id: 'mine' }));
  await pass(4999);
  expect(session.status.durability).toBe('durable');
  await pass(1);
  expect(await sending).toMatchObject({ code: 'store', uncertain: false, message: expect.stringContaining('locked') });
  expect(agent.prompt.all).toEqual([]);

  await unlock();
  await pass(1000);
  const turn = await session.send('Go', { id: 'mine' });
  (await agent.prompt.next()).finish();
  expect(typesOf(await collect(turn.events()))).toEqual(['turn.queued', 'turn.started', 'turn.completed']);
});

test('a brief lock is waited out, even under stop', async () => {
  const store = newStore();
  const { running, pass } = await stage({ store });
  const { turn, work } = await running({ storeFailure: 'stop' });
  const unlock = await lock(store);
  work.finish();
  await pass(100);
  await unlock();
  await pass(1000);
  expect((await turn.outcome()).status).toBe('completed');
});

test.each([
  ['in mid-turn', (work) => work.ask()],
  ['at its success', (work) => work.finish()],
])("under 'stop', a write that fails %s fails the turn and retires the session", async (_, act) => {
  const onRequest = vi.fn();
  const { agent, real, faults, pass, session, turn, work } = await failing({ storeFailure: 'stop', onRequest });
  faults.append = broken;
  act(work);
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { code: 'store', uncertain: true } });
  expect(typesOf(await collect(session.events()))).toEqual(expect.arrayContaining(['store.failed', 'session.retired']));
  expect(agent.close.all).toHaveLength(1);
  expect(onRequest).not.toHaveBeenCalled();
  await expect(session.send('Again', { id: 'next' })).rejects.toMatchObject({ code: 'session_retired' });

  delete faults.append;
  await pass(1000);
  expect((await real.turn(session.id, turn.id)).end.outcome.status).toBe('failed');
});

test('a session whose unstored events fill their buffer is stopped, and loses none of them', async () => {
  const { real, faults, pass, seen, session, turn, work } = await failing();
  faults.append = broken;
  const text = 'x'.repeat(1 << 20);
  for (let count = 0; count < 65; count++)
    work.turn.emit({ type: 'thinking.delta', data: { messageId: `m${count}`, text } });
  expect((await turn.outcome()).error).toMatchObject({ code: 'store', message: expect.stringContaining('buffer') });
  await session.close();
  delete faults.append;
  await pass(1000);
  expect((await real.session(session.id)).lastSeq).toBe(seen.at(-1).seq);
});

test('closing the runtime over events that were never stored warns, and their seqs are not used again', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, store, faults, seen, session, turn, work } = await failing();
  faults.append = broken;
  work.finish();
  await runtime.close();
  expect(warn.mock.calls).toEqual([[expect.stringContaining('were not stored'), { code: 'REINS_STORE' }]]);

  delete faults.append;
  const view = await (await stage({ store })).runtime.viewSession(session.id);
  expect(typesOf(await collect(view.events({ after: seen.at(-1).seq })))).toEqual([
    'turn.interrupted',
    'session.closed',
  ]);
  expect((await (await view.turn(turn.id)).outcome()).status).toBe('interrupted');
});

const inDoubt = () => Promise.reject(new ReinsError('store', 'The reply was lost.', { uncertain: true }));

/** Lets the next commit land, and answers it with `reply`. Later ones fail. */
function loseReply({ real, faults }, reply) {
  faults.append = (writes) => {
    faults.append = broken;
    return real.append(writes).then(reply);
  };
}

test.each([
  ['is late', hung],
  ['is lost', inDoubt],
])('a queued turn is not sent unmarked when the reply to its commit %s', async (_, reply) => {
  const scene = await failing();
  const { agent, real, pass, session, work } = scene;
  loseReply(scene, reply);
  const sending = session.send('Next', { whenBusy: 'queue' });
  await settle();
  work.finish();
  await pass(5000);
  const { id } = await sending;
  await pass(1000);
  // The session's next owner would send it.
  expect(await real.waitingTurns(session.id)).toMatchObject([{ id }]);
  expect(agent.prompt.all).toHaveLength(1);
});

test('a turn that was sent while the store failed reaches it together with its mark, however long the backlog', async () => {
  const scene = await failing();
  const { agent, real, faults, pass, session, work } = scene;
  faults.append = broken;
  work.ask();
  await settle();
  await session.send('Next', { whenBusy: 'queue' });
  for (let count = 0; count < 1000; count++) work.say('a', `m${count}`);
  work.finish();
  await agent.prompt.next();
  await settle();
  loseReply(scene, (stale) => stale);
  await pass(1000);
  expect((await real.session(session.id)).lastSeq).toBeGreaterThan(900);
  expect(await real.waitingTurns(session.id)).toEqual([]);
  delete faults.append;
});

test('a send that is refused after a commit that may have worked leaves its turn ended', async () => {
  const scene = await failing();
  const { real, faults, pass, session } = scene;
  loseReply(scene, inDoubt);
  expect((await failure(session.send('Next', { id: 'mine', whenBusy: 'queue' }))).code).toBe('store');
  delete faults.append;
  await pass(1000);
  expect((await real.turn(session.id, 'mine')).end?.outcome.status).toBe('failed');
});

test('a last commit that fails after the runtime has closed leaves the session free', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, real, faults, pass, session, turn, work } = await failing();
  work.finish();
  await turn.outcome();
  let fail;
  faults.append = () => new Promise((resolve) => (fail = () => resolve(broken())));
  const closing = runtime.close();
  await vi.waitFor(() => expect(fail).toBeDefined());
  await pass(5000);
  await closing;
  fail();
  await settle();
  expect((await real.session(session.id)).info.live).toBe(false);
  expect(warn).toHaveBeenCalledOnce();
});
