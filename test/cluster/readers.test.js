import { startWorkflow } from 'agent-reins/actors';
import { createHandler } from 'agent-reins/http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createMachine } from 'xstate';
import { clientOf, TOKEN } from '../runtime/http/support.js';
import { collect, firstOf } from '../support/puppet.js';
import { hostOn } from './hosts.js';
import { startPostgres } from './postgres-server.js';

const postgres = await startPostgres();
const PATIENTLY = { timeout: 30_000, interval: 5 };

/** Two hosts whose periodic looks at the store happen only at `poll()`, so that all else is the work of notices. */
async function hosts() {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const url = await postgres.database();
  const query = await postgres.connect(url);
  const [owner, other] = [
    await hostOn(url, { leaseMs: 600_000 }),
    await hostOn(`${url}?application_name=other`, { leaseMs: 600_000 }),
  ];
  const listeners = () =>
    query(
      "select pid from pg_stat_activity where datname = current_database() and application_name = 'other' and query like 'listen %' and state = 'idle'",
    );
  const listening = () => vi.waitFor(async () => expect(await listeners()).toHaveLength(1), PATIENTLY);
  return { owner, other, query, listeners, listening, poll: () => vi.advanceTimersByTime(1_000) };
}

test("a host's readers share one listener, and hear of commits without a poll", async () => {
  const { owner, other, listening } = await hosts();
  const sessions = [await owner.start(), await owner.start()];
  const views = await Promise.all(Array.from({ length: 20 }, (_, n) => other.runtime.viewSession(sessions[n % 2].id)));
  const readings = views.map((view) => collect(view.events()));
  await listening();
  for (const session of sessions) await session.close();
  const ends = (await Promise.all(readings)).map((events) => [events.at(-1).type, events.at(-1).sessionId]);
  expect(ends).toEqual(views.map(({ id }) => ['session.closed', id]));
});

test('a stream on a closed session hears of its reopening and of its deletion', async () => {
  const { owner, other, listening } = await hosts();
  const session = await owner.start();
  await session.close();
  const handler = createHandler(other.runtime, { token: TOKEN, roots: ['/'] });
  const api = clientOf((url, init) => handler.fetch(new Request(url, init)), 'http://localhost');
  const stream = await api.attach(`/sessions/${session.id}/events`);
  await stream.until('snapshot');
  const reopened = stream.until('session.ready');
  await listening();
  const again = await owner.runtime.openSession(session.id);
  await reopened;
  await again.close();
  await stream.until('session.closed');
  await owner.runtime.deleteSession(session.id);
  expect((await stream.until('error')).at(-1).data.error.code).toBe('not_found');
});

test('a commit while the listener is cut off is found, and the listener comes back', async () => {
  const { owner, other, query, listeners, listening, poll } = await hosts();
  const [first, second] = [await owner.start(), await owner.start()];
  const closing = async ({ id }) => firstOf((await other.runtime.viewSession(id)).events(), 'session.closed');
  const [missed, heard] = [closing(first), closing(second)];
  await listening();
  const [{ pid }] = await listeners();
  await query(`select pg_terminate_backend(${pid})`);
  await first.close();
  await vi.waitFor(async () => {
    poll();
    expect((await listeners()).filter((listener) => listener.pid !== pid)).toHaveLength(1);
  }, PATIENTLY);
  await missed;
  await second.close();
  expect((await heard).sessionId).toBe(second.id);
});

test('a wait for a change ends with its signal, or with the store, which leaves no listener', async () => {
  const { owner, other, listeners, listening } = await hosts();
  const session = await owner.start();
  await session.close();
  const view = await other.runtime.viewSession(session.id);
  await expect(view.changed({ signal: AbortSignal.abort(new Error('Enough')) })).rejects.toThrow('Enough');
  const waiting = async () => {
    for (;;) await view.changed();
  };
  const ended = expect(waiting()).rejects.toThrow('closed');
  await listening();
  await other.runtime.close();
  await other.store.close();
  await ended;
  await vi.waitFor(async () => expect(await listeners()).toEqual([]), PATIENTLY);
});

test("a workflow's event, its watchers and the answer to an ask need no poll, and a poll reads all watched workflows at once", async () => {
  const { owner, other, listening, poll } = await hosts();
  const machine = createMachine({
    initial: 'open',
    states: { open: { on: { shut: 'shut' } }, shut: { type: 'final' } },
  });
  const ids = ['a', 'b', 'c'];
  for (const id of ids) await startWorkflow(owner.runtime, machine, { id });
  const views = await Promise.all(ids.map((id) => other.runtime.workflow(id)));
  const watched = views.map((view) => collect(view.watch()));
  await listening();
  const listed = vi.spyOn(other.store.workflows, 'listed');
  await vi.waitFor(() => {
    poll();
    expect(listed.mock.calls.map(([some]) => some.toSorted())).toContainEqual(ids);
  }, PATIENTLY);

  for (const view of views) await view.send({ type: 'shut' });
  for (const infos of await Promise.all(watched)) expect(infos.at(-1)).toMatchObject({ status: 'completed' });
  const { request, response } = await owner.runtime.ask({ title: 'Ship it?' });
  await other.runtime.respond(request.id, { type: 'approve' });
  expect(await response).toEqual({ type: 'approve' });
});

test('a call reaches its owner without a poll', async () => {
  const { owner, other } = await hosts();
  const { id } = await owner.start();
  await other.runtime.dispatcher(async () => {}).close(id);
  expect(await owner.runtime.holds(id)).toBe(false);
});
