import { assign, setup } from 'xstate';
import { releaseDelay, type Timeouts, worktreeDelay } from '../contract/timeouts.js';
import type { AgentCommand, AgentReply } from './agent-messages.js';
import { action, failureIn, outputIn, step } from './effects.js';
import { launchStates, mayStartAfresh } from './launch-states.js';

/** The phases of a start. Each has its own budget. */
export type StartupPhase = 'reconciling' | 'preparing' | 'opening' | 'committing' | 'acknowledging';

/** Why a start failed. */
export type StartupFailure = 'error' | 'timeout' | 'aborted';

/** What `startupMachine` starts with. */
export interface StartupInput {
  timeouts: Timeouts;
  /** Whether the session may run before it has a row: its id is new by construction, and its policy is to degrade. */
  mayDegrade: boolean;
}

/** What `startupMachine` ends with. `failure` is null when the session started. */
export interface StartupOutput {
  phase: StartupPhase;
  failure: StartupFailure | null;
}

/** What `startupMachine` reacts to. */
export type StartupEvent = { type: 'abort' } | { type: 'store.stalled' } | AgentReply;

type Context = StartupInput & StartupOutput;

const outputOf = ({ context: { phase, failure } }: { context: Context }): StartupOutput => ({ phase, failure });
const enter = (phase: StartupPhase) => ({ type: 'enter', params: phase }) as const;
const failWith = (failure: StartupFailure) =>
  ({ target: '#startup.rollingBack', actions: { type: 'failWith', params: failure } }) as const;

/** The start of a session. It leaves either a session that its caller holds, or nothing. */
export const startupMachine = setup({
  types: {} as { input: StartupInput; context: Context; events: StartupEvent; output: StartupOutput },
  actors: {
    reconcile: step(),
    acquire: step<undefined, { needsWorktree: boolean }>(),
    prepare: step(),
    commit: step(),
    confirm: step(),
    release: step(),
    undo: step(),
  },
  actions: {
    enter: assign((_, phase: StartupPhase) => ({ phase })),
    failWith: assign((_, failure: StartupFailure) => ({ failure })),
    tellAgent: action<AgentCommand>(),
    deferRow: action(),
    finish: action<StartupOutput>(),
  },
  guards: {
    mayStartAfresh,
    needsWorktree: ({ event }) => outputIn<{ needsWorktree: boolean } | undefined>(event)?.needsWorktree === true,
    mayDegrade: ({ context, event }) => context.mayDegrade && failureIn(event).code === 'store',
  },
  delays: {
    store: ({ context }) => context.timeouts.store,
    startup: ({ context }) => context.timeouts.startup,
    worktree: ({ context }) => worktreeDelay(context.timeouts),
    finalization: ({ context }) => context.timeouts.finalization,
    release: ({ context }) => releaseDelay(context.timeouts),
  },
}).createMachine({
  id: 'startup',
  context: ({ input }) => ({ ...input, phase: 'reconciling', failure: null }),
  initial: 'starting',
  states: {
    starting: {
      description: 'The caller can give up at any point.',
      initial: 'reconciling',
      on: { abort: failWith('aborted'), 'store.stalled': failWith('timeout') },
      states: {
        reconciling: {
          description: 'Clearing what dead owners left, and claiming the id. A new row is marked pending.',
          invoke: {
            id: 'reconcile',
            src: 'reconcile',
            onDone: 'waiting',
            onError: [
              {
                guard: 'mayDegrade',
                target: 'waiting',
                actions: 'deferRow',
              },
              failWith('error'),
            ],
          },
          after: { store: failWith('timeout') },
        },
        waiting: {
          description: 'In line for a process, if `limits` leave none free.',
          tags: 'waitsInLine',
          invoke: {
            id: 'acquire',
            src: 'acquire',
            onDone: [{ guard: 'needsWorktree', target: 'preparing' }, { target: 'opening' }],
          },
        },
        preparing: {
          description: "Making the session's worktree, which has a machine of its own.",
          entry: enter('preparing'),
          invoke: { id: 'prepare', src: 'prepare', onDone: 'opening', onError: failWith('error') },
          after: { worktree: failWith('timeout') },
        },
        opening: {
          description: 'Launching the agent, up to the end of its handshake.',
          entry: enter('opening'),
          ...launchStates,
          on: { 'agent.accepted': 'committing', 'agent.refused': failWith('error') },
          after: { startup: failWith('timeout') },
        },
        committing: {
          description: 'Storing `session.ready` and how to resume.',
          entry: enter('committing'),
          invoke: { id: 'commit', src: 'commit', onDone: 'acknowledging' },
          after: { finalization: failWith('timeout') },
        },
        acknowledging: {
          description: 'Clearing the pending mark. Until that is stored, the start is still rolled back.',
          entry: enter('acknowledging'),
          invoke: { id: 'confirm', src: 'confirm', onDone: '#startup.started' },
          after: { finalization: failWith('timeout') },
        },
      },
    },
    rollingBack: {
      description: 'Undoing the start, on budgets of its own.',
      initial: 'closingAgent',
      states: {
        closingAgent: {
          description: 'Ending the agent and its processes.',
          invoke: { id: 'release', src: 'release', onDone: 'freeingId' },
          after: { release: 'freeingId' },
        },
        freeingId: {
          description: 'Deleting a new row, or giving up the claim on an old one.',
          invoke: { id: 'undo', src: 'undo', onDone: '#startup.failed', onError: '#startup.failed' },
          after: { store: '#startup.failed' },
        },
      },
    },
    started: { description: 'The caller has the session.', type: 'final', entry: { type: 'finish', params: outputOf } },
    failed: {
      description: 'Nothing is left of the start.',
      type: 'final',
      entry: { type: 'finish', params: outputOf },
    },
  },
  output: outputOf,
});
