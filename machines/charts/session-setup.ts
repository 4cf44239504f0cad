import { assign, raise, sendTo, setup, stateIn } from 'xstate';
import { RECHECK_MS, releaseDelay, type Timeouts } from '../contract/timeouts.js';
import type { AgentReply, AgentReport, Envelope } from './agent-messages.js';
import { action, outputIn, type SlotUse, service, step } from './effects.js';
import { type StartupOutput, startupMachine } from './startup-machine.js';
import { turnMachine } from './turn-machine.js';
import type { Route, TurnEvent, TurnMachineInput } from './turn-types.js';
import type { TurnMachineOutput } from './turn-verdict.js';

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
  /** Whether the session is held under a lease, which can be lost. */
  leased?: boolean;
  /** Whether the runtime opened it to take up a parked request. No caller has it, so it closes when its work is done. */
  borrowed?: boolean;
}

/** The first turn in the queue, as the session is offered it. */
export interface TurnOffer {
  type: 'send';
  route: Route;
  /** Whether its id is the caller's. */
  named: boolean;
  timeoutMs?: number;
  budgeted?: boolean;
  waitsForLimit?: boolean;
  checkpointed?: boolean;
  needsSurvey?: boolean;
  repairs?: number;
}

/** What `sessionMachine` reacts to. With `keepsQueue`, unsent turns stay in the store for the next owner. */
export type SessionEvent =
  | AgentReply
  | AgentReport
  | TurnOffer
  | { type: 'queue.empty' }
  /** A rewind is due. It is offered like a turn, and ahead of any. */
  | { type: 'rewind' }
  /** The first turn in the queue waits for a usage limit. */
  | { type: 'queue.held' }
  /** The turn that a borrowed session was opened for has been queued, or refused. */
  | { type: 'proceed' }
  /** A caller has taken a borrowed session. */
  | { type: 'adopt' }
  | { type: 'close'; keepsQueue?: boolean }
  | { type: 'drain'; keepsQueue: boolean }
  /** Other work wants the session's slot. */
  | { type: 'sleep' }
  /** The loss of the agent, or with `unwritable` of the journal. */
  | { type: 'lost'; unwritable?: boolean }
  | { type: 'lease.lost' }
  | { type: 'store.failed'; stalled: boolean; retractable: boolean };

/** What `sessionMachine` remembers. */
export interface SessionContext extends SessionInput {
  end: SessionEnd | null;
  asleep: boolean;
  keepsQueue: boolean;
}

/** What decides whether an idle session sleeps. */
export interface SleepCheck {
  /** The conversation can be resumed, and nothing runs in the background. */
  dispensable: boolean;
  /** A turn has been queued meanwhile. */
  queued: boolean;
  /** Other work waits for a process. */
  wanted: boolean;
}

/** What the machine of an offered turn starts with. */
export function turnInputOf(context: SessionContext, offer: TurnOffer): TurnMachineInput {
  const { route, named, timeoutMs, budgeted, waitsForLimit, checkpointed, needsSurvey, repairs } = offer;
  const { timeouts, failStop, leased = false, asleep, idleMs } = context;
  return {
    timeouts: { ...timeouts, turn: timeoutMs ?? timeouts.turn },
    // It looks for a usage limit and at its sandbox, and records the files, on its way through the queue.
    route: (waitsForLimit || checkpointed || needsSurvey) && route === 'direct' ? 'queued' : route,
    mustStore: named || failStop,
    mustConfirm: leased || failStop,
    asleep,
    idleMs,
    ...(budgeted && { budgeted }),
    ...(waitsForLimit && { waitsForLimit }),
    ...(checkpointed && { checkpointed }),
    ...(needsSurvey && { needsSurvey }),
    ...(repairs ? { repairs } : {}),
  };
}

/** The words that the chart in `session-machine.ts` is written in. */
export const sessionSetup = setup({
  types: {} as { input: SessionInput; context: SessionContext; events: SessionEvent },
  actors: {
    agent: service<Envelope>(),
    startup: startupMachine,
    turn: turnMachine,
    check: step<undefined, SleepCheck>(),
    rewind: step<undefined, { awake: boolean }>(),
    release: step(),
    flush: step(),
  },
  actions: {
    /** The first reason to end is the one that counts. */
    endAs: assign(({ context }, end: SessionEnd) => ({ end: context.end ?? end })),
    noteQueue: assign(({ event }) => ({
      keepsQueue: event.type === 'lease.lost' || ('keepsQueue' in event && event.keepsQueue === true),
    })),
    noteAsleep: assign((_, asleep: boolean) => ({ asleep })),
    noteAdopted: assign({ borrowed: false }),
    lose: raise({ type: 'lost' }),
    abortStartup: sendTo('startup', { type: 'abort' }),
    passStall: sendTo('startup', { type: 'store.stalled' }),
    passStoreFailure: sendTo('turn', ({ context, event }) => ({
      type: 'store.failed',
      fatal: context.failStop,
      retractable: event.type === 'store.failed' && event.retractable,
    })),
    passLeaseLoss: sendTo('turn', { type: 'lease.lost' }),
    parkTurn: sendTo('turn', { type: 'park' }),
    failTurn: sendTo('turn', ({ event }) => ({ type: 'lost', unwritable: event.type === 'lost' && event.unwritable })),
    interruptTurn: sendTo('turn', ({ context }) => ({ type: 'close', keepsQueue: context.keepsQueue })),
    /** Passes what the agent sends back to the actor that it is for. */
    passReport: action(),
    /** Has `send` sent for the first turn in the queue, or else `queue.held` or `queue.empty`. */
    offerTurn: action(),
    takeTurn: action(),
    /** Gives each turn in the queue the event that ends it. */
    endQueue: action<TurnEvent>(),
    markSlot: action<SlotUse>(),
    killAgent: action(),
    closeJournal: action(),
    announceAsleep: action(),
    announceEnd: action<SessionEnd>(),
  },
  guards: {
    failStop: ({ context }) => context.failStop,
    borrowed: ({ context }) => context.borrowed === true,
    stalled: ({ event }) => event.type === 'store.failed' && event.stalled,
    startFailed: ({ event }) => outputIn<StartupOutput>(event).failure !== null,
    mustEnd: ({ context }) => context.end !== null,
    draining: stateIn({ live: { busy: 'draining' } }),
    leaseLost: stateIn({ live: { busy: 'leaseLost' } }),
    turnUncertain: ({ event }) => outputIn<TurnMachineOutput>(event).retire,
    turnLeftAsleep: ({ event }) => outputIn<TurnMachineOutput>(event).asleep,
    keptAgent: ({ event }) => outputIn<{ awake: boolean }>(event).awake,
    /** A prompt that has come meanwhile calls the sleep off, unless others are waiting. */
    maySleep: ({ event }) => {
      const { dispensable, queued, wanted } = outputIn<SleepCheck>(event);
      return dispensable && (!queued || wanted);
    },
    byAgent: ({ event }) => event.type === 'send' && event.route === 'byAgent',
    byCaller: ({ event }) => event.type === 'send' && event.route !== 'byAgent',
    closing: ({ context }) => context.end === 'closed',
  },
  delays: {
    release: ({ context }) => releaseDelay(context.timeouts),
    idle: ({ context }) => context.idleMs,
    // Long enough for a caller to get the session, and to send.
    handOver: 0,
    recheck: RECHECK_MS,
    command: ({ context }) => context.timeouts.command,
    store: ({ context }) => context.timeouts.store,
  },
});
