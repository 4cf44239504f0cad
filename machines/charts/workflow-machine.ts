import { assign, type EventObject, setup, stateIn } from 'xstate';
import type { ErrorInfo } from '../contract/errors.js';
import { action, step } from './effects.js';

/**
 * What `workflowMachine` reacts to. `changed` says that the user's machine has moved or has an effect to run, `ended` that it
 * has finished or been stopped, `stopped` that its owner will wait no longer, and `lost` that nothing more may be written.
 */
export type WorkflowEvent = { type: 'changed' } | { type: 'ended' } | { type: 'stopped' } | { type: 'lost' };

/** The context of `workflowMachine`. */
export interface WorkflowContext {
  /** Whether any commit has worked. Until then the caller of `startWorkflow` waits, so a failure is not waited out. */
  hasCommitted: boolean;
  /** Whether the user's machine has finished or been stopped. */
  hasEnded: boolean;
  /** Whether its owner has stopped it or is closing, so that a failure is not waited out. */
  isStopped: boolean;
}

const RETRY_MS = 1_000;

function mayPass(event: EventObject): boolean {
  const { code, retryable } = (event as { error?: Partial<ErrorInfo> }).error ?? {};
  return code === 'store' && retryable === true;
}

const committed = ['noteCommit', 'runEffects'] as const;
const halt = { target: '#workflow.releasing', actions: 'halt' } as const;

/** Keeps a user's machine in the store. Its effects wait until the snapshot that they follow from has been committed. */
export const workflowMachine = setup({
  types: {} as { context: WorkflowContext; events: WorkflowEvent },
  actors: { settle: step(), save: step(), release: step() },
  actions: {
    noteCommit: assign({ hasCommitted: true }),
    noteEnd: assign({ hasEnded: true }),
    noteStop: assign({ isStopped: true }),
    runEffects: action(),
    /** Drops the effects that wait, and stops the user's machine with an error. */
    halt: action(),
    warn: action(),
    announceEnd: action(),
  },
  guards: {
    isBehind: stateIn({ saving: 'behind' }),
    hasEnded: ({ context }) => context.hasEnded,
    mayRetry: ({ context, event }) => context.hasCommitted && !context.isStopped && mayPass(event),
  },
  delays: { retry: RETRY_MS },
}).createMachine({
  id: 'workflow',
  context: { hasCommitted: false, hasEnded: false, isStopped: false },
  initial: 'settling',
  on: { ended: { actions: 'noteEnd' }, stopped: { actions: 'noteStop' } },
  states: {
    settling: {
      description: 'The actors finish reacting to one another, so that a snapshot catches no event on its way.',
      invoke: { id: 'settle', src: 'settle', onDone: 'saving' },
      on: { lost: halt },
    },
    saving: {
      description: 'A snapshot is being committed.',
      invoke: {
        id: 'save',
        src: 'save',
        onDone: [
          { guard: 'isBehind', target: 'settling', actions: committed },
          { guard: 'hasEnded', target: 'releasing', actions: 'runEffects' },
          { target: 'saved', actions: committed },
        ],
        onError: [{ guard: 'mayRetry', target: 'retrying', actions: 'warn' }, halt],
      },
      on: { changed: '.behind', ended: { target: '.behind', actions: 'noteEnd' }, lost: halt },
      initial: 'current',
      states: {
        current: { description: 'It is the latest.' },
        behind: { description: 'The machine has moved on since, so another commit follows.' },
      },
    },
    saved: {
      description: 'The store has the latest snapshot, and no effect waits.',
      on: { changed: 'settling', ended: { target: 'settling', actions: 'noteEnd' }, lost: halt },
    },
    retrying: {
      description: 'The store has failed. The machine takes events, and its effects wait.',
      after: { retry: 'saving' },
      on: { stopped: { target: 'settling', actions: 'noteStop' }, lost: halt },
    },
    releasing: {
      description: 'What a finished workflow has left is cancelled, and the claim is given up.',
      invoke: { id: 'release', src: 'release', onDone: 'released' },
    },
    released: { description: 'Subscribers are told of the end.', entry: 'announceEnd', type: 'final' },
  },
});
