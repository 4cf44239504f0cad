import { assign, enqueueActions, sendTo, setup } from 'xstate';
import type { TurnResult } from './adapter.js';
import { type CommandResult, commandMachine } from './command-machine.js';
import { action, failureIn, outputIn, step } from './effects.js';
import type { TurnEnd } from './events.js';
import { type RequestOutput, requestMachine } from './request-machine.js';
import { MAX_TIMEOUT, recordDelay, type Timeouts } from './timeouts.js';

/** Who or which timeout asked the agent to stop. */
export type StopReason = 'caller' | 'turn' | 'silence' | 'request';

/** Every cause of a turn's end, and whether it leaves the agent's state unknown. */
const RETIRES = {
  completed: false,
  stopped: false,
  agent_failed: false,
  rejected: false,
  not_stored: false,
  invalid_output: false,
  not_woken: false,
  closed: false,
  parked: false,
  lost: true,
  admission_uncertain: true,
  answer_uncertain: true,
  steer_uncertain: true,
  cancel_uncertain: true,
} as const;

/** Why a turn ended. */
export type TurnCause = keyof typeof RETIRES;

/** Whether the agent has said anything since the silence timer was last set, or has a tool running. */
export type Activity = 'quiet' | 'heard' | 'tool';

/** What follows an answer: the turn's success, another prompt, or failure. */
export type Review = 'accepted' | 'again' | 'invalid';

/** What `turnMachine` starts with. */
export interface TurnMachineInput {
  timeouts: Timeouts;
  /** Whether the prompt may be sent only once the turn is in the store. */
  mustStore: boolean;
  /** Whether the agent began it, so that there is no prompt to send. */
  byAgent: boolean;
  /** Whether the session has no process. */
  asleep: boolean;
  /** How long a wait for a person keeps its place while others want it. */
  idleMs: number;
}

/** What `turnMachine` ends with. */
export interface TurnMachineOutput {
  status: TurnEnd;
  cause: TurnCause;
  stop: StopReason | null;
  /** The session must not be used again. */
  retire: boolean;
  /** The session goes on without a process. */
  asleep: boolean;
}

/** What `turnMachine` reacts to. */
export type TurnEvent =
  | { type: 'agent.admitted' }
  | { type: 'agent.active'; activity: Activity }
  | { type: 'agent.asked'; id: string; needsPerson: boolean }
  | { type: 'agent.ended'; status: TurnResult['status']; review: boolean }
  | { type: 'steer' }
  | { type: 'xstate.done.actor.steer'; output: CommandResult }
  | { type: `xstate.done.actor.request.${string}`; output: RequestOutput }
  | { type: 'cancel' }
  | { type: 'park' }
  | { type: 'close' }
  | { type: 'lost' }
  | { type: 'store.failed'; fatal: boolean };

/** What `turnMachine` remembers. */
export interface TurnContext extends TurnMachineInput {
  requests: { id: string; needsPerson: boolean; slot: string }[];
  /** Whether a steer is on its way. */
  steering: boolean;
  activity: Activity;
  stop: StopReason | null;
  cause: TurnCause;
}

/**
 * The first of `a`, `b` and so on that no open request holds. Actors are named by slot, and not by request, because an
 * actor's id is a part of its end's event type, and XState keeps an entry for ever for each type that it has seen.
 */
export function freeSlot({ requests }: TurnContext): string {
  const taken = new Set(requests.map(({ slot }) => slot));
  let number = 10;
  while (taken.has(number.toString(36))) number++;
  return number.toString(36);
}

/** The id of an open request's actor among its turn's children. For a request that has ended, no child has it. */
export function requestActorId({ requests }: TurnContext, requestId: string): string {
  return `request.${requests.find(({ id }) => id === requestId)?.slot ?? ''}`;
}

/** What a turn that is ending will end with. */
export function turnOutput({ context: { cause, stop, asleep } }: { context: TurnContext }): TurnMachineOutput {
  return { status: statusOf(cause, stop), cause, stop, retire: RETIRES[cause], asleep: asleep || cause === 'parked' };
}

function statusOf(cause: TurnCause, stop: StopReason | null): TurnEnd {
  if (cause === 'completed') return 'completed';
  if (cause === 'closed' || cause === 'parked') return 'interrupted';
  return cause === 'stopped' && stop === 'caller' ? 'cancelled' : 'failed';
}

type RequestOrder = { id: string; type: 'park' | 'expire' };
type Enqueued =
  | { type: 'forgetRequest'; params: string }
  | { type: 'orderRequest'; params: RequestOrder }
  | { type: 'forgetSteer'; params: undefined };

/**
 * Inference fails for `enqueueActions` beside actions that take parameters. These enqueue by name, as XState's
 * development build warns of `enqueue.assign` and `enqueue.sendTo` whenever a caller acts from a machine of their own.
 */
const enqueued = enqueueActions<TurnContext, TurnEvent, undefined, TurnEvent, never, Enqueued, never, never, never>;

const requestEnded =
  (end: RequestOutput['end']) =>
  ({ event }: { event: TurnEvent }): boolean =>
    outputIn<RequestOutput>(event).end === end;

/** The words that the chart in `turn-machine.ts` is written in. */
export const turnSetup = setup({
  types: {} as { input: TurnMachineInput; context: TurnContext; events: TurnEvent; output: TurnMachineOutput },
  actors: {
    record: step<undefined, boolean>(),
    acquire: step(),
    wake: step(),
    dispatch: step(),
    admit: step(),
    review: step<undefined, Review>(),
    request: requestMachine,
    command: commandMachine,
  },
  actions: {
    because: assign((_, cause: TurnCause) => ({ cause })),
    stopFor: assign((_, stop: StopReason) => ({ stop })),
    noteResult: assign(({ context, event }) => {
      if (event.type === 'agent.ended' && event.status === 'completed') return { cause: 'completed' as const };
      // Some agents answer a cancel with an error result.
      return { cause: context.stop ? ('stopped' as const) : ('agent_failed' as const) };
    }),
    noteActivity: assign(({ event }) => (event.type === 'agent.active' ? { activity: event.activity } : {})),
    listenAgain: assign(({ context }) => (context.activity === 'heard' ? { activity: 'quiet' as const } : {})),
    addRequest: assign(({ context, event, spawn }) => {
      if (event.type !== 'agent.asked') return {};
      const request = { id: event.id, needsPerson: event.needsPerson };
      const slot = freeSlot(context);
      spawn('request', { id: `request.${slot}`, input: { ...request, timeouts: context.timeouts } });
      return { requests: [...context.requests, { ...request, slot }] };
    }),
    forgetRequest: assign(({ context }, ended: string) => ({
      requests: context.requests.filter(({ id }) => id !== ended),
    })),
    orderRequest: sendTo(
      ({ context }, { id }: RequestOrder) => requestActorId(context, id),
      (_, { type }: RequestOrder) => ({ type }),
    ),
    dropRequest: enqueued(({ context, event, enqueue }) => {
      const ended = outputIn<RequestOutput>(event).id;
      enqueue({ type: 'forgetRequest', params: ended });
      enqueue.stopChild(requestActorId(context, ended));
    }),
    /** A request outlasts a turn that is interrupted, and no other. */
    settleRequests: enqueued(({ context, enqueue }) => {
      const type = turnOutput({ context }).status === 'interrupted' ? 'park' : 'expire';
      for (const { id } of context.requests) enqueue({ type: 'orderRequest', params: { id, type } });
    }),
    noteAwake: assign({ asleep: false }),
    setOverdue: action<boolean>(),
    addSteer: assign(({ context: { timeouts }, spawn }) => {
      spawn('command', { id: 'steer', input: { subject: { type: 'steer' }, timeouts } });
      return { steering: true };
    }),
    forgetSteer: assign({ steering: false }),
    dropSteer: enqueued(({ enqueue }) => {
      enqueue('forgetSteer');
      enqueue.stopChild('steer');
    }),
    attach: action(),
    announceStart: action(),
    /** So that the work is not taken up again if the host dies before the agent has stopped. */
    storeCancel: action(),
    resumeClock: action(),
    pauseClock: action(),
    finish: action<TurnMachineOutput>(),
  },
  guards: {
    mustStore: ({ context }) => context.mustStore,
    byAgent: ({ context }) => context.byAgent,
    direct: ({ context, event }) => outputIn<boolean>(event) && !context.asleep,
    asleep: ({ context }) => context.asleep,
    notSteering: ({ context }) => !context.steering,
    uncertain: ({ event }) => outputIn<CommandResult>(event) === 'uncertain',
    needsReview: ({ event }) => event.type === 'agent.ended' && event.status === 'completed' && event.review,
    reviewed: ({ event }, review: Review) => outputIn<Review>(event) === review,
    fatal: ({ event }) => event.type === 'store.failed' && event.fatal,
    definite: ({ event }) => failureIn(event).uncertain === false,
    cancelHeld: ({ context }) => context.stop !== null,
    silent: ({ context }) => context.timeouts.silence !== undefined && context.activity === 'quiet',
    personAsked: ({ context }) => context.requests.some((request) => request.needsPerson),
    nobodyAsked: ({ context }) => !context.requests.some((request) => request.needsPerson),
    undelivered: requestEnded('undelivered'),
    answeredCancel: requestEnded('cancelled'),
    unanswered: requestEnded('timeout'),
    notAcknowledged: ({ event }) => outputIn<CommandResult>(event) !== 'acknowledged',
    settledAs: ({ context }, status: TurnEnd) =>
      context.requests.length === 0 && turnOutput({ context }).status === status,
  },
  delays: {
    record: ({ context }) => recordDelay(context.timeouts),
    startup: ({ context }) => context.timeouts.startup,
    idle: ({ context }) => context.idleMs,
    turnStart: ({ context }) => context.timeouts.turnStart,
    turn: ({ context }) => context.timeouts.turn,
    silence: ({ context }) => context.timeouts.silence ?? MAX_TIMEOUT,
    cancel: ({ context }) => context.timeouts.cancel,
    command: ({ context }) => context.timeouts.command,
  },
});
