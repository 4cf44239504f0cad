import { assign, setup } from 'xstate';
import { action, inputIn, step } from './effects.js';

/** What `waitMachine` starts with. */
export interface WaitInput {
  /** Whether the agent has no prompt, and so has changed nothing since the latest checkpoint. */
  isUnprompted: boolean;
  /** How long each of its checkpoints may take. */
  deadlineMs: number;
}

/** What `waitMachine` reacts to. */
export type WaitEvent =
  /** A further request needs a person. */
  | { type: 'ask' }
  /** The agent is about to go on. Unless this `isLast`, another request still needs a person. */
  | { type: 'resume'; isLast: boolean }
  /** The tool calls that ran during the wait have all ended. */
  | { type: 'tools.ended' }
  /** The agent has stopped. */
  | { type: 'stop' };

/** `isAsked` is whether a request still needs a person. */
type WaitContext = WaitInput & { isAsked: boolean };

const unrecorded = { target: '#wait.over', actions: 'giveUp' } as const;
const recorded = { target: '#wait.waiting', actions: 'endUnusedSpan' } as const;
const stopped = { target: 'over', actions: 'noteOtherWork' } as const;

/** Records the files around a turn's wait for a person, so that a rewind does not take their edits for the turn's. */
export const waitMachine = setup({
  types: {} as { input: WaitInput; context: WaitContext; events: WaitEvent },
  actors: { pause: step(), resume: step() },
  actions: {
    takeInput: assign(({ event }) => inputIn<WaitInput>(event)),
    noteAsked: assign({ isAsked: ({ event }) => event.type !== 'resume' || !event.isLast }),
    /** Takes the latest checkpoint for the start of the wait. */
    endUnusedSpan: action(),
    /** Sends `tools.ended` if that happened while the files were being recorded. */
    watchTools: action(),
    /** If the agent has run other tools meanwhile, the changes of the wait may be theirs too. */
    noteOtherWork: action(),
    /** Warns, and counts what has changed since the latest checkpoint as anyone's. */
    giveUp: action(),
  },
  guards: {
    isUnprompted: ({ context }) => context.isUnprompted,
    isAsked: ({ context }) => context.isAsked,
    isLast: ({ event }) => event.type === 'resume' && event.isLast,
  },
  delays: { deadline: ({ context }) => context.deadlineMs },
}).createMachine({
  id: 'wait',
  context: { isAsked: true } as WaitContext,
  entry: 'takeInput',
  initial: 'asked',
  states: {
    asked: {
      description: 'A request needs a person.',
      always: [{ guard: 'isUnprompted', ...recorded }, { target: 'pausing' }],
    },
    pausing: {
      description: 'Recording the files as the agent has left them. No person or handler sees the request yet.',
      invoke: { id: 'pause', src: 'pause', onDone: 'waiting', onError: unrecorded },
      on: { resume: { guard: 'isLast', target: 'over' }, stop: 'over' },
      after: { deadline: unrecorded },
    },
    waiting: {
      description: 'What changes now is from outside the session.',
      entry: 'watchTools',
      on: { resume: { target: 'resuming', actions: 'noteAsked' }, 'tools.ended': 'resuming', stop: stopped },
    },
    resuming: {
      description: 'The agent is told to go on only once the files are recorded again.',
      initial: 'recording',
      on: { ask: { actions: 'noteAsked' }, stop: stopped },
      after: { deadline: unrecorded },
      states: {
        recording: {
          description: 'Each further answer starts this again, since its author may just have changed a file.',
          invoke: {
            id: 'resume',
            src: 'resume',
            onDone: [{ guard: 'isAsked', ...recorded }, { target: '#wait.over' }],
            onError: unrecorded,
          },
          on: { resume: { target: 'recording', reenter: true, actions: 'noteAsked' } },
        },
      },
    },
    over: { description: 'The agent goes on, or has stopped.', type: 'final' },
  },
});
