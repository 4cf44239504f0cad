import { assign, setup } from 'xstate';
import { DEFAULT_TIMEOUTS, releaseDelay, type Timeouts } from '../contract/timeouts.js';
import { action, inputIn, step } from './effects.js';

/** How a query ends. */
export type QueryEnd = 'answered' | 'failed' | 'timeout' | 'aborted' | 'lost';

/** What `queryMachine` starts with. */
export interface QueryInput {
  /** How long the asking may take. */
  deadlineMs: number;
  timeouts: Timeouts;
}

/** What `queryMachine` reacts to: its caller giving up, and the loss of its agent. */
export type QueryEvent = { type: 'abort' } | { type: 'lost' };

const endAs = (end: QueryEnd) => ({ target: '#query.releasing', actions: { type: 'endAs', params: end } }) as const;

/** An agent that is started only to be asked something, such as its models. No session is made. A worktree's `exec` runs the same course. */
export const queryMachine = setup({
  types: {} as { input: QueryInput; context: QueryInput & { end: QueryEnd | null }; events: QueryEvent },
  actors: { acquire: step(), ask: step(), release: step() },
  actions: {
    takeInput: assign(({ event }) => inputIn<QueryInput>(event)),
    endAs: assign((_, end: QueryEnd) => ({ end })),
    freeSlot: action(),
  },
  delays: {
    deadline: ({ context }) => context.deadlineMs,
    release: ({ context }) => releaseDelay(context.timeouts),
  },
}).createMachine({
  id: 'query',
  context: { deadlineMs: 0, timeouts: DEFAULT_TIMEOUTS, end: null },
  entry: 'takeInput',
  initial: 'waiting',
  states: {
    waiting: {
      description: 'In line for a process, if `limits` leave none free.',
      invoke: { id: 'acquire', src: 'acquire', onDone: 'asking' },
      on: { abort: endAs('aborted') },
    },
    asking: {
      description: 'The agent is launched and asked.',
      invoke: { id: 'ask', src: 'ask', onDone: endAs('answered'), onError: endAs('failed') },
      on: { abort: endAs('aborted'), lost: endAs('lost') },
      after: { deadline: endAs('timeout') },
    },
    releasing: {
      description: 'Ending the agent and its processes.',
      invoke: { id: 'release', src: 'release', onDone: 'over' },
      after: { release: 'over' },
    },
    over: { description: 'The caller gets the answer, or why there is none.', entry: 'freeSlot', type: 'final' },
  },
});
