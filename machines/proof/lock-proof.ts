import type { AnyEventObject } from 'xstate';
import { lockMachine } from '../charts/lock-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done, failed } from './samples.js';

/** Every way in which a try can end. */
export const LOCK_STEP_ENDS: AnyEventObject[] = [
  ...done('take', [true, false]),
  ...failed('take', [{ code: 'store', uncertain: false }]),
];

const isAfter = ({ type }: AnyEventObject, delay: string): boolean => type.startsWith(`xstate.after.${delay}.`);

/** What holds for the wait for a lock. The ledger says whether its time is up. */
export const lockProof: ChartProof<boolean> = {
  machine: lockMachine,
  starts: [{ ledger: false }],
  events: () => LOCK_STEP_ENDS,
  record: (was, { event }) => was || isAfter(event, 'patience'),
  rules: {
    'it is tried at once, and again after each pause': ({ trigger, event, started }) =>
      started('take') === (trigger === 'xstate.init' || isAfter(event, 'pause')),
    'it has a deadline until its time is up': ({ now, snapshot, hasTimer }) =>
      now || snapshot.status === 'done' || hasTimer,
    'it ends only with a try: one that takes the lock, fails, or is refused once its time is up': ({
      trigger,
      event,
      now,
      snapshot,
    }) =>
      (snapshot.status === 'done' && snapshot.value) ===
      (trigger === 'take error' ? 'failed' : trigger === 'take done' && (event.output ? 'held' : now && 'late')),
  },
};
