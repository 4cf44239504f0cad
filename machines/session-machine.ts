import { assign, raise, sendTo, setup } from 'xstate';
import { action, outputIn, service, step } from './effects.js';
import { type StartupOutput, startupMachine } from './startup-machine.js';
import { releaseDelay, type Timeouts } from './timeouts.js';
import { turnMachine } from './turn-machine.js';
import type { TurnMachineOutput } from './turn-setup.js';

/** How a session ends. */
export type SessionEnd = 'retired' | 'closed';

/** What `sessionMachine` starts with. */
export interface SessionInput {
  timeouts: Timeouts;
  /** How long the session keeps its process while idle. */
  idleMs: number;
  /** Whether a failed write retires the session. */
  failStop: boolean;
  /** Whether the runtime made up the session's id for a new conversation, so that nobody else can hold either. */
  anonymous: boolean;
}

/** What `sessionMachine` reacts to. `lost` is the loss of the agent, or of the right to write. */
export type SessionEvent =
  | { type: 'ack' }
  | { type: 'send'; named: boolean; byAgent: boolean; timeoutMs?: number }
  | { type: 'close'; force: boolean }
  | { type: 'sleep' }
  | { type: 'lost' }
  | { type: 'store.failed'; stalled: boolean };

type Context = SessionInput & { end: SessionEnd | null; asleep: boolean };

const endAs = (end: SessionEnd) => ({ type: 'endAs', params: end }) as const;
const endOf = ({ context }: { context: Context }): SessionEnd => context.end ?? 'retired';
const endOnRequest = {
  close: { target: '#session.ending', actions: endAs('closed') },
  lost: { target: '#session.ending', actions: endAs('retired') },
} as const;
const recorded = [{ guard: 'closing', target: '#session.closed' }, { target: '#session.retired' }] as const;

/** How long a session that was found to have background work is not offered again. */
const RECHECK_MS = 5_000;

/** One conversation while this host holds it. The agent lives exactly as long as `live`. */
export const sessionMachine = setup({
  types: {} as { input: SessionInput; context: Context; events: SessionEvent },
  actors: {
    agent: service(),
    startup: startupMachine,
    turn: turnMachine,
    check: step<undefined, boolean>(),
    release: step(),
    flush: step(),
  },
  actions: {
    /** The first reason to end is the one that counts. */
    endAs: assign(({ context }, end: SessionEnd) => ({ end: context.end ?? end })),
    lose: raise({ type: 'lost' }),
    passAck: sendTo('startup', { type: 'ack' }),
    abortStartup: sendTo('startup', { type: 'abort' }),
    passStall: sendTo('startup', { type: 'store.stalled' }),
    passStoreFailure: sendTo('turn', ({ context }) => ({ type: 'store.failed', fatal: context.failStop })),
    failTurn: sendTo('turn', { type: 'lost' }),
    interruptTurn: sendTo('turn', { type: 'close' }),
    noteAsleep: assign((_, asleep: boolean) => ({ asleep })),
    announceAsleep: action(),
    announceEnd: action<SessionEnd>(),
  },
  guards: {
    failStop: ({ context }) => context.failStop,
    stalled: ({ event }) => event.type === 'store.failed' && event.stalled,
    forced: ({ event }) => event.type === 'close' && event.force,
    startFailed: ({ event }) => outputIn<StartupOutput>(event).failure !== null,
    mustEnd: ({ context }) => context.end !== null,
    turnUncertain: ({ event }) => outputIn<TurnMachineOutput>(event).retire,
    turnLeftAsleep: ({ event }) => outputIn<TurnMachineOutput>(event).asleep,
    nothingToLose: ({ event }) => outputIn<boolean>(event),
    byAgent: ({ event }) => event.type === 'send' && event.byAgent,
    byCaller: ({ event }) => event.type === 'send' && !event.byAgent,
    closing: ({ context }) => context.end === 'closed',
  },
  delays: {
    release: ({ context }) => releaseDelay(context.timeouts),
    idle: ({ context }) => context.idleMs,
    recheck: RECHECK_MS,
    command: ({ context }) => context.timeouts.command,
    store: ({ context }) => context.timeouts.store,
  },
}).createMachine({
  id: 'session',
  context: ({ input }) => ({ ...input, end: null, asleep: false }),
  initial: 'live',
  states: {
    live: {
      description: 'The adapter runs as the invoked actor `agent`.',
      invoke: { id: 'agent', src: 'agent' },
      initial: 'starting',
      on: { 'store.failed': { guard: 'failStop', actions: 'lose' } },
      states: {
        starting: {
          description: 'The startup machine runs.',
          invoke: {
            id: 'startup',
            src: 'startup',
            input: ({ context }) => ({
              timeouts: context.timeouts,
              mayDegrade: context.anonymous && !context.failStop,
            }),
            onDone: [
              { guard: 'startFailed', target: '#session.abandoned' },
              { guard: 'mustEnd', target: '#session.ending' },
              { target: 'idle' },
            ],
          },
          on: {
            ack: { actions: 'passAck' },
            close: { actions: [endAs('closed'), 'abortStartup'] },
            lost: { actions: [endAs('retired'), 'abortStartup'] },
            'store.failed': { guard: 'stalled', actions: 'passStall' },
          },
        },
        idle: {
          description: 'Ready for a prompt.',
          tags: 'waitsOnPerson',
          entry: { type: 'noteAsleep', params: false },
          initial: 'resting',
          on: { send: 'busy', ...endOnRequest },
          states: {
            resting: {
              description: 'It sleeps after `idle`, or when its process is wanted.',
              on: { sleep: '#session.live.drowsy' },
              after: { idle: '#session.live.drowsy' },
            },
            kept: { description: 'It has just been found to need its process.', after: { recheck: 'resting' } },
          },
        },
        drowsy: {
          description: 'Checking that the conversation can be resumed, and that nothing runs in the background.',
          invoke: {
            id: 'check',
            src: 'check',
            onDone: [{ guard: 'nothingToLose', target: '#session.asleep' }, { target: 'idle.kept' }],
          },
          on: { send: { guard: 'byAgent', target: 'busy' }, ...endOnRequest },
          after: { command: 'idle.kept' },
        },
        busy: {
          description: 'The turn machine runs. Its end decides whether the agent can be trusted with another prompt.',
          invoke: {
            id: 'turn',
            src: 'turn',
            input: ({ context, event }) => {
              const {
                named,
                byAgent,
                timeoutMs = context.timeouts.turn,
              } = event as Extract<SessionEvent, { type: 'send' }>;
              const { timeouts, failStop, asleep, idleMs } = context;
              return {
                timeouts: { ...timeouts, turn: timeoutMs },
                mustStore: named || failStop,
                byAgent,
                asleep,
                idleMs,
              };
            },
            onDone: [
              { guard: 'mustEnd', target: '#session.ending' },
              {
                guard: 'turnUncertain',
                target: '#session.ending',
                actions: endAs('retired'),
              },
              { guard: 'turnLeftAsleep', target: '#session.asleep' },
              { target: 'idle' },
            ],
          },
          on: {
            close: { guard: 'forced', actions: [endAs('closed'), 'interruptTurn'] },
            lost: { actions: [endAs('retired'), 'failTurn'] },
            'store.failed': [
              { guard: 'failStop', actions: [endAs('retired'), 'passStoreFailure'] },
              { actions: 'passStoreFailure' },
            ],
          },
        },
      },
    },
    asleep: {
      description: 'The session has no agent. Its next turn launches one.',
      initial: 'releasing',
      on: { ...endOnRequest, 'store.failed': { guard: 'failStop', actions: 'lose' } },
      states: {
        releasing: {
          description: 'Ending the agent and its processes.',
          invoke: { id: 'release', src: 'release', onDone: 'sleeping' },
          after: { release: 'sleeping' },
        },
        sleeping: {
          description: 'Ready for a prompt.',
          tags: 'waitsOnPerson',
          entry: [{ type: 'noteAsleep', params: true }, 'announceAsleep'],
          on: { send: { guard: 'byCaller', target: '#session.live.busy' } },
        },
      },
    },
    ending: {
      description: 'No prompt is taken any more.',
      initial: 'releasing',
      states: {
        releasing: {
          description: 'Ending the agent and its processes.',
          invoke: { id: 'release', src: 'release', onDone: 'recording' },
          after: { release: 'recording' },
        },
        recording: {
          description: 'Storing the last event, which gives up the claim on the session.',
          entry: { type: 'announceEnd', params: endOf },
          invoke: { id: 'flush', src: 'flush', onDone: recorded },
          after: { store: recorded },
        },
      },
    },
    abandoned: { description: 'The start failed and was rolled back.', type: 'final' },
    retired: { description: 'What the agent did is unknown. `openSession` is the way back.', type: 'final' },
    closed: { description: 'Closed on request. `openSession` continues it.', type: 'final' },
  },
});
