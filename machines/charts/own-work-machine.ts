import { assign, setup } from 'xstate';
import { action, inputIn, step } from './effects.js';

/** What `ownWorkMachine` starts with. */
export interface OwnWorkInput {
  /** How long the agent has to stop. */
  cancelMs: number;
}

/** What `ownWorkMachine` reacts to. */
export type OwnWorkEvent =
  /** It is `withTurn` if the budget also stops a turn whose prompt is out, and whose cancel ends this work too. */
  | { type: 'budget.spent'; withTurn: boolean }
  /** The work has ended or has become a turn, or its agent is gone. */
  | { type: 'end' };

/** Work that an agent began by itself, for as long as its session is not free to make it a turn. */
export const ownWorkMachine = setup({
  types: {} as { input: OwnWorkInput; context: OwnWorkInput; events: OwnWorkEvent },
  actors: { cancel: step() },
  actions: {
    takeInput: assign(({ event }) => inputIn<OwnWorkInput>(event)),
    stopTurn: action(),
    /** Retires the session, which ends the agent. */
    lose: action(),
  },
  guards: { withTurn: ({ event }) => event.type === 'budget.spent' && event.withTurn },
  delays: { cancel: ({ context }) => context.cancelMs },
}).createMachine({
  id: 'ownWork',
  context: { cancelMs: 0 },
  entry: 'takeInput',
  initial: 'working',
  on: { end: '.over' },
  states: {
    working: {
      description: 'Its model calls may go out.',
      on: {
        'budget.spent': [
          { guard: 'withTurn', target: 'stopping.withTurn', actions: 'stopTurn' },
          { target: 'stopping' },
        ],
      },
    },
    stopping: {
      description: 'A budget is spent. Only the end of the work proves that the agent has stopped.',
      initial: 'alone',
      after: { cancel: 'lost' },
      states: {
        alone: {
          description: 'The agent is sent a cancel.',
          invoke: { id: 'cancel', src: 'cancel', onError: '#ownWork.lost' },
        },
        withTurn: { description: "The turn's own cancel stops both." },
      },
    },
    lost: { description: 'The agent may still be spending.', entry: 'lose', type: 'final' },
    over: { description: 'It has ended, or a turn has taken it over.', type: 'final' },
  },
});
