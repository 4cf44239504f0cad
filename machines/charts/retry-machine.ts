import { assign, setup } from 'xstate';
import { inputIn, step } from './effects.js';

/** What `retryMachine` starts with. */
export interface RetryInput {
  /** How many more tries may follow the first. */
  retries: number;
}

/** A change that another process may be in the way of, where there is no lock to wait for. */
export const retryMachine = setup({
  types: {} as { input: RetryInput; context: RetryInput & { pauses: number } },
  actors: { change: step() },
  actions: {
    takeInput: assign(({ event }) => inputIn<RetryInput>(event)),
    countPause: assign({ pauses: ({ context }) => context.pauses + 1 }),
  },
  guards: {
    mayRetry: ({ context, event }) =>
      (event as { error?: { isContended?: boolean } }).error?.isContended === true && context.pauses < context.retries,
  },
  delays: { pause: 250 },
}).createMachine({
  id: 'retry',
  context: { retries: 0, pauses: 0 },
  entry: 'takeInput',
  initial: 'trying',
  states: {
    trying: {
      description: 'The change is made, unless another process is in the way.',
      invoke: {
        id: 'change',
        src: 'change',
        onDone: 'changed',
        onError: [{ guard: 'mayRetry', target: 'pausing', actions: 'countPause' }, { target: 'failed' }],
      },
    },
    pausing: { description: 'The other process has time to finish.', after: { pause: 'trying' } },
    changed: { description: 'The caller gets the result.', type: 'final' },
    failed: { description: "The caller gets the last try's error.", type: 'final' },
  },
});
