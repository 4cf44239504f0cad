import { catchUpMachine } from '../charts/catch-up-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done } from './samples.js';

/** What holds for a turn's wait for its shared budgets, however many steps it makes meanwhile. */
export const catchUpProof: ChartProof<null> = {
  machine: catchUpMachine,
  starts: [{ input: { deadlineMs: 1 }, ledger: null }],
  events: () => [{ type: 'step' }, ...done('read', [undefined])],
  record: () => null,
  rules: {
    'the budgets are read anew after every step': ({ trigger, started }) =>
      started('read') === (trigger === 'xstate.init' || trigger === 'step'),
    'it ends exactly when the latest reading is in, or its deadline has passed': ({ trigger, snapshot, hasTimer }) =>
      (snapshot.status === 'done') === (trigger === 'read done' || trigger === 'after') &&
      hasTimer === (snapshot.status === 'active') &&
      snapshot.context.deadlineMs === 1,
  },
};
