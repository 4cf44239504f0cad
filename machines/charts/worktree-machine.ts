import { assign, setup } from 'xstate';
import { DEFAULT_TIMEOUTS, releaseDelay, setupDelay, type Timeouts, worktreeDelay } from '../contract/timeouts.js';
import { inputIn, outputIn, step } from './effects.js';

/** The phases in the making of a worktree. Each has its own deadline. */
export type WorktreePhase = 'claiming' | 'adding' | 'copying' | 'checkingOut' | 'settingUp' | 'keeping';

/** What `worktreeMachine` starts with. */
export interface WorktreeInput {
  timeouts: Timeouts;
}

/** What `worktreeMachine` ends with. `failure` is null when the worktree is ready. */
export interface WorktreeOutput {
  phase: WorktreePhase;
  failure: 'error' | 'timeout' | 'aborted' | null;
}

/** What a claim has found of a worktree's id: it is the caller's now, its worktree is ready, or another process makes that. */
export type WorktreeClaim = 'taken' | 'ready' | 'busy';

/** Another process's commits send no notice, so a busy id is claimed again after this long. */
export const CLAIM_PAUSE_MS = 200;

const claimed = (claim: WorktreeClaim) => ({ type: 'claimed', params: claim }) as const;
const enter = (phase: WorktreePhase) => ({ type: 'enter', params: phase }) as const;
const failWith = (failure: WorktreeOutput['failure']) =>
  ({ target: '#worktree.rollingBack', actions: { type: 'failWith', params: failure } }) as const;

/** The making of a worktree. It leaves either one that is set up, or nothing. */
export const worktreeMachine = setup({
  types: {} as {
    input: WorktreeInput;
    context: WorktreeInput & WorktreeOutput;
    events: { type: 'abort' };
    output: WorktreeOutput;
  },
  actors: {
    /** These two resolve with whether an abandoned worktree is left to clear. */
    list: step<undefined, boolean>(),
    clear: step<undefined, boolean>(),
    claim: step<undefined, WorktreeClaim>(),
    add: step(),
    copy: step(),
    checkOut: step(),
    setUp: step(),
    keep: step(),
    stop: step(),
    undo: step(),
  },
  actions: {
    takeInput: assign(({ event }) => inputIn<WorktreeInput>(event)),
    enter: assign((_, phase: WorktreePhase) => ({ phase })),
    failWith: assign((_, failure: WorktreeOutput['failure']) => ({ failure })),
  },
  guards: {
    hasAbandoned: ({ event }) => outputIn<boolean>(event),
    claimed: ({ event }, claim: WorktreeClaim) => outputIn<WorktreeClaim>(event) === claim,
  },
  delays: {
    pause: CLAIM_PAUSE_MS,
    worktree: ({ context }) => worktreeDelay(context.timeouts),
    startup: ({ context }) => context.timeouts.startup,
    setup: ({ context }) => setupDelay(context.timeouts),
    release: ({ context }) => releaseDelay(context.timeouts),
  },
}).createMachine({
  id: 'worktree',
  context: { timeouts: DEFAULT_TIMEOUTS, phase: 'claiming', failure: null },
  entry: 'takeInput',
  initial: 'making',
  states: {
    making: {
      description: 'The caller can give up at any point.',
      initial: 'listing',
      on: { abort: failWith('aborted') },
      states: {
        listing: {
          description: 'Reading which worktrees were left unfinished by hosts on this machine that have died.',
          invoke: {
            id: 'list',
            src: 'list',
            onDone: [{ guard: 'hasAbandoned', target: 'clearing' }, 'claiming'],
            onError: failWith('error'),
          },
          after: { startup: 'claiming' },
        },
        clearing: {
          description: 'Removing one of those, unless another process has got there first.',
          invoke: {
            id: 'clear',
            src: 'clear',
            onDone: [{ guard: 'hasAbandoned', target: 'clearing', reenter: true }, 'claiming'],
          },
          after: { startup: 'claiming' },
        },
        claiming: {
          description: 'Taking its id, until any other process that makes this worktree has finished, failed or died.',
          initial: 'trying',
          after: { worktree: failWith('timeout') },
          states: {
            trying: {
              description: 'Asking the store for the id. What a dead maker has left under it is removed.',
              invoke: {
                id: 'claim',
                src: 'claim',
                onDone: [
                  { guard: claimed('ready'), target: '#worktree.made' },
                  { guard: claimed('busy'), target: 'pausing' },
                  { target: '#worktree.making.adding' },
                ],
                onError: failWith('error'),
              },
            },
            pausing: { description: 'Another process has the id.', after: { pause: 'trying' } },
          },
        },
        adding: {
          description: 'Storing the plan, and then making the branch and an empty worktree.',
          entry: enter('adding'),
          invoke: { id: 'add', src: 'add', onDone: 'copying', onError: failWith('error') },
          after: { startup: failWith('timeout') },
        },
        copying: {
          description: 'Copying ignored files. The folder is empty, so no committed link can lead them elsewhere.',
          entry: enter('copying'),
          invoke: { id: 'copy', src: 'copy', onDone: 'checkingOut', onError: failWith('error') },
          after: { setup: failWith('timeout') },
        },
        checkingOut: {
          description: "Writing the commit's files, through any filters.",
          entry: enter('checkingOut'),
          invoke: { id: 'checkOut', src: 'checkOut', onDone: 'settingUp', onError: failWith('error') },
          after: { startup: failWith('timeout') },
        },
        settingUp: {
          description: "Checking out submodules, and running the caller's commands.",
          entry: enter('settingUp'),
          invoke: { id: 'setUp', src: 'setUp', onDone: 'keeping', onError: failWith('error') },
          after: { setup: failWith('timeout') },
        },
        keeping: {
          description: "Storing that it is ready. A session's own worktree is stored with that session's start.",
          entry: enter('keeping'),
          invoke: { id: 'keep', src: 'keep', onDone: '#worktree.made', onError: failWith('error') },
          after: { startup: failWith('timeout') },
        },
      },
    },
    rollingBack: {
      description: 'Undoing what was made, on budgets of its own.',
      initial: 'stopping',
      states: {
        stopping: {
          description: 'Ending the processes that may still write there.',
          invoke: { id: 'stop', src: 'stop', onDone: 'undoing' },
          after: { release: 'undoing' },
        },
        undoing: {
          description: 'Removing the worktree, and its branch if that is new.',
          invoke: { id: 'undo', src: 'undo', onDone: '#worktree.failed' },
          after: { startup: '#worktree.failed' },
        },
      },
    },
    made: { description: 'The worktree is ready.', type: 'final' },
    failed: { description: 'The caller is told why.', type: 'final' },
  },
  output: ({ context: { phase, failure } }) => ({ phase, failure }),
});
