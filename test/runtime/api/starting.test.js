import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { broken, collect, crash, failure, faultyStore, settle, stage, typesOf } from '../../support/puppet.js';

test('an agent that refuses to open fails the start with its cause, and the id is free again', async () => {
  const { runtime, agent, start, seen } = await stage({ manual: ['open'] });
  const starting = failure(start({ id: 's' }));
  (await agent.open.next()).reject(new ReinsError('auth', 'Log in first.'));
  expect(await starting).toMatchObject({ code: 'auth', message: 'Log in first.', retryable: false, uncertain: false });
  expect(await runtime.listSessions()).toEqual([]);
  expect(seen).toEqual([]);

  agent.held.clear();
  expect((await start({ id: 's' })).status).toEqual({ state: 'idle', durability: 'durable', nativeId: 'native-2' });
});

test('handshakes overlap, and one that never ends is stopped at its deadline without holding up the others', async () => {
  const { agent, start, pass } = await stage({ manual: ['open'] });
  const stuck = failure(start({ timeouts: { startup: 1000 } }));
  const { host } = await agent.open.next();
  const other = start();
  (await agent.open.next()).resolve();
  expect((await other).status.state).toBe('idle');

  await pass(999);
  expect(host.signal.aborted).toBe(false);
  await pass(1);
  expect(await stuck).toMatchObject({ code: 'timeout', retryable: true, uncertain: false });
  expect(host.signal.aborted).toBe(true);
});

test('a start that its caller gives up is torn down, and an agent that opens late is closed once', async () => {
  const { runtime, agent, start } = await stage({ manual: ['open'] });
  const abort = new AbortController();
  const starting = failure(start({ signal: abort.signal }));
  const open = await agent.open.next();
  abort.abort();
  expect((await starting).code).toBe('cancelled');
  open.resolve();
  await settle();
  expect(agent.close.all).toHaveLength(1);
  expect(await runtime.listSessions()).toEqual([]);
});

test('a loss during the handshake fails the start although open succeeds, and a slow close keeps the cause', async () => {
  const { agent, start, pass } = await stage({ manual: ['open', 'close'] });
  const starting = failure(start({ timeouts: { startup: 1000 } }));
  const open = await agent.open.next();
  open.host.lost(crash());
  open.resolve();
  await pass(2000);
  await pass(10_000);
  expect(await starting).toMatchObject({ code: 'crashed', uncertain: false });
  expect(agent.close.all).toHaveLength(1);
});

test('what an agent reports during its handshake follows session.ready, which has its latest id', async () => {
  const { agent, start } = await stage({ manual: ['open'] });
  const starting = start();
  const { host, resolve } = await agent.open.next();
  host.emit({ type: 'warning', data: { code: 'old', message: 'Please upgrade.' } });
  host.identify({ nativeId: 'later' });
  resolve();
  const session = await starting;
  host.identify({ nativeId: 'latest' });
  await session.close();
  const events = await collect(session.events());
  expect(typesOf(events)).toEqual(['session.ready', 'warning', 'session.updated', 'session.closed']);
  expect(events[0].data).toEqual({ agent: 'puppet', kind: 'puppet', resumed: false, nativeId: 'later' });
});

test('the first commit has a budget of its own after a slow handshake', async () => {
  const { store, real, faults } = await faultyStore();
  const { agent, start, pass } = await stage({ manual: ['open'], store });
  const starting = start({ timeouts: { startup: 1000 } });
  const open = await agent.open.next();
  await pass(999);
  let commit;
  faults.append = (writes) => new Promise((resolve) => (commit = () => resolve(real.append(writes))));
  open.resolve();
  await pass(4000);
  delete faults.append;
  commit();
  expect((await starting).status).toMatchObject({ state: 'idle', durability: 'durable' });
});

test.each([{ store: 100 }, { finalization: 100 }])(
  'a first commit that hangs fails the start even under degrade: %o',
  async (timeouts) => {
    const { store, real, faults } = await faultyStore();
    const { agent, start, pass } = await stage({ store });
    let land;
    faults.append = (writes) => new Promise((resolve) => (land = () => resolve(real.append(writes))));
    const starting = failure(start({ id: 's', timeouts }));
    await agent.open.next();
    await pass(100);
    expect((await starting).code).toBe('store');
    expect(agent.close.all).toHaveLength(1);

    delete faults.append;
    const again = start({ id: 's' });
    await agent.open.next();
    land();
    const session = await again;
    await session.close();
    expect(typesOf(await real.events('s', 0))).toEqual(['session.ready', 'session.closed']);
  },
);

test('a claim that lands after its deadline is released', async () => {
  const { store, real, faults } = await faultyStore();
  const { agent, start, pass } = await stage({ store });
  const claimed = new Promise((arrived) => {
    faults.create = (...args) => new Promise((resolve) => arrived(() => resolve(real.create(...args))));
  });
  const starting = failure(start({ id: 's' }));
  const land = await claimed;
  await pass(5000);
  await pass(5000);
  expect((await starting).code).toBe('store');
  expect(agent.open.all).toEqual([]);

  delete faults.create;
  land();
  await settle();
  expect((await start({ id: 's' })).id).toBe('s');
});

test("under 'stop', a failed first commit fails the start and closes the agent", async () => {
  const { store, faults } = await faultyStore();
  const { runtime, agent, start } = await stage({ store });
  faults.append = broken;
  await expect(start({ storeFailure: 'stop' })).rejects.toMatchObject({
    code: 'store',
    message: 'The disk is on fire.',
  });
  expect(agent.close.all).toHaveLength(1);
  expect(await runtime.listSessions()).toEqual([]);
});

test('under degrade, a session starts on a failing store and is stored whole when that recovers', async () => {
  const { store, real, faults } = await faultyStore();
  const { runtime, start, pass, seen } = await stage({ store });
  Object.assign(faults, { create: broken, append: broken });
  await expect(start({ id: 'mine' })).rejects.toMatchObject({ code: 'store' });
  const session = await start();
  expect(session.status.durability).toBe('degraded');
  expect(await runtime.listSessions()).toMatchObject([{ id: session.id, live: true }]);

  delete faults.append;
  await pass(1000);
  expect(typesOf(seen).sort()).toEqual(['session.ready', 'store.failed']);
  expect(session.status.durability).toBe('durable');
  expect(await real.sessions({})).toMatchObject([{ id: session.id, state: 'idle', nativeId: 'native-1' }]);
});

/** A store that holds the commit which clears the pending mark. */
async function unacknowledged() {
  const { store, real, faults } = await faultyStore();
  const reached = new Promise((resolve) => {
    faults.append = (writes) => {
      if (!writes.some((write) => write.patch.acknowledged)) return real.append(writes);
      return new Promise((fail) => resolve(() => fail(broken())));
    };
  });
  return { store, faults, reached };
}

test('a late acknowledgement gives session_start_ack_timeout, and nobody has seen the session', async () => {
  const { store, faults, reached } = await unacknowledged();
  const { runtime, agent, start, pass, seen } = await stage({ store });
  const starting = failure(start({ id: 's' }));
  const unblock = await reached;
  expect(await runtime.listSessions()).toEqual([]);
  await pass(5000);
  expect((await starting).code).toBe('session_start_ack_timeout');
  expect(agent.close.all).toHaveLength(1);
  expect(seen).toEqual([]);

  delete faults.append;
  unblock();
  expect((await start({ id: 's' })).status.state).toBe('idle');
});

test('an agent that dies before the acknowledgement fails the start', async () => {
  const { store, reached } = await unacknowledged();
  const { agent, start } = await stage({ store });
  const starting = failure(start());
  await reached;
  agent.open.all[0].host.lost(crash());
  expect((await starting).code).toBe('crashed');
});

test('a used id is refused before an agent starts, until the session is deleted', async () => {
  const { runtime, agent, start } = await stage();
  const [first, second] = await Promise.allSettled([start({ id: 's' }), start({ id: 's' })]);
  expect([first, second].map((result) => result.reason?.code).sort()).toEqual(['conflict', undefined]);
  await (first.value ?? second.value).close();
  await expect(start({ id: 's' })).rejects.toMatchObject({ code: 'conflict' });
  expect(agent.open.all).toHaveLength(1);

  await runtime.deleteSession('s');
  const fresh = await start({ id: 's' });
  await fresh.close();
  expect((await collect(fresh.events())).map((event) => event.seq)).toEqual([1, 2]);
});

test('closing the runtime gives up the starts in progress', async () => {
  const { runtime, agent, start } = await stage({ manual: ['open'] });
  const starting = failure(start());
  const { host } = await agent.open.next();
  await runtime.close();
  expect((await starting).code).toBe('runtime_closed');
  expect(host.signal.aborted).toBe(true);
  await expect(start()).rejects.toMatchObject({ code: 'runtime_closed' });
});
