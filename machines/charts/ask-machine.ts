import { setup } from 'xstate';
import { action } from './effects.js';

/** What `askMachine` reacts to. */
export type AskEvent =
  /** The store has its response, or says that it is withdrawn. */
  | { type: 'settled' }
  | { type: 'abort' }
  | { type: 'suspend' }
  /** The runtime closes. No later call could find an ask that `isAnonymous`. */
  | { type: 'close'; isAnonymous: boolean }
  /** The runtime will wait for the store no longer. */
  | { type: 'abandon' }
  /** How a withdrawal has ended. It is `overtaken` if the ask had been settled already. */
  | { type: 'withdrawn' }
  | { type: 'overtaken' }
  | { type: 'failed' };

/** Why the wait for an ask is over. */
export type AskEnding = 'settled' | 'withdrawn' | 'failed' | 'suspended' | 'closed';

const endAs = (ending: AskEnding) => ({ target: '#ask.over', actions: { type: 'end', params: ending } }) as const;

/** One wait for the response to `runtime.ask`. The store decides between a response and a withdrawal. */
export const askMachine = setup({
  types: {} as { events: AskEvent },
  actions: {
    /** Has `withdrawn`, `overtaken` or `failed` sent. */
    withdraw: action(),
    /** Has the store read now, and not at the next poll. */
    poll: action(),
    end: action<AskEnding>(),
  },
  guards: { isAnonymous: ({ event }) => event.type === 'close' && event.isAnonymous },
}).createMachine({
  id: 'ask',
  initial: 'waiting',
  on: { settled: endAs('settled'), abandon: endAs('closed') },
  states: {
    waiting: {
      description: 'The question is in the inbox, or its response has not been read yet.',
      on: {
        abort: { target: 'withdrawing', actions: 'withdraw' },
        suspend: endAs('suspended'),
        close: [{ guard: 'isAnonymous', target: 'leaving', actions: 'withdraw' }, endAs('closed')],
      },
    },
    withdrawing: {
      description: 'The caller has given it up, but a response may have come first.',
      on: {
        withdrawn: endAs('withdrawn'),
        overtaken: { target: 'waiting', actions: 'poll' },
        failed: endAs('failed'),
        close: 'leaving',
      },
    },
    leaving: {
      description: 'The runtime closes once it is withdrawn, or a response that came first has been read.',
      on: { withdrawn: endAs('closed'), overtaken: { actions: 'poll' }, failed: endAs('failed') },
    },
    over: { description: 'The caller has its response or its error.', type: 'final' },
  },
});
