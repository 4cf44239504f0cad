import { expect, onTestFinished, test, vi } from 'vitest';
import { collect, firstOf, settle } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

const SLEEP_MS = 45 * 60_000;
const TURN_MS = 8_000;

/** A turn that works until `wake`, then asks, which makes the runtime work out what time it has left, and hangs. */
async function working(options) {
  const { step, open: wake } = gate();
  const { start, clock } = await scripted([[step, MAKE, 'Built.', { hang: true }]], options);
  const session = await start({ onRequest: () => ({ type: 'approve' }), timeouts: { turn: TURN_MS } });
  const turn = await session.send('Go');
  await firstOf(turn.events(), 'turn.started');
  return { session, turn, clock, wake };
}

test('a sleep moves the timestamps, and leaves a turn the time that it had', async () => {
  const { session, turn, clock, wake } = await working();
  await clock.advance(1_000);
  clock.suspend(SLEEP_MS);
  wake();
  await clock.advance(TURN_MS - 1_001);
  expect(session.status.state).toBe('busy');
  await clock.advance(1);
  expect((await turn.outcome()).error.code).toBe('timeout');
  expect((await collect(turn.events())).at(-1).at).toBe(SLEEP_MS + TURN_MS);
});

test.each([
  ['stand still, as on Linux', () => vi.setSystemTime(Date.now() + SLEEP_MS)],
  ['run on, as on macOS', (pass) => pass(SLEEP_MS, TURN_MS)],
])("real time leaves out a sleep in which Node's timers %s", async (_, sleep) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'Date'] });
  let now = performance.now();
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  // After a sleep every timer is due at once, and one that is set then counts from the waking.
  const pass = async (ms, dueMs = ms) => {
    now += ms;
    vi.advanceTimersByTime(dueMs);
    await settle();
  };
  const { session, turn, wake } = await working({ clock: undefined });
  onTestFinished(() => vi.useRealTimers());
  await pass(1_000);
  await sleep(pass);
  wake();
  await firstOf(turn.events(), 'message.completed');
  await pass(5_500);
  expect(session.status.state).toBe('busy');
  await pass(2_000);
  expect((await turn.outcome()).error.code).toBe('timeout');
});
