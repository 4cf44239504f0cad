import { assertEvent, assign, setup } from 'xstate';

/** Longer than the gaps within typing, and than it takes to notice that a request has appeared. */
const QUIET_MS = 700;

/** What `focusMachine` hears. With `restored`, the chat has put unsent text back in the input. */
export type FocusEvent = { type: 'typed' | 'restored'; hasDraft: boolean } | { type: 'asked' | 'released' | 'close' };

/**
 * Who gets the keys in `reins chat`: the person's next message, or a request. A request gets them only once it has been on
 * the screen while nothing was typed, and no message is half written. So what was meant for the agent never answers it.
 */
export const focusMachine = setup({
  types: {} as { events: FocusEvent; context: { hasDraft: boolean } },
  actions: {
    noteDraft: assign(({ event }) => {
      assertEvent(event, ['typed', 'restored']);
      return { hasDraft: event.hasDraft };
    }),
  },
  guards: { isClear: ({ context }) => !context.hasDraft },
  delays: { quiet: QUIET_MS },
}).createMachine({
  id: 'focus',
  context: { hasDraft: false },
  initial: 'composing',
  on: { typed: { actions: 'noteDraft' }, restored: { actions: 'noteDraft' }, close: '.closed' },
  states: {
    composing: { description: 'The keys write the next message.', on: { asked: 'waiting' } },
    waiting: {
      description: 'A request is on the screen, and the keys still write the message.',
      on: { typed: { target: 'waiting', reenter: true, actions: 'noteDraft' }, released: 'composing' },
      after: { quiet: { guard: 'isClear', target: 'answering' } },
    },
    answering: { description: 'The keys answer the request.', on: { released: 'composing' } },
    closed: { description: 'The chat is over.', type: 'final' },
  },
});
