import { setup } from 'xstate';
import { step } from './effects.js';

/** What `placementMachine` reacts to. */
export type PlacementEvent =
  /** Another runtime has opened the session for the call. */
  | { type: 'placed' }
  /** The call waits for a turn in the session. */
  | { type: 'attended' }
  /** The call is over, and closes its session. */
  | { type: 'close' }
  /** The call is over, and leaves its session as it is. */
  | { type: 'leave' };

/** One dispatched call's use of a session that other runtimes hold. It closes only a session that it has used. */
export const placementMachine = setup({
  types: {} as { events: PlacementEvent },
  actors: { close: step() },
}).createMachine({
  id: 'placement',
  initial: 'unused',
  on: { leave: '.left' },
  states: {
    unused: {
      description: "The session may be somebody else's.",
      on: { placed: 'used', attended: 'used', close: 'over' },
    },
    used: { description: 'It was opened for the call, or has its turn.', on: { close: 'closing' } },
    closing: {
      description: 'Its owner is asked to close it.',
      invoke: { id: 'close', src: 'close', onDone: 'over' },
      on: { placed: { target: 'closing', reenter: true } },
    },
    over: { description: 'A placement that the call has given up may still open it.', on: { placed: 'closing' } },
    left: { description: 'It goes on without the call.', type: 'final' },
  },
});
