import { type AnyStateMachine, setup } from 'xstate';

/** Longer than the gaps within typing, and than it takes to notice that a request has appeared. */
const QUIET_MS = 700;

/**
 * Who gets the keys: the person's next message, or a request. A request gets them only once it has been on the screen
 * while nothing was typed, and no message is half written. So what was meant for the agent never answers it.
 */
export function focusMachine(hasDraft: () => boolean): AnyStateMachine {
  return setup({
    types: { events: {} as { type: 'asked' | 'typed' | 'released' } },
    guards: { isClear: () => !hasDraft() },
    delays: { quiet: QUIET_MS },
  }).createMachine({
    id: 'focus',
    initial: 'composing',
    on: { released: '.composing' },
    states: {
      composing: { on: { asked: 'waiting' } },
      waiting: {
        on: { typed: { target: 'waiting', reenter: true } },
        after: { quiet: { guard: 'isClear', target: 'answering' } },
      },
      answering: {},
    },
  });
}
