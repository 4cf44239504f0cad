import { assign, setup } from 'xstate';
import { outputIn, step } from './effects.js';

/** Longer than a holder takes to start a session, or than a dead one keeps its lease, under the defaults. */
export const LOCK_PATIENCE_MS = 120_000;

/** The wait for a named lock that another call may have. A try is never left, since it may yet take the lock. */
export const lockMachine = setup({
  types: {} as { context: { isLate: boolean } },
  actors: { take: step<undefined, boolean>() },
  actions: { noteLate: assign({ isLate: true }) },
  guards: { isTaken: ({ event }) => outputIn<boolean>(event), isLate: ({ context }) => context.isLate },
  delays: { pause: 50, patience: LOCK_PATIENCE_MS },
}).createMachine({
  id: 'lock',
  context: { isLate: false },
  initial: 'waiting',
  states: {
    waiting: {
      description: 'The caller does not have the lock yet.',
      initial: 'taking',
      after: { patience: { actions: 'noteLate' } },
      states: {
        taking: {
          description: 'The store gives the lock, unless a living process has it.',
          invoke: {
            id: 'take',
            src: 'take',
            onDone: [
              { guard: 'isTaken', target: '#lock.held' },
              { guard: 'isLate', target: '#lock.late' },
              { target: 'pausing' },
            ],
            onError: '#lock.failed',
          },
        },
        pausing: { description: 'Its holder has time to let go.', after: { pause: 'taking' } },
      },
    },
    held: { description: 'The caller has the lock.', type: 'final' },
    late: { description: 'Its holder may be frozen.', type: 'final' },
    failed: { description: "The caller gets the store's error.", type: 'final' },
  },
});
