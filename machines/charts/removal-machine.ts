import { assign, setup } from 'xstate';
import { failureIn, step } from './effects.js';

/** The last try comes after 10 s. */
export const MOST_REMOVAL_PAUSES = 40;

/** The deletion of a workflow that has ended. Its owner may not have heard of the end yet, and is waited for. */
export const removalMachine = setup({
  types: {} as { context: { pauses: number } },
  actors: { remove: step() },
  actions: { countPause: assign({ pauses: ({ context }) => context.pauses + 1 }) },
  guards: {
    mayWait: ({ context, event }) => failureIn(event).code === 'workflow_owned' && context.pauses < MOST_REMOVAL_PAUSES,
  },
  delays: { pause: 250 },
}).createMachine({
  id: 'removal',
  context: { pauses: 0 },
  initial: 'removing',
  states: {
    removing: {
      description: 'The store deletes it, unless it is active or has an owner.',
      invoke: {
        id: 'remove',
        src: 'remove',
        onDone: 'removed',
        onError: [{ guard: 'mayWait', target: 'pausing', actions: 'countPause' }, { target: 'refused' }],
      },
    },
    pausing: { description: 'Its owner has time to let go.', after: { pause: 'removing' } },
    removed: { description: 'Its id can start another.', type: 'final' },
    refused: { description: "The caller gets the store's error.", type: 'final' },
  },
});
