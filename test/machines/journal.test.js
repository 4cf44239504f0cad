import { journalMachine } from 'agent-reins/machines';
import { expect, test } from 'vitest';
import { createActor, SimulatedClock } from 'xstate';

// The journal is no part of the product, so no invariant speaks of it. A number is a wait, and the deadline is 100.

const [append, failed, close] = ['append', 'failed', 'close'].map((type) => ({ type }));
const [all, some] = [false, true].map((waiting) => ({ type: 'committed', waiting }));

test.each([
  ['a commit in time is no failure', [append, 99, all, 100], 'durable', []],
  ['each commit of a backlog has a deadline of its own', [append, 99, some, 99], 'committing', []],
  ['a backlog that stops moving is a stall', [append, 99, some, 100], 'degraded', ['stall']],
  ['a failed commit is reported once', [append, failed, failed, 100], 'degraded', ['failure']],
  ['a failed write of deltas is reported too', [failed], 'degraded', ['failure']],
  ['a journal is degraded until it has caught up', [failed, some], 'degraded', ['failure']],
  ['a journal that has caught up is durable', [failed, some, all], 'durable', ['failure']],
  ['a closed journal waits for no commit', [append, close, 100], 'closed', []],
])('%s', (_, steps, state, expected) => {
  const clock = new SimulatedClock();
  const journal = createActor(journalMachine, { input: { timeouts: { store: 100 } }, clock });
  const reports = [];
  journal.on('degraded', ({ stalled }) => reports.push(stalled ? 'stall' : 'failure'));
  journal.start();
  for (const step of steps) {
    if (typeof step === 'number') clock.increment(step);
    else journal.send(step);
  }
  expect([journal.getSnapshot().value, reports]).toEqual([state, expected]);
});
