import { setup } from 'xstate';
import { DEFAULT_TIMEOUTS } from '../contract/timeouts.js';
import { action, step } from './effects.js';

/** What `runtimeMachine` reacts to. */
export type RuntimeEvent = { type: 'drain' } | { type: 'close' };

const lastCommits = (next: string) =>
  ({
    description: 'The suspended workflows and asks make their last commits.',
    invoke: { id: 'workflows', src: 'workflows', onDone: next },
    after: { lastCommit: next },
  }) as const;

/** A runtime, from its first moment to its close. */
export const runtimeMachine = setup({
  types: {} as { events: RuntimeEvent },
  actors: {
    /** Resolves when every session that is still waited for has ended. */
    sessions: step(),
    workflows: step(),
    release: step(),
  },
  actions: {
    /** Suspends the workflows, refuses new sessions, and passes the order on to each session. */
    endSessions: action<RuntimeEvent['type']>(),
    /** Stops waiting for the sessions whose `shutdown` timeout has passed. */
    giveUpOverdue: action(),
  },
  // `shutdown` is the time until the next session is overdue.
  delays: { shutdown: DEFAULT_TIMEOUTS.shutdown, lastCommit: DEFAULT_TIMEOUTS.shutdown },
}).createMachine({
  id: 'runtime',
  initial: 'open',
  states: {
    open: { description: 'It takes new work.', on: { drain: 'draining', close: 'closing' } },
    draining: {
      description: 'It opens no more sessions, and can still be read.',
      entry: { type: 'endSessions', params: 'drain' },
      initial: 'sessions',
      on: { close: 'closing' },
      states: {
        sessions: {
          description: 'Each session closes when its running turn has ended.',
          invoke: { id: 'sessions', src: 'sessions', onDone: 'workflows' },
        },
        workflows: lastCommits('drained'),
        drained: { description: 'Nothing runs any more.', tags: 'drained' },
      },
    },
    closing: {
      description: 'It refuses every call.',
      tags: 'refusesCalls',
      entry: { type: 'endSessions', params: 'close' },
      initial: 'sessions',
      states: {
        sessions: {
          description: 'Each session is interrupted, and is waited for until its `shutdown` timeout.',
          invoke: { id: 'sessions', src: 'sessions', onDone: 'workflows' },
          after: { shutdown: { target: 'sessions', reenter: true, actions: 'giveUpOverdue' } },
        },
        workflows: lastCommits('releasing'),
        releasing: {
          description: 'Ending every process that is left, and closing the store.',
          tags: 'drained',
          invoke: { id: 'release', src: 'release', onDone: '#runtime.closed' },
        },
      },
    },
    closed: { description: 'Its work stays in the store.', tags: ['refusesCalls', 'drained'], type: 'final' },
  },
});
