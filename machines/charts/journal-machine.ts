import { emit, setup } from 'xstate';
import type { Timeouts } from '../contract/timeouts.js';

/** What `journalMachine` starts with. */
export interface JournalInput {
  timeouts: Timeouts;
}

/** What `journalMachine` reacts to. `waiting` says whether a lifecycle event is still not in the store. */
export type JournalEvent =
  { type: 'append' } | { type: 'committed'; waiting: boolean } | { type: 'failed' } | { type: 'close' };

const degrade = (stalled: boolean) =>
  ({ target: 'degraded', actions: { type: 'degrade', params: { stalled } } }) as const;

/** Whether a session's events are reaching the store, and so whether they wait for it before anyone sees them. */
export const journalMachine = setup({
  types: {} as {
    input: JournalInput;
    context: JournalInput;
    events: JournalEvent;
    emitted: { type: 'degraded'; stalled: boolean };
  },
  actions: { degrade: emit((_, { stalled }: { stalled: boolean }) => ({ type: 'degraded' as const, stalled })) },
  guards: { caughtUp: ({ event }) => event.type === 'committed' && !event.waiting },
  delays: { store: ({ context }) => context.timeouts.store },
}).createMachine({
  id: 'journal',
  context: ({ input }) => input,
  initial: 'durable',
  on: { close: '.closed' },
  states: {
    durable: {
      description: 'Every lifecycle event is stored.',
      on: { append: 'committing', failed: degrade(false) },
    },
    committing: {
      description: 'A lifecycle event waits for its commit, and later events wait behind it.',
      on: {
        committed: [
          { guard: 'caughtUp', target: 'durable' },
          { target: 'committing', reenter: true },
        ],
        failed: degrade(false),
      },
      after: { store: degrade(true) },
    },
    degraded: {
      description: 'Events are published at once, and wait in a bounded buffer while their write is retried.',
      tags: 'publishesUnstored',
      on: { committed: { guard: 'caughtUp', target: 'durable' } },
    },
    closed: {
      description: 'Nothing more is written: the session has ended, or its claim is stale.',
      tags: 'publishesUnstored',
      type: 'final',
    },
  },
});
