import { expect, test, vi } from 'vitest';
import { collect, crash, failure, refusal, settle, stage, typesOf } from '../../support/puppet.js';

const ABORTED = { status: 'aborted' };

test('any number of cancels sends one interrupt, and only the terminal signal frees the session', async () => {
  const { agent, running } = await stage();
  const { session, turn, work } = await running();
  expect(await Promise.all([turn.cancel(), turn.cancel()])).toEqual([true, true]);
  await settle();
  await turn.cancel();
  await expect(session.send('Next')).rejects.toMatchObject({ code: 'turn_in_progress' });
  work.turn.end(ABORTED);
  const outcome = await turn.outcome();
  expect([outcome.status, outcome.error]).toEqual(['cancelled', undefined]);
  expect(await turn.cancel()).toBe(false);
  expect(agent.cancel.all).toHaveLength(1);
  expect(session.status.state).toBe('idle');
});

test('a cancel during admission is held until the agent has the turn', async () => {
  const { agent, running } = await stage({ manual: ['prompt'] });
  const { turn, work } = await running();
  await turn.cancel();
  await settle();
  expect(agent.cancel.all).toEqual([]);
  work.resolve();
  await agent.cancel.next();
  work.turn.end(ABORTED);
  expect(typesOf(await collect(turn.events()))).toEqual(['turn.queued', 'turn.started', 'turn.cancelled']);
});

test('a held cancel is dropped when the result is already there', async () => {
  const { agent, running } = await stage({ manual: ['prompt'] });
  const { turn, work } = await running();
  await turn.cancel();
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
  expect(agent.cancel.all).toEqual([]);
});

test('a signal cancels its turn: before it is stored nothing is sent', async () => {
  const { agent, start } = await stage();
  const session = await start();
  await expect(session.send('Go', { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'cancelled' });
  const abort = new AbortController();
  const sending = session.send('Go', { signal: abort.signal });
  while (session.status.state === 'idle') await Promise.resolve();
  abort.abort();
  expect(typesOf(await collect((await sending).events()))).toEqual(['turn.queued', 'turn.cancelled']);
  expect(agent.prompt.all).toEqual([]);
});

test('a cancel expires pending requests and unblocks the agent at once, and a later request is not published', async () => {
  const { agent, running } = await stage({ manual: ['cancel'] });
  const { turn, work } = await running();
  work.ask();
  await turn.cancel();
  expect((await agent.reply.next()).reply).toEqual({ type: 'cancel' });
  work.ask();
  expect((await agent.reply.next()).reply).toEqual({ type: 'cancel' });
  work.turn.end(ABORTED);
  expect(typesOf(await collect(turn.events())).slice(2)).toEqual([
    'request.created',
    'request.expired',
    'turn.cancelled',
  ]);
});

test('answering several requests with cancel sends one interrupt, and each gets one reply', async () => {
  const { runtime, agent, running } = await stage();
  const { turn, work } = await running();
  work.ask();
  work.ask();
  const results = await Promise.allSettled(
    (await runtime.listRequests()).map(({ id }) => runtime.respond(id, { type: 'cancel' })),
  );
  expect(results.map((result) => result.reason?.code)).toEqual([undefined, 'request_expired']);
  work.turn.end(ABORTED);
  expect((await turn.outcome()).status).toBe('cancelled');
  expect([agent.cancel.all.length, agent.reply.all.length]).toEqual([1, 2]);
});

test.each([
  ['is refused', 'agent_error', (_, cancel) => cancel.reject(refusal())],
  ['is never acknowledged', 'timeout', ({ pass }) => pass(1000)],
  ['is acknowledged and ignored', 'timeout', ({ pass }, cancel) => [cancel.resolve(), pass(5000)][1]],
  ['loses the agent', 'crashed', ({ agent }) => agent.open.all[0].host.lost(crash())],
])('a cancel that %s retires the session', async (_, code, happen) => {
  const scene = await stage({ manual: ['cancel'] });
  const { session, turn } = await scene.running({ timeouts: { command: 1000, cancel: 5000 } });
  await turn.cancel();
  await happen(scene, await scene.agent.cancel.next());
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { code, uncertain: true } });
  expect(typesOf(await collect(session.events())).at(-1)).toBe('session.retired');
  expect(scene.agent.close.all).toHaveLength(1);
});

test.each([
  [ABORTED, 'cancelled'],
  [{ status: 'failed', error: refusal() }, 'cancelled'],
  [{ status: 'completed' }, 'completed'],
])('the result %j before the acknowledgement gives %s, and leaves no mark on the next turn', async (result, status) => {
  const { agent, running } = await stage({ manual: ['cancel'] });
  const { session, turn, work } = await running();
  await turn.cancel();
  const cancel = await agent.cancel.next();
  work.turn.end(result);
  expect((await turn.outcome()).status).toBe(status);
  const next = await session.send('Next');
  const nextWork = await agent.prompt.next();
  cancel.reject(crash());
  await settle();
  nextWork.turn.end({ status: 'failed', error: refusal() });
  expect(await next.outcome()).toMatchObject({ status: 'failed', error: { code: 'agent_error' } });
});

test('close is refused during a turn, and a forced one interrupts it without a cancel', async () => {
  const { runtime, agent, running } = await stage({ manual: ['reply'] });
  const { session, turn, work } = await running();
  await expect(session.close()).rejects.toMatchObject({ code: 'turn_in_progress' });
  work.ask();
  const responding = failure(runtime.respond((await runtime.listRequests())[0].id, { type: 'approve' }));
  await agent.reply.next();

  await Promise.all([session.close({ force: true }), session.close()]);
  expect(await responding).toMatchObject({ code: 'request_expired', uncertain: true });
  expect(await turn.outcome()).toMatchObject({
    status: 'interrupted',
    error: { code: 'interrupted', uncertain: true },
  });
  expect(typesOf(await collect(session.events())).slice(-3)).toEqual([
    'request.expired',
    'turn.interrupted',
    'session.closed',
  ]);
  expect([agent.cancel.all.length, agent.close.all.length]).toEqual([0, 1]);
  expect(session.status.state).toBe('closed');
  await expect(session.send('More')).rejects.toMatchObject({ code: 'session_closed' });
});

test("an adapter whose close hangs does not hang the session's", async () => {
  const { start, pass } = await stage({ manual: ['close'] });
  const session = await start();
  const closing = session.close();
  await pass(9999);
  expect(session.status.state).toBe('closing');
  await pass(1);
  await closing;
  expect(session.status.state).toBe('closed');
});

test('closing the runtime waits no longer than the shutdown timeout', async () => {
  const { runtime, agent, start, pass } = await stage({ manual: ['close'] });
  await start({ timeouts: { shutdown: 100 } });
  const closing = runtime.close().then(() => 'closed');
  await agent.close.next();
  await pass(100);
  expect(await closing).toBe('closed');
});

test('a session that is overdue at a close does not cut short the wait for another', async () => {
  const { runtime, agent, start, pass } = await stage({ manual: ['close'] });
  for (const shutdown of [100, 300]) await start({ timeouts: { shutdown } });
  const closed = vi.fn();
  const closing = runtime.close().then(closed);
  await agent.close.next();
  await pass(100);
  await pass(199);
  expect(closed).not.toHaveBeenCalled();
  await pass(1);
  await closing;
});
