import { setup } from 'xstate';
import { action, step } from './effects.js';

/** A request that is put to `onRequest`. A handler that fails must not leave the agent waiting. */
export const handlerMachine = setup({
  types: {} as { events: { type: 'settled' } },
  actors: { ask: step(), deny: step(), cancel: step() },
  actions: { warn: action() },
}).createMachine({
  id: 'handler',
  initial: 'asking',
  states: {
    asking: {
      description: 'The handler decides, and its response is delivered unless it defers.',
      invoke: { id: 'ask', src: 'ask', onDone: 'over', onError: { target: 'denying', actions: 'warn' } },
      on: { settled: 'over' },
    },
    denying: {
      description: 'The handler threw, or its response was refused.',
      invoke: { id: 'deny', src: 'deny', onDone: 'over', onError: { target: 'cancelling', actions: 'warn' } },
      on: { settled: 'over' },
    },
    cancelling: {
      description: 'The denial was refused too, so the turn is cancelled.',
      invoke: { id: 'cancel', src: 'cancel', onDone: 'over', onError: { target: 'over', actions: 'warn' } },
      on: { settled: 'over' },
    },
    over: { description: 'Nothing more is tried.', type: 'final' },
  },
});
