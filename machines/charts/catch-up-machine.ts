import { assign, setup } from 'xstate';
import { inputIn, step } from './effects.js';

/** What `catchUpMachine` starts with. */
export interface CatchUpInput {
  deadlineMs: number;
}

/** One wait of a turn, after a model step, to learn what others have spent of a budget that it shares. */
export const catchUpMachine = setup({
  types: {} as { input: CatchUpInput; context: CatchUpInput },
  actors: { read: step() },
  actions: { takeInput: assign(({ event }) => inputIn<CatchUpInput>(event)) },
  delays: { record: ({ context }) => context.deadlineMs },
}).createMachine({
  id: 'catchUp',
  context: { deadlineMs: 0 },
  entry: 'takeInput',
  initial: 'behind',
  states: {
    behind: {
      description: 'The step is stored, and the budgets are read. Its tools and the next model call wait.',
      invoke: { id: 'read', src: 'read', onDone: 'over' },
      after: { record: 'over' },
    },
    over: { description: 'The turn goes on by what it knows.', type: 'final' },
  },
});
