import { placementMachine } from '../charts/placement-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done } from './samples.js';

/** What a dispatched call has done. */
export interface PlacementLedger {
  /** Whether it has used the session since it last asked for its close. */
  isUsed: boolean;
  isOver: boolean;
}

/** What holds for a dispatched call, however late its placement lands. */
export const placementProof: ChartProof<PlacementLedger> = {
  machine: placementMachine,
  starts: [{ ledger: { isUsed: false, isOver: false } }],
  events: ({ isOver }) => [
    ...['placed', 'close', 'leave', ...(isOver ? [] : ['attended'])].map((type) => ({ type })),
    ...done('close', [undefined]),
  ],
  record: (was, { trigger, started }) => ({
    isUsed: !started('close') && (was.isUsed || trigger === 'placed' || trigger === 'attended'),
    isOver: was.isOver || trigger === 'close',
  }),
  rules: {
    'the session is closed exactly when the call is over and has used it, even if its placement lands later': ({
      was,
      now,
      trigger,
      started,
    }) => started('close') === (now.isOver && (was.isUsed || trigger === 'placed')),
    'the call waits for a close for as long as that takes': ({ snapshot, running }) =>
      snapshot.matches('closing') === running.includes('close'),
    'it ends exactly when the call leaves its session': ({ trigger, snapshot }) =>
      (snapshot.status === 'done') === (trigger === 'leave'),
  },
};
