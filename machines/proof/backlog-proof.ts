import { backlogMachine } from '../charts/backlog-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done, failed } from './samples.js';

/** What holds for a workflow's backlog. The ledger counts the arrivals whose delivery is not over. */
export const backlogProof: ChartProof<number> = {
  machine: backlogMachine,
  starts: [0, 2].map((count) => ({ input: count, ledger: count })),
  events: () => [...done('deliver', [undefined]), ...failed('deliver', [{ code: 'store', uncertain: false }])],
  record: (was, { trigger }) => (trigger === 'xstate.init' ? was : was - 1),
  rules: {
    'each arrival is delivered once, when the one before it is in, has failed or has run out of time': (moment) =>
      moment.started('deliver') === moment.now > 0 && moment.hasTimer === moment.now > 0,
    'the workflow goes live exactly when no arrival is left': (moment) =>
      (moment.snapshot.status === 'done') === (moment.now === 0),
  },
};
