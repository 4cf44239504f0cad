import { randomBytes } from 'node:crypto';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { FinishedRuns } from '../../dist/runtime/core/session/finished-runs.js';
import { Sqlite } from '../../dist/store/sqlite/driver.js';
import { collect, firstOf, newStore, scratch, stage } from '../support/puppet.js';
import { MAKE, scripted } from '../support/scripted.js';
import { backend, outsider, sqliteTest } from '../support/stores.js';

const idsOf = (sessions) => sessions.map(({ id }) => id);
const onDisk = (store) =>
  readdirSync(dirname(store)).reduce((sum, name) => sum + statSync(join(dirname(store), name)).size, 0);
const big = (prompt) => (prompt === 'ask' ? MAKE : randomBytes(Number(prompt)).toString('hex'));

test.each([':memory:', false])('a listing pages without loss, and filters (store: %s)', async (store) => {
  const { runtime, start, clock } = await scripted((prompt) => (prompt === 'ask' ? MAKE : 'Hi'), { store });
  const sessions = [];
  for (let index = 0; index < 7; index++)
    sessions.push(await start({ id: `s${index}`, threadId: `t${index % 2}`, org: `o${index % 3}` }));
  await clock.advance(5);
  await (await sessions[2].send('Go', { id: 'job' })).outcome();
  await clock.advance(5);
  await firstOf((await sessions[1].send('ask')).events(), 'request.created');

  const pages = [await runtime.listSessions({ limit: 3 })];
  while (pages.at(-1).length > 0)
    pages.push(await runtime.listSessions({ limit: 3, after: pages.at(-1).at(-1).cursor }));
  expect(pages.map(idsOf)).toEqual([['s1', 's2', 's6'], ['s5', 's4', 's3'], ['s0'], []]);
  const found = async (filter) => idsOf(await runtime.listSessions(filter));
  expect(
    await Promise.all(
      [{ turnId: 'job' }, { needsInput: true }, { state: 'busy' }, { threadId: 't0', org: 'o0' }].map(found),
    ),
  ).toEqual([['s2'], ['s1'], ['s1'], ['s6', 's0']]);
  expect([(await runtime.latestSession('t0')).id, await runtime.latestSession('none')]).toEqual(['s2', undefined]);
});

sqliteTest('every filter of a listing is served by an index', async () => {
  const store = join(scratch(), 'agents.db');
  const { runtime } = await scripted([], { store });
  const prepare = vi.spyOn(Sqlite.prototype, 'prepare');
  const filters = [
    {},
    { after: '1:1' },
    { turnId: 'a' },
    { needsInput: true },
    { state: 'idle' },
    ...['agent', 'threadId', 'owner', 'org'].map((name) => ({ [name]: 'a' })),
  ];
  for (const filter of filters) await runtime.listSessions({ ...filter, limit: 5 });
  const queries = prepare.mock.calls.map(([sql]) => sql).filter((sql) => sql.includes('order by "updated_at" desc'));
  const database = new Sqlite(store, { readonly: true });
  const plans = queries.map((sql) =>
    database
      .prepare(`explain query plan ${sql}`)
      .all(...sql.match(/\?/g))
      .map(({ detail }) => detail),
  );
  database.close();
  // Each listing first finds out whether it has more rows to try than one statement should.
  expect(plans).toHaveLength(2 * filters.length);
  // With no filter, the newest rows are the first that a walk of the index by time meets.
  expect(plans.flat().filter((step) => step.startsWith('SCAN'))).toEqual([
    'SCAN sessions USING COVERING INDEX sessions_by_time',
    'SCAN sessions USING INDEX sessions_by_time',
  ]);
});

test('nothing on disk is deleted unasked, and pruning frees the disk while it spares live and waiting work', async () => {
  const store = newStore();
  const { runtime, start, run, clock } = await scripted(big, { store });
  await start({ id: 'live' });
  const parked = await start({ id: 'parked' });
  await firstOf((await parked.send('ask')).events(), 'request.created');
  await parked.close({ force: true });
  for (const sessionId of ['old', 'middle', 'new']) {
    await run('200000', { sessionId });
    await clock.advance(1000);
  }
  const before = backend.server ? 0 : onDisk(store);
  expect(await runtime.prune({ maxAgeMs: 2500 })).toEqual(['old']);
  expect(await runtime.prune({ maxBytes: 2_500_000 })).toEqual(['middle']);
  // A server keeps the space for new rows.
  if (!backend.server) expect(onDisk(store)).toBeLessThan(Math.min(2_500_000, before / 2));
  expect(await runtime.prune({ maxBytes: 0 })).toEqual(['new']);
  expect(idsOf(await runtime.listSessions()).sort()).toEqual(['live', 'parked']);
  await expect(runtime.prune({})).rejects.toThrow(/expected maxAgeMs or maxBytes/);
});

sqliteTest(
  'the in-memory store drops its oldest closed sessions past 64 MiB, but for the last ten, and their history is then an error',
  async () => {
    const { runtime, start, run, clock } = await scripted(big);
    const oldest = await start({ eventBufferSize: 1 });
    await (await oldest.send('10')).outcome();
    await oldest.close();
    const live = await start({ id: 'live' });
    for (let count = 0; count < 5; count++) await (await live.send('2000000')).outcome();
    for (let count = 0; count < 9; count++) await run('1');
    await clock.advance(0);
    expect(await runtime.listSessions()).toHaveLength(11);
    await run('1');
    await clock.advance(0);
    expect(idsOf(await runtime.listSessions())).not.toContain(oldest.id);
    await expect(collect(oldest.events())).rejects.toMatchObject({ code: 'history_unavailable' });
  },
);

sqliteTest('a run whose session the in-memory store has dropped is not run again under its id', async () => {
  const { runtime, start, run, clock, agent } = await scripted(big);
  await run('2', { id: 'dropped' });
  await run('2', { id: 'first', sessionId: 'thread' });
  await runtime.deleteSession((await run('3', { id: 'deleted' })).sessionId);
  const live = await start();
  for (let count = 0; count < 5; count++) await (await live.send('2000000')).outcome();
  for (let count = 0; count < 10; count++) await run('1');
  await vi.waitFor(async () => {
    await clock.advance(0);
    expect(await runtime.listSessions()).toHaveLength(11);
  }, 30_000);
  await run('4', { id: 'second', sessionId: 'thread' });
  for (const ids of [{ id: 'dropped' }, { id: 'first', sessionId: 'thread' }])
    await expect(run('2', ids)).rejects.toMatchObject({ code: 'history_unavailable' });
  await run('3', { id: 'deleted' });
  expect(agent.prompts.filter((prompt) => /^[23]$/.test(prompt))).toEqual(['2', '2', '3', '3']);
});

test('a standing retention applies as sessions close', async () => {
  const { runtime, run, clock } = await scripted(big, {
    store: newStore(),
    retention: { maxAgeMs: 1000 },
  });
  await run('1', { sessionId: 'old' });
  await clock.advance(1001);
  await run('1', { sessionId: 'new' });
  await clock.advance(0);
  expect(idsOf(await runtime.listSessions())).toEqual(['new']);
});

test('a subscriber that changes an event changes nothing that is stored', async () => {
  const { runtime, run } = await scripted([{ text: ['a', 'b'] }]);
  runtime
    .observe()
    .subscribe((event) => Object.assign(event, { at: new Date(), data: Object.assign(event.data, { text: 1n }) }));
  const { sessionId } = await run('Go');
  expect((await (await runtime.viewSession(sessionId)).transcript())[1]).toMatchObject({ text: 'ab', at: 0 });
});

sqliteTest(
  'an empty file is made private, a stray file among the locks is ignored, and a closed store says so',
  async () => {
    const store = join(scratch(), 'agents.db');
    writeFileSync(store, '', { mode: 0o644 });
    const first = await scripted(['Hi'], { store });
    const view = await first.runtime.viewSession((await first.run('Go')).sessionId);
    await first.runtime.close();
    await expect(view.transcript()).rejects.toMatchObject({ code: 'runtime_closed' });
    writeFileSync(`${store}-holders/.DS_Store`, 'Not a database, and old.');
    vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
    expect(await (await scripted([], { store })).runtime.listSessions()).toHaveLength(1);
    expect(statSync(store).mode & 0o777).toBe(0o600);
  },
);

test('a long session is deleted whole, in steps between which others are served', async () => {
  const store = newStore();
  const { runtime, run } = await scripted(
    [Array(12_000).fill({ emit: { type: 'provider.event', data: { name: 'x' } } })],
    { store },
  );
  await run('Go', { sessionId: 'long' });
  const query = await outsider(store);
  const count = async () => Number((await query('select count(*) as n from events'))[0].n);
  const counts = new Set();
  let done = false;
  const deleting = runtime.deleteSession('long').finally(() => (done = true));
  for (; !done; await new Promise(setImmediate)) counts.add(await count());
  await deleting;
  counts.add(await count());
  expect([counts.size >= 3, [...counts].at(-1), await runtime.listSessions()]).toEqual([true, 0, []]);
});

test('a listing finds a session by the start of its id, and gives its usage and its holder', async () => {
  const { runtime, agent, running } = await stage({ store: newStore() });
  const usage = { inputTokens: 3, outputTokens: 2, cachedInputTokens: 1, costUsd: 0.25 };
  const { session, turn, work } = await running({ id: '😀_a' });
  work.turn.emit({ type: 'usage', data: usage });
  work.finish();
  await turn.outcome();
  const second = await session.send('Again');
  (await agent.prompt.next()).turn.emit({ type: 'usage', data: usage });
  await firstOf(second.events(), 'usage');
  for (const id of ['😀xa', '😀_A']) await running({ id });
  expect(await runtime.listSessions({ idPrefix: '😀_a' })).toMatchObject([
    {
      id: '😀_a',
      usage: { inputTokens: 6, outputTokens: 4, cachedInputTokens: 2, costUsd: 0.5 },
      heldBy: { pid: process.pid },
    },
  ]);
  expect(idsOf(await runtime.listSessions({ idPrefix: '😀_' })).sort()).toEqual(['😀_A', '😀_a']);
});

test('the ids of dropped runs are kept for the latest 100 000 sessions alone', () => {
  const runs = new FinishedRuns();
  for (let index = 0; index <= 100_000; index++) runs.add(`session-${index}`, 'run');
  expect(() => runs.refuseRepeat('session-0', 'run')).not.toThrow();
  expect(() => runs.refuseRepeat('session-1', 'run')).toThrow(/made already/);
});
