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
  | { type: 'lost' }
  | { type: 'store.failed'; stalled: boolean };

type Context = SessionInput & { end: SessionEnd | null };

const endAs = (end: SessionEnd) => ({ type: 'endAs', params: end }) as const;
const endOf = ({ context }: { context: Context }): SessionEnd => context.end ?? 'retired';
const recorded = [{ guard: 'closing', target: '#session.closed' }, { target: '#session.retired' }] as const;

/** One conversation while this host holds it. The agent lives exactly as long as `live`. */
export const sessionMachine = setup({
  types: {} as { input: SessionInput; context: Context; events: SessionEvent },
  actors: { agent: service(), startup: startupMachine, turn: turnMachine, release: step(), flush: step() },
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
    announceEnd: action<SessionEnd>(),
  },
  guards: {
    failStop: ({ context }) => context.failStop,
    stalled: ({ event }) => event.type === 'store.failed' && event.stalled,
    forced: ({ event }) => event.type === 'close' && event.force,
    startFailed: ({ event }) => outputIn<StartupOutput>(event).failure !== null,
    mustEnd: ({ context }) => context.end !== null,
    turnUncertain: ({ event }) => outputIn<TurnMachineOutput>(event).retire,
    closing: ({ context }) => context.end === 'closed',
  },
  delays: {
    release: ({ context }) => releaseDelay(context.timeouts),
    store: ({ context }) => context.timeouts.store,
  },
}).createMachine({
  id: 'session',
  context: ({ input }) => ({ ...input, end: null }),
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
          on: {
            send: 'busy',
            close: { target: '#session.ending', actions: endAs('closed') },
            lost: { target: '#session.ending', actions: endAs('retired') },
          },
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
              return {
                timeouts: { ...context.timeouts, turn: timeoutMs },
                mustStore: named || context.failStop,
                byAgent,
              };
            },
            onDone: [
              { guard: 'mustEnd', target: '#session.ending' },
              {
                guard: 'turnUncertain',
                target: '#session.ending',
                actions: endAs('retired'),
              },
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
