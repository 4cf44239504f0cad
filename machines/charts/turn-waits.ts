import { markSlot } from './effects.js';
import type { Allowance } from './turn-types.js';
import type { StopReason, TurnCause } from './turn-verdict.js';

// The parts of `turnMachine` in which a turn waits for a person or for its budgets, and the words that they share with it.

/** The action that notes why a turn ends. */
export const because = (cause: TurnCause) => ({ type: 'because', params: cause }) as const;

/** The transition that ends a turn. */
export const endBecause = (cause: TurnCause) => ({ target: '#turn.ending', actions: because(cause) }) as const;

/** The action that notes who or what stops a turn. */
export const stopFor = (reason: StopReason) => ({ type: 'stopFor', params: reason }) as const;

/** Ends a turn whose agent has no prompt to give up. */
export const stopNow = (reason: StopReason) =>
  ({ target: '#turn.ending', actions: [stopFor(reason), because('stopped')] }) as const;

/** For the end of a request whose response may or may not have arrived. */
export const undelivered = {
  guard: 'undelivered',
  target: '#turn.ending',
  actions: ['dropRequest', because('answer_uncertain')],
} as const;

/** The children of a state that waits for a person. */
export const personStates = {
  initial: 'recent',
  states: {
    recent: { description: 'It keeps its slot.', after: { idle: 'overdue' } },
    overdue: {
      description: 'Other work may have its slot.',
      entry: markSlot('overdue'),
      on: { park: 'checking' },
    },
    checking: {
      description: 'Checking that nothing is lost if the agent ends now.',
      invoke: {
        id: 'check',
        src: 'check',
        onDone: [{ guard: 'mayPark', ...endBecause('parked') }, { target: 'kept' }],
      },
      after: { command: 'kept' },
    },
    kept: {
      description: 'It has just been found to need its process.',
      entry: markSlot('using'),
      after: { recheck: 'overdue' },
    },
  },
} as const;

const allowed = (allowance: Allowance) => ({ type: 'allowed', params: allowance }) as const;
const dropAndStop = (guard: 'answeredCancel' | 'unanswered', reason: StopReason) =>
  ({ guard, target: '#turn.ending', actions: ['dropRequest', stopFor(reason), because('stopped')] }) as const;

/** The one way to a prompt, whether that is the first, a repair, or the word to go on after a raise. */
export const budgeting = {
  description: 'The agent has no prompt, and gets none while a budget is spent.',
  initial: 'due',
  on: { cancel: stopNow('caller') },
  states: {
    due: {
      description: 'A turn with no budget passes through.',
      always: [{ guard: 'budgeted', target: 'reading' }, { target: '#turn.active.admitting' }],
    },
    reading: {
      description: 'Reading its budgets, and the price of its model.',
      entry: markSlot('using'),
      invoke: {
        id: 'afford',
        src: 'afford',
        onDone: [
          { guard: allowed('within'), target: '#turn.active.admitting' },
          { guard: allowed('ask'), target: 'asking', actions: 'addRequest' },
          endBecause('unaffordable'),
        ],
      },
      after: { record: endBecause('unaffordable') },
    },
    asking: {
      description: 'A request to raise a budget waits for a person. A raise from elsewhere withdraws it.',
      ...personStates,
      on: {
        'request.moved': { actions: 'noteParkable' },
        'xstate.done.actor.request.*': [
          undelivered,
          dropAndStop('answeredCancel', 'caller'),
          dropAndStop('unanswered', 'request'),
          { target: 'reading', actions: 'dropRequest' },
        ],
      },
    },
  },
} as const;
