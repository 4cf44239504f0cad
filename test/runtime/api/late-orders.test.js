import { expect, test } from 'vitest';
import { crash, failure, faultyStore, newStore, stage } from '../../support/puppet.js';

/** Opens a session that has a queued turn, and calls `act` when its start has just succeeded, too late for a rollback. */
async function openedWhile(act) {
  const place = newStore();
  const first = await stage({ store: place });
  const { session: old } = await first.running();
  await old.send('Later', { id: 'later', whenBusy: 'queue' });
  await first.runtime.close();

  const { store, faults } = await faultyStore(place);
  const lease = new AbortController();
  const { signal } = lease;
  faults.lease = { leaseMs: 0, holdMs: 0, term: () => ({ signal, isOver: () => signal.aborted }) };
  const inspect = ({ actorRef, action }) => {
    if (actorRef.id === 'startup' && action?.type === 'finish') act({ ...scene, lease });
  };
  const scene = await stage({ store, inspect });
  const session = await scene.runtime.openSession(old.id);
  const turn = await session.turn('later');
  await scene.pass(0);
  expect(scene.agent.prompt.all).toEqual([]);
  return { session, turn };
}

test.each([
  ['a close', ({ runtime }) => runtime.close()],
  ['a drain', ({ runtime }) => runtime.drain()],
  ['a lost lease', ({ lease }) => lease.abort()],
])('%s at the very end of a start closes the session, and leaves its queue to the next owner', async (_, act) => {
  const { session, turn } = await openedWhile(act);
  expect(session.status.state).toBe('closed');
  expect((await failure(turn.outcome())).code).toBe('session_closed');
});

test('a crash at the very end of a start retires the session', async () => {
  const { session, turn } = await openedWhile(({ agent }) => agent.open.all[0].host.lost(crash()));
  expect([session.status.state, (await turn.outcome()).status]).toEqual(['retired', 'failed']);
});
