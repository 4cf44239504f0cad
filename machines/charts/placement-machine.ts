import { setup } from 'xstate';
import { action, step } from './effects.js';

/** What `placementMachine` reacts to. */
export type PlacementEvent =
  /** Another runtime has opened the session for the call. */
  | { type: 'placed' }
  /** The call waits for a turn in the session. */
  | { type: 'attended' }
  /** The call is to begin no more turns: it has its result, or somebody in this process has closed the session. */
  | { type: 'stop' }
  /** The call is over, and closes its session. */
  | { type: 'close' }
  | { type: 'suspend' }
  | { type: 'runtime.closing' };

const stopped = { target: 'stopped', actions: 'stopCall' } as const;
const left = { target: '.left', actions: 'stopCall' } as const;

/** One dispatched call's use of a session that other runtimes hold. It closes only a session that it has used. */
export const placementMachine = setup({
  types: {} as { events: PlacementEvent },
  actors: { close: step() },
  /** It ends the call's waits, with an error that goes by the event. */
  actions: { stopCall: action() },
}).createMachine({
  id: 'placement',
  initial: 'active',
  on: { suspend: left, 'runtime.closing': left },
  states: {
    active: {
      description: 'The session is still to be closed, or left.',
      type: 'parallel',
      states: {
        call: {
          description: 'Whether the call goes on.',
          initial: 'going',
          states: {
            going: { description: 'It may begin a turn.', tags: 'beginsTurns', on: { stop: stopped, close: stopped } },
            stopped: { description: 'It begins no more.' },
          },
        },
        session: {
          description: 'What the call owes its session.',
          initial: 'unused',
          states: {
            unused: {
              description: "It may be somebody else's.",
              on: { placed: 'used', attended: 'used', close: 'over' },
            },
            used: { description: 'It was opened for the call, or has its turn.', on: { close: 'closing' } },
            closing: {
              description: 'Its owner is asked to close it.',
              tags: 'closing',
              invoke: { id: 'close', src: 'close', onDone: 'over' },
              on: { placed: { target: 'closing', reenter: true } },
            },
            over: {
              description: 'A placement that the call has given up may still open it.',
              on: { placed: 'closing' },
            },
          },
        },
      },
    },
    left: { description: 'The session goes on without the call.', type: 'final' },
  },
});
