import { assign, setup } from 'xstate';
import { checkpointDelay, recordDelay, releaseDelay, type Timeouts } from '../contract/timeouts.js';
import { inputIn, outputIn, step } from './effects.js';

/** What `rewindMachine` starts with. */
export interface RewindInput {
  timeouts: Timeouts;
  /** Whether an earlier owner of the session died while it changed the files. */
  interrupted: boolean;
}

/** What is left to do for a rewind. Nothing is for one that was `made` before, under the same id. */
export type RewindWork = 'files' | 'conversation' | 'both' | 'made';

const planned = (work: RewindWork) => ({ type: 'planned', params: work }) as const;
const refuse = { target: '#rewind.refused' } as const;
const undo = { target: '#rewind.undoing' } as const;

/** One rewind. It changes the files, the conversation and the journal together, or leaves all three as they were. */
export const rewindMachine = setup({
  types: {} as { input: RewindInput; context: RewindInput & { work?: RewindWork }; events: { type: 'abort' } },
  actors: {
    plan: step<undefined, RewindWork>(),
    release: step(),
    acquire: step(),
    branch: step(),
    intend: step(),
    restore: step(),
    commit: step(),
    undo: step(),
  },
  actions: {
    takeInput: assign(({ event }) => inputIn<RewindInput>(event)),
    noteWork: assign({ work: ({ event }) => outputIn<RewindWork>(event) }),
  },
  guards: {
    interrupted: ({ context }) => context.interrupted,
    planned: ({ event }, work: RewindWork) => outputIn<RewindWork>(event) === work,
    changesFiles: ({ context }) => context.work === 'both',
  },
  delays: {
    checkpoint: ({ context }) => checkpointDelay(context.timeouts),
    release: ({ context }) => releaseDelay(context.timeouts),
    startup: ({ context }) => context.timeouts.startup,
    record: ({ context }) => recordDelay(context.timeouts),
  },
}).createMachine({
  id: 'rewind',
  context: {} as RewindInput,
  entry: 'takeInput',
  initial: 'due',
  states: {
    due: {
      description: 'One that was interrupted is undone.',
      always: [{ guard: 'interrupted', target: 'undoing' }, { target: 'preparing' }],
    },
    preparing: {
      description: 'Nothing has changed yet.',
      initial: 'planning',
      on: { abort: refuse },
      states: {
        planning: {
          description: 'Recording the present, and looking for work that would be overwritten.',
          invoke: {
            id: 'plan',
            src: 'plan',
            onDone: [
              { guard: planned('made'), target: '#rewind.rewound' },
              { guard: planned('files'), target: '#rewind.changing' },
              { target: 'releasing', actions: 'noteWork' },
            ],
            onError: refuse,
          },
          after: { checkpoint: refuse },
        },
        releasing: {
          description: 'Ending the agent, which knows the later turns.',
          invoke: { id: 'release', src: 'release', onDone: 'waiting' },
          after: { release: refuse },
        },
        waiting: {
          description: 'In line for a process, if the session was asleep.',
          invoke: { id: 'acquire', src: 'acquire', onDone: 'branching' },
        },
        branching: {
          description: 'The agent branches the conversation under a new id. The original stays as it is.',
          invoke: {
            id: 'branch',
            src: 'branch',
            onDone: [{ guard: 'changesFiles', target: '#rewind.changing' }, { target: '#rewind.committing' }],
            onError: refuse,
          },
          after: { startup: refuse },
        },
      },
    },
    changing: {
      description: 'The files may be partly rewound.',
      initial: 'intending',
      on: { abort: undo },
      states: {
        intending: {
          description: "Storing what is about to change, so that the session's next owner can undo it.",
          invoke: { id: 'intend', src: 'intend', onDone: 'restoring', onError: undo },
          after: { record: undo },
        },
        restoring: {
          description: 'Writing the files.',
          invoke: { id: 'restore', src: 'restore', onDone: '#rewind.committing', onError: undo },
          after: { checkpoint: undo },
        },
      },
    },
    committing: {
      description: 'One commit stores `session.rewound`, the new conversation and the end of the rewind.',
      invoke: { id: 'commit', src: 'commit', onDone: 'rewound' },
      after: { record: 'rewound' },
    },
    undoing: {
      description: 'Putting back the files that it has changed.',
      invoke: { id: 'undo', src: 'undo', onDone: 'undone', onError: 'stuck' },
      after: { checkpoint: 'stuck' },
    },
    rewound: { description: 'The session is where it was asked to be.', type: 'final' },
    refused: { description: 'It changed nothing.', type: 'final' },
    undone: { description: 'All is as it was before.', type: 'final' },
    stuck: { description: 'The files may be partly rewound, and the caller is told so.', type: 'final' },
  },
});
