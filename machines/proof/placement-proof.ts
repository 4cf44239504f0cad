import { placementMachine } from '../charts/placement-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done } from './samples.js';

/** What a dispatched call has done. */
export interface PlacementLedger {
  /** Whether it has used the session since it last asked for its close. */
  isUsed: boolean;
  isStopped: boolean;
  isOver: boolean;
}

const LEAVING = ['suspend', 'runtime.closing'];

/** What holds for a dispatched call, however late its placement lands. */
export const placementProof: ChartProof<PlacementLedger> = {
  machine: placementMachine,
  starts: [{ ledger: { isUsed: false, isStopped: false, isOver: false } }],
  events: ({ isOver }) => [
    ...['placed', 'stop', 'close', ...LEAVING, ...(isOver ? [] : ['attended'])].map((type) => ({ type })),
    ...done('close', [undefined]),
  ],
  record: (was, { trigger, started }) => ({
    isUsed: !started('close') && (was.isUsed || trigger === 'placed' || trigger === 'attended'),
    isStopped: was.isStopped || ['stop', 'close', ...LEAVING].includes(trigger),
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
      snapshot.hasTag('closing') === running.includes('close'),
    'it ends exactly when the call is suspended or its runtime closes': ({ trigger, snapshot }) =>
      (snapshot.status === 'done') === LEAVING.includes(trigger),
    'its waits end, and it begins no more turns, from the first reason to stop': ({
      was,
      now,
      trigger,
      ran,
      snapshot,
    }) =>
      snapshot.hasTag('beginsTurns') !== now.isStopped &&
      ran('stopCall').length > 0 === (was.isStopped !== now.isStopped || LEAVING.includes(trigger)),
  },
};
