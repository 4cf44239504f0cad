import { SimulatedClock } from 'agent-reins/testing';
import { expect, test, vi } from 'vitest';
import { collect, failure, firstOf, typesOf } from '../support/puppet.js';
import { hostOn } from './hosts.js';
import { startPostgres } from './postgres-server.js';
import { startRelay } from './relay.js';

const postgres = await startPostgres();
const stored = (events) => events.filter(({ type }) => type !== 'store.failed');

test.each([
  ['a restart', 'degrade', {}],
  ['a crash', 'stop', { crash: true }],
])(
  "%s of the server ends no turn, and another host's reader and response ride it out (%s)",
  async (_, storeFailure, how) => {
    const url = await postgres.database();
    const [owner, other] = [await hostOn(url), await hostOn(url)];
    const { session, turn, work } = await owner.running({ id: 's', storeFailure, timeouts: { store: 15_000 } });
    const following = collect((await other.runtime.viewSession('s')).events());
    work.ask();
    const { data: request } = await firstOf(turn.events(), 'request.created');

    await postgres.stop(how);
    work.say('During');
    const responding = other.runtime.respond(request.id, { type: 'approve' });
    const sending = session.send('Next', { id: 'next', whenBusy: 'queue' });
    await postgres.start();
    await responding;
    work.finish();
    (await owner.agent.prompt.next()).finish();
    expect([await turn.text(), await (await sending).text()]).toEqual(['done', 'done']);
    await session.close();
    expect(await following).toEqual(owner.seen);
    expect(owner.agent.reply.all).toHaveLength(1);
  },
);

test('a queued turn waits out an outage that is longer than timeouts.store', async () => {
  const relay = await startRelay(await postgres.database());
  const clock = new SimulatedClock();
  const { running, agent } = await hostOn(relay.url, { clock });
  const { session, work } = await running({ id: 's' });
  const next = await session.send('Next', { whenBusy: 'queue' });
  relay.silence();
  work.finish();
  await clock.advance(19_000);
  expect([session.status.durability, agent.prompt.all.length]).toEqual(['degraded', 1]);
  relay.restore();
  await vi.waitUntil(() => clock.advance(20).then(() => agent.prompt.all.length > 1), { timeout: 30_000 });
  (await agent.prompt.next()).finish();
  expect(await next.text()).toBe('done');
});

test.each(['reply', 'request'])('with the %s of every other commit lost, each thing is done once', async (loss) => {
  const url = await postgres.database();
  const relay = await startRelay(url);
  const [owner, other] = [await hostOn(relay.url), await hostOn(relay.url)];
  let commits = 0;
  relay.faults.commit = () => (commits++ % 2 === 0 ? loss : undefined);

  await owner.runtime.agents.save({ name: 'work', kind: 'puppet' });
  await owner.runtime.agents.remove('work');
  const { session, turn, work } = await owner.running({ id: 's', storeFailure: 'stop' });
  work.say('Hello');
  work.ask();
  const { data: request } = await firstOf(turn.events(), 'request.created');
  await other.runtime.respond(request.id, { type: 'approve' });
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
  await session.close();

  expect(await collect((await other.runtime.viewSession('s')).events())).toEqual(owner.seen);
  expect([owner.agent.prompt.all.length, owner.agent.reply.all.length]).toEqual([1, 1]);
  await (await other.runtime.openSession('s')).close();
  await other.runtime.deleteSession('s');
  const query = await postgres.connect(url);
  expect(await query('select key from sessions union all select key from messages')).toEqual([]);
  expect(commits).toBeGreaterThan(20);
});

test('a send that is refused while its commit is in doubt leaves no turn that never ends', async () => {
  const url = await postgres.database();
  const relay = await startRelay(url);
  const { runtime, agent, start, seen } = await hostOn(relay.url);
  await (await start({ id: 's' })).close();
  const session = await runtime.openSession('s', { timeouts: { store: 2_000 } });
  relay.faults.commit = () => 'reply';
  expect((await failure(session.send('Go', { id: 't' }))).code).toBe('store');
  delete relay.faults.commit;
  const turn = await (await (await hostOn(url)).runtime.viewSession('s')).turn('t');
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { uncertain: false } });
  expect(typesOf(stored(seen)).slice(-2)).toEqual(['turn.queued', 'turn.failed']);
  expect(agent.prompt.all).toEqual([]);
});
