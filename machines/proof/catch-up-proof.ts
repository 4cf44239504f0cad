import { catchUpMachine } from '../charts/catch-up-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done } from './samples.js';

/** What holds for a turn's wait for its shared budgets. */
export const catchUpProof: ChartProof<null> = {
  machine: catchUpMachine,
  starts: [{ input: { deadlineMs: 1 }, ledger: null }],
  events: () => done('read', [undefined]),
  record: () => null,
  rules: {
    'the budgets are read once, and at once': ({ trigger, started }) => started('read') === (trigger === 'xstate.init'),
    'it ends exactly when the reading is in, or its deadline has passed': ({ trigger, snapshot, hasTimer }) =>
      (snapshot.status === 'done') === (trigger === 'read done' || trigger === 'after') &&
      hasTimer === (snapshot.status === 'active') &&
      snapshot.context.deadlineMs === 1,
  },
};
