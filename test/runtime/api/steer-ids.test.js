import { expect, test } from 'vitest';
import { firstOf, newStore, scratch } from '../../support/puppet.js';
import { gate, scripted } from '../../support/scripted.js';

const steersOf = async (session) => (await session.transcript()).filter(({ type }) => type === 'steer');

test('a steer with an id reaches the agent once, however and whenever it is repeated', async () => {
  const [store, { step, open }] = [newStore(), gate()];
  const { start, runtime, agent } = await scripted([step, 'Steered.'], { store });
  const session = await start();
  const turn = await session.send('Go');
  const other = (await scripted([], { store })).runtime;
  const fromAfar = async () => (await other.viewSession(session.id)).turn(turn.id);
  const steer = (handle, id = 'tabs') => handle.steer('Use tabs', { id });

  await Promise.all([steer(turn), steer(turn)]);
  await steer(await fromAfar());
  open();
  await turn.outcome();
  await steer(turn);
  await expect(steer(turn, 'late')).rejects.toMatchObject({ code: 'turn_not_running' });
  await runtime.close();
  await steer(await fromAfar());
  await expect(steer(await fromAfar(), 'late')).rejects.toMatchObject({ code: 'turn_not_running' });

  expect(agent.prompts).toEqual(['Go', 'Use tabs']);
  expect(await steersOf(await other.viewSession(session.id))).toHaveLength(1);
});

test('the ids outlast a restart during a wait for a usage limit', async () => {
  const [store, cwd, { step, open }] = [newStore(), scratch(), gate()];
  const first = await scripted([step, { fail: 'usage_limit' }], { store, cwd });
  const session = await first.start({ onUsageLimit: 'wait' });
  const turn = await session.send('Go');
  await turn.steer('Use tabs', { id: 'tabs' });
  open();
  await firstOf(session.events(), 'session.asleep');
  await first.runtime.close();

  const reopened = await (await scripted([], { store, cwd })).runtime.openSession(session.id);
  // A new steer would wait for the limit to lift.
  await (await reopened.turn(turn.id)).steer('Use tabs', { id: 'tabs' });
  expect(await steersOf(reopened)).toHaveLength(1);
});

test('steers without an id are each delivered, and a bad id is refused by name', async () => {
  const session = await (await scripted([gate().step])).start();
  const turn = await session.send('Go');
  await Promise.all([turn.steer('Again'), turn.steer('Again')]);
  await expect(turn.steer('Again', { id: '' })).rejects.toThrow('"id"');
  await turn.cancel();
  await turn.outcome();
  expect(await steersOf(session)).toHaveLength(2);
});
