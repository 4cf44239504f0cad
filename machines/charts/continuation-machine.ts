import { setup } from 'xstate';
import { MAX_TIMEOUT } from '../contract/timeouts.js';
import { action, outputIn, step } from './effects.js';

/** What the store says that interrupted work needs. It has a `successor` if a later turn has taken it up already. */
export type WorkNeed = 'nothing' | 'successor' | 'prompt' | 'response' | 'timedResponse';

/** How a turn ended, and whether its session is ending too. */
export interface FollowedTurn {
  isInterrupted: boolean;
  isSessionEnding: boolean;
}

/** Why a continuation fails: a step's error, the caller's signal, or `timeouts.request`. */
export type ContinuationFailure = 'error' | 'aborted' | 'timeout';

const needs = (need: WorkNeed, target: string) => ({ guard: { type: 'needs', params: need }, target }) as const;
const fail = (cause: ContinuationFailure) =>
  ({ target: '#continuation.failed', actions: { type: 'fail', params: cause } }) as const;
const onError = fail('error');

/** The work of one `run` with `onInterrupted: 'continue'`, through every turn that takes it up. */
export const continuationMachine = setup({
  actors: {
    follow: step<undefined, FollowedTurn>(),
    read: step<undefined, WorkNeed>(),
    prompt: step(),
    /** Resolves with whether the session's handler has given a response. */
    handler: step<undefined, boolean>(),
    elsewhere: step(),
    aborted: step(),
    /** Fails when the session has ended for good. */
    lost: step(),
    settle: step(),
  },
  actions: {
    /** Tells the handler that its request waits for it no longer. */
    endWait: action(),
    fail: action<ContinuationFailure>(),
  },
  guards: {
    mayGoOn: ({ event }) => {
      const { isInterrupted, isSessionEnding } = outputIn<FollowedTurn>(event);
      return isInterrupted && !isSessionEnding;
    },
    needs: ({ event }, need: WorkNeed) => outputIn<WorkNeed>(event) === need,
    responded: ({ event }) => outputIn<boolean>(event),
  },
  delays: { request: MAX_TIMEOUT },
}).createMachine({
  id: 'continuation',
  initial: 'following',
  states: {
    following: {
      description: 'The latest turn is under way.',
      invoke: { id: 'follow', src: 'follow', onDone: [{ guard: 'mayGoOn', target: 'reading' }, 'ended'], onError },
    },
    reading: {
      description: 'The turn was interrupted. The store says what would take it up.',
      invoke: {
        id: 'read',
        src: 'read',
        onDone: [
          needs('successor', 'following'),
          needs('prompt', 'prompting'),
          needs('response', 'asking.untimed'),
          needs('timedResponse', 'asking.timed'),
          'ended',
        ],
        onError,
      },
    },
    prompting: {
      description: 'A new turn is sent, with the task and what is known of the tool calls.',
      invoke: { id: 'prompt', src: 'prompt', onDone: 'following', onError },
    },
    asking: {
      description: 'A parked request goes to the handler, and anybody else may settle it. A failure leaves it parked.',
      initial: 'untimed',
      exit: 'endWait',
      invoke: [
        { id: 'handler', src: 'handler', onDone: { guard: 'responded', target: 'settling' } },
        { id: 'elsewhere', src: 'elsewhere', onDone: 'rereading', onError },
        { id: 'aborted', src: 'aborted', onDone: fail('aborted') },
        { id: 'lost', src: 'lost', onError },
      ],
      states: {
        untimed: { description: 'It waits for as long as it takes.' },
        timed: { description: 'The session has a `request` timeout.', after: { request: fail('timeout') } },
      },
    },
    settling: {
      description: "The handler's response begins a turn, unless another came first.",
      invoke: { id: 'settle', src: 'settle', onDone: 'rereading', onError },
    },
    rereading: {
      description: 'The request is settled. The store says which turn has taken it up.',
      invoke: { id: 'read', src: 'read', onDone: [needs('successor', 'following'), 'ended'], onError },
    },
    ended: { description: "The latest turn's outcome is the result.", type: 'final' },
    failed: { description: 'The work stays in the store for a later call.', type: 'final' },
  },
});
