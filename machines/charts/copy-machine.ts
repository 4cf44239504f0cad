import { assign, setup } from 'xstate';
import { action, step } from './effects.js';

/** What `copyMachine` reacts to. */
export type CopyEvent =
  /** The conversation may have grown, and more is likely to follow. */
  | { type: 'progress' }
  /** It has reached a point that should be stored at once, such as the end of a turn. */
  | { type: 'due' }
  /** The launch is ending. */
  | { type: 'finish' }
  /** The session may be another host's by now. */
  | { type: 'abandon' };

/** The least time for which progress is gathered before it is copied. */
export const COPY_PAUSE_MS = 1_000;

/** How long the end of a launch waits for its copy. It fits in what `releaseDelay` adds to the agent's time to exit. */
export const LAST_COPY_MS = 4_000;

const copy = { id: 'copy', src: 'copy' } as const;
const awaitMore = { progress: 'behind', due: 'copying' } as const;

/** Keeps the store's copy of a conversation up with one launch of its agent. No turn waits for it. */
export const copyMachine = setup({
  types: {} as { context: { owed: 'nothing' | 'progress' | 'due' }; events: CopyEvent },
  actors: { copy: step(), join: step() },
  actions: {
    owe: assign(({ context, event }) => ({
      owed: event.type === 'due' || context.owed === 'due' ? ('due' as const) : ('progress' as const),
    })),
    oweNothing: assign({ owed: 'nothing' }),
    warn: action(),
    warnOverdue: action(),
  },
  guards: { owes: ({ context }, what: 'nothing' | 'progress') => context.owed === what },
  delays: { pause: COPY_PAUSE_MS, lastCopy: LAST_COPY_MS },
}).createMachine({
  id: 'copy',
  context: { owed: 'nothing' },
  initial: 'current',
  on: { abandon: '.over' },
  states: {
    current: {
      description: 'The store has all that is known to be there.',
      on: { ...awaitMore, finish: 'over' },
    },
    behind: {
      description: 'A turn is under way. What it adds is gathered for a moment.',
      on: { due: 'copying', finish: 'finishing.last' },
      after: { pause: 'copying' },
    },
    stale: {
      description: 'The latest copy failed. It is tried again when there is more, or at the end.',
      on: { ...awaitMore, finish: 'finishing.last' },
    },
    copying: {
      description: 'What is new is read, compressed, sealed and stored.',
      entry: 'oweNothing',
      invoke: {
        ...copy,
        onDone: [
          { guard: { type: 'owes', params: 'nothing' }, target: 'current' },
          { guard: { type: 'owes', params: 'progress' }, target: 'behind' },
          { target: 'copying', reenter: true },
        ],
        onError: { target: 'stale', actions: 'warn' },
      },
      on: { progress: { actions: 'owe' }, due: { actions: 'owe' }, finish: 'finishing.inFlight' },
    },
    finishing: {
      description: 'The launch waits.',
      initial: 'last',
      after: { lastCopy: { target: 'over', actions: 'warnOverdue' } },
      states: {
        inFlight: {
          description: 'For the copy that had begun.',
          invoke: {
            id: 'join',
            src: 'join',
            onDone: [{ guard: { type: 'owes', params: 'nothing' }, target: '#copy.over' }, { target: 'last' }],
            onError: 'last',
          },
        },
        last: {
          description: 'For a copy of the rest.',
          invoke: { ...copy, onDone: '#copy.over', onError: { target: '#copy.over', actions: 'warn' } },
        },
      },
    },
    over: { description: 'Nothing more is copied in this launch.', type: 'final' },
  },
});
