import { assign, setup } from 'xstate';
import { action, inputIn, step } from './effects.js';

/** What `waitMachine` starts with. */
export interface WaitInput {
  /** Whether a handler may answer at once, or another tool call may be about to end. */
  mayBeBrief: boolean;
  /** How long each of its checkpoints may take. */
  deadlineMs: number;
}

/** What `waitMachine` reacts to. */
export type WaitEvent =
  /** The agent is about to go on. */
  | { type: 'resume' }
  /** The agent has stopped. */
  | { type: 'stop' };

/** How long a wait that may be brief goes unrecorded. */
export const BRIEF_WAIT_MS = 500;

const unrecorded = { target: 'over', actions: 'giveUp' } as const;
const stopped = { target: 'over', actions: 'noteOtherWork' } as const;

/** Records the files around a turn's wait for a person, so that a rewind does not take their edits for the turn's. */
export const waitMachine = setup({
  types: {} as { input: WaitInput; context: WaitInput; events: WaitEvent },
  actors: { pause: step(), resume: step() },
  actions: {
    takeInput: assign(({ event }) => inputIn<WaitInput>(event)),
    /** If the agent has run other tools meanwhile, the changes of the wait may be theirs too. */
    noteOtherWork: action(),
    /** Warns, and counts what has changed since the latest checkpoint as anyone's. */
    giveUp: action(),
  },
  guards: { mayBeBrief: ({ context }) => context.mayBeBrief },
  delays: { brief: BRIEF_WAIT_MS, deadline: ({ context }) => context.deadlineMs },
}).createMachine({
  id: 'wait',
  context: {} as WaitInput,
  entry: 'takeInput',
  initial: 'asked',
  states: {
    asked: {
      description: 'A request needs a person.',
      always: [{ guard: 'mayBeBrief', target: 'brief' }, { target: 'pausing' }],
    },
    brief: {
      description: 'An answer that comes now costs no checkpoint.',
      on: { resume: 'over', stop: 'over' },
      after: { brief: 'pausing' },
    },
    pausing: {
      description: 'Recording the files as the agent has left them. A new request is not shown yet.',
      invoke: { id: 'pause', src: 'pause', onDone: 'waiting', onError: unrecorded },
      on: { resume: 'over', stop: 'over' },
      after: { deadline: unrecorded },
    },
    waiting: {
      description: 'What changes now is from outside the session.',
      on: { resume: 'resuming', stop: stopped },
    },
    resuming: {
      description: 'Recording the files again, before the agent is told to go on.',
      invoke: { id: 'resume', src: 'resume', onDone: 'over', onError: unrecorded },
      on: { stop: stopped },
      after: { deadline: unrecorded },
    },
    over: { description: 'The agent goes on, or has stopped.', type: 'final' },
  },
});
