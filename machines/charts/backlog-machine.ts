import { assign, setup } from 'xstate';
import { inputIn, step } from './effects.js';

/** A stored result needs its session, which another holder may keep for long. */
const PATIENCE_MS = 30_000;

/** Gives a workflow that is carried on what has arrived meanwhile, oldest first. Its input is how many arrivals there are. */
export const backlogMachine = setup({
  types: {} as { input: number; context: { left: number } },
  actors: { deliver: step() },
  actions: {
    begin: assign(({ event }) => ({ left: inputIn<number>(event) })),
    countDown: assign(({ context }) => ({ left: context.left - 1 })),
  },
  guards: { hasNext: ({ context }) => context.left > 0 },
  delays: { patience: PATIENCE_MS },
}).createMachine({
  id: 'backlog',
  context: { left: 0 },
  entry: 'begin',
  initial: 'choosing',
  states: {
    choosing: {
      description: 'The next arrival is taken, if there is one.',
      always: [{ guard: 'hasNext', target: 'delivering', actions: 'countDown' }, { target: 'live' }],
    },
    delivering: {
      description: 'The timers that were due before an arrival fire, and then the machine gets it. All else waits.',
      invoke: { id: 'deliver', src: 'deliver', onDone: 'choosing', onError: 'choosing' },
      after: { patience: 'choosing' },
    },
    live: { description: 'Timers, results and events reach the machine as they come.', type: 'final' },
  },
});
