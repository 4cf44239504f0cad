import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { collect, newStore, stage, typesOf } from '../support/puppet.js';
import { backend, outsider } from '../support/stores.js';

async function doomedHost(phase) {
  const store = newStore();
  const script = fileURLToPath(new URL('fixtures/doomed-host.js', import.meta.url));
  const host = spawn(process.execPath, [script, store, phase, backend.server?.url ?? ''], {
    stdio: ['pipe', 'pipe', 'inherit'],
    env: {},
  });
  onTestFinished(() => host.kill('SIGKILL'));
  const lastSeen = Number(await once(host.stdout, 'data'));
  const kill = async () => {
    host.kill('SIGKILL');
    await once(host, 'exit');
    // In place of the wait for its lease.
    if (backend.server)
      await (await outsider(store))('delete from leases where holder in (select holder from sessions)');
  };
  return { ...(await stage({ store })), lastSeen, kill };
}

test('a start that was killed is reclaimed by the next one', async () => {
  const { runtime, start, kill } = await doomedHost('opening');
  expect(await runtime.listSessions()).toEqual([]);
  await expect(start({ id: 's' })).rejects.toMatchObject({ code: 'conflict' });
  await kill();
  expect((await start({ id: 's' })).status).toMatchObject({ state: 'idle', nativeId: 'native-1' });
});

test("a killed host's turn is interrupted, nothing is sent again, and no seq that it showed is reused", async () => {
  const { runtime, agent, lastSeen, kill } = await doomedHost('running');
  expect(await runtime.listSessions()).toMatchObject([{ state: 'busy', live: true, turnId: 't' }]);
  const outcome = (await (await runtime.viewSession('s')).turn('t')).outcome();
  await kill();
  expect(await outcome).toMatchObject({
    status: 'interrupted',
    text: 'So far.',
    usage: { inputTokens: 900 },
    error: { uncertain: true },
  });
  expect(await runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
  expect(await runtime.listRequests()).toMatchObject([{ status: 'parked' }]);

  const session = await runtime.openSession('s');
  expect((await (await session.send('Go', { id: 't' })).outcome()).status).toBe('interrupted');
  await session.close();
  const after = await collect(session.events({ after: lastSeen }));
  expect(typesOf(after)).toEqual([
    'request.parked',
    'turn.interrupted',
    'session.closed',
    'session.ready',
    'session.closed',
  ]);
  expect(after[2].data.reason).toBe('host_died');
  expect(agent.open.all[0].host.resume.nativeId).toBe('doomed');
  expect(agent.prompt.all).toEqual([]);
});

test.each(['admitting', 'cancelling'])(
  'a cancelled turn whose host is killed while %s is not taken up again',
  async (phase) => {
    const { runtime, agent, kill } = await doomedHost(phase);
    await kill();
    const again = runtime.run('Go', { agent: 'puppet', sessionId: 's', id: 't', onInterrupted: 'continue' });
    await expect(again).rejects.toMatchObject({ code: 'cancelled', uncertain: true });
    expect(agent.open.all).toEqual([]);
  },
);
