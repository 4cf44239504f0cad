import type { AnyEventObject } from 'xstate';
import { MOST_REMOVAL_PAUSES, removalMachine } from '../charts/removal-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done, failed } from './samples.js';

/** Every way in which a try can end. */
export const REMOVAL_STEP_ENDS: AnyEventObject[] = [
  ...done('remove', [undefined]),
  ...failed('remove', [
    { code: 'workflow_owned', uncertain: false },
    { code: 'conflict', uncertain: false },
  ]),
];

/** What holds for the deletion of a workflow. The ledger counts the tries that found an owner. */
export const removalProof: ChartProof<number> = {
  machine: removalMachine,
  starts: [{ ledger: 0 }],
  events: () => REMOVAL_STEP_ENDS,
  record: (was, { event }) => was + Number(event.error?.code === 'workflow_owned'),
  rules: {
    'it is tried at once, and again after each pause': ({ trigger, started }) =>
      started('remove') === (trigger === 'xstate.init' || trigger === 'after'),
    'it pauses exactly when it finds an owner, at most 40 times': ({ was, now, hasTimer }) =>
      hasTimer === (now > was && now <= MOST_REMOVAL_PAUSES),
    'it ends as its last try did': ({ trigger, snapshot, hasTimer }) =>
      (snapshot.status === 'done' && snapshot.value) ===
      (trigger === 'remove done' ? 'removed' : trigger === 'remove error' && !hasTimer && 'refused'),
  },
};
