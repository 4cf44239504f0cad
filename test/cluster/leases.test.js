import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { collect, firstOf, typesOf } from '../support/puppet.js';
import { hostOn, runs, STUBBORN } from './hosts.js';
import { startPostgres } from './postgres-server.js';
import { startRelay } from './relay.js';

const postgres = await startPostgres();
const leaseMs = 3_000;
const eventsOf = async (runtime) => collect((await runtime.viewSession('s')).events());

async function otherProcess(url, options) {
  const script = join(import.meta.dirname, 'fixtures/freezing-host.js');
  const host = fork(script, [JSON.stringify({ url, leaseMs, ...options })], {
    env: { PATH: process.env.PATH },
    execArgv: [],
  });
  onTestFinished(() => host.kill('SIGKILL'));
  const [left] = await once(host, 'message');
  return { host, ...left };
}

test.each(['degrade', 'stop'])(
  'a host that is cut off kills its agent before its lease passes on, and works again when it is back (%s)',
  async (storeFailure) => {
    const url = await postgres.database();
    const relay = await startRelay(url);
    const [cut, heir] = [await hostOn(relay.url, { leaseMs }), await hostOn(url)];
    const { session, turn, work } = await cut.running({ id: 's', storeFailure, timeouts: { close: 600_000 } });
    const { pid } = await work.host.spawn(STUBBORN);
    await session.send('Next', { id: 'next', whenBusy: 'queue' });
    relay.silence();
    await expect(heir.runtime.openSession('s')).rejects.toMatchObject({ code: 'session_owned' });

    const events = await eventsOf(heir.runtime);
    expect(runs(pid)).toBe(false);
    expect(typesOf(events).slice(-2)).toEqual(['turn.interrupted', 'session.closed']);
    expect(await turn.outcome()).toMatchObject({
      status: 'interrupted',
      error: { uncertain: true, message: expect.stringContaining('lease') },
    });

    relay.restore();
    await cut.runtime.openSession('s');
    expect((await cut.agent.prompt.next()).turn.prompt).toBe('Next');
    expect(cut.agent.open.all[1].host.resume.nativeId).toBe('native-1');
    expect(await heir.runtime.listSessions()).toMatchObject([{ live: true, turnId: 'next' }]);
  },
);

test.each(['approve', 'finish'])(
  'a host that wakes from a freeze tells its agent nothing, writes nothing, and kills it (%s)',
  async (act) => {
    const url = await postgres.database();
    const { host, agent: pid } = await otherProcess(url, { act });
    const { runtime, agent } = await hostOn(url);
    host.send('freeze');
    const before = await eventsOf(runtime);
    expect(typesOf(before).slice(-3)).toEqual(['request.parked', 'turn.interrupted', 'session.closed']);
    const session = await runtime.openSession('s');
    const work = await agent.prompt.next();

    host.kill('SIGCONT');
    expect((await once(host, 'message'))[0]).toEqual({ told: ['Go'], status: 'interrupted' });
    expect(runs(pid)).toBe(false);
    work.finish();
    await (await session.turn('next')).outcome();
    await session.close();
    const after = (await eventsOf(runtime)).slice(before.length);
    expect(typesOf(after)).toEqual(['session.ready', 'turn.started', 'turn.completed', 'session.closed']);
  },
);

test("the far side ends a frozen host's remote agent before the lease passes on", async () => {
  const url = await postgres.database();
  const { host, agent } = await otherProcess(url, { leaseMs: 10_000, executor: { type: 'command', prefix: ['env'] } });
  expect(runs(agent)).toBe(true);
  host.send('freeze');
  await eventsOf((await hostOn(url)).runtime);
  expect(runs(agent)).toBe(false);
});

test("a lease that is over on the database's clock refuses writes, before anyone has taken the session", async () => {
  const url = await postgres.database();
  const { running, store } = await hostOn(url, { leaseMs: 3_600_000 });
  const { session, work } = await running({ id: 's' });
  await (await postgres.connect(url))('update leases set expires_at = now()');
  work.ask();
  await collect(session.events());
  expect(typesOf(await store.events('s', 0))).toEqual(['session.ready', 'turn.queued', 'turn.started']);
});

test("a host's time of day has no say in who holds a session", async () => {
  const url = await postgres.database();
  const { turn, work } = await (await hostOn(url)).running({ id: 's' });
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 86_400_000);
  await expect((await hostOn(url)).runtime.openSession('s')).rejects.toMatchObject({ code: 'session_owned' });
  work.ask();
  await firstOf(turn.events(), 'request.created');
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
});

test("a dead host's open transaction does not keep its sessions from the next", async () => {
  const url = await postgres.database();
  await (await hostOn(url, { leaseMs: 3_600_000 })).running({ id: 's' });
  const [stuck, query] = [await postgres.connect(url), await postgres.connect(url)];
  await stuck(`begin; select set_config('application_name', holder, true) from sessions for update`);
  await query('delete from leases');
  expect(await (await hostOn(url)).runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
});

test.each([
  ['this machine are removed', 'holder', false],
  ['another machine are left alone', `'elsewhere:' || holder`, true],
])('the leftovers of a dead host on %s', async (_, holder, remain) => {
  const url = await postgres.database();
  const { host, agent, folder } = await otherProcess(url);
  const watchdog = Number(execFileSync('pgrep', ['-P', `${host.pid}`, '-f', 'reins-watchdog']));
  // Stopped first, or it would clean up. It does so when the test ends.
  process.kill(watchdog, 'SIGSTOP');
  onTestFinished(() => process.kill(watchdog, 'SIGCONT'));
  host.kill('SIGKILL');
  await once(host, 'exit');
  await (await postgres.connect(url))(`update sessions set holder = ${holder}; delete from leases`);
  expect(await (await hostOn(url)).runtime.listSessions()).toMatchObject([{ live: false }]);
  expect([runs(agent), existsSync(folder)]).toEqual([remain, remain]);
});

test('a lease is over after a sleep, although no timer has counted that time', async () => {
  const { turn, work } = await (await hostOn(await postgres.database(), { leaseMs: 600_000 })).running({ id: 's' });
  const { uptime } = os;
  const sinceBoot = vi.spyOn(os, 'uptime').mockImplementation(() => uptime() + 45 * 60);
  syncBuiltinESMExports();
  onTestFinished(() => {
    sinceBoot.mockRestore();
    syncBuiltinESMExports();
  });
  work.finish();
  expect(await turn.outcome()).toMatchObject({
    status: 'interrupted',
    error: { message: expect.stringContaining('lease') },
  });
});
