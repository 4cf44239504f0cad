import { assign, enqueueActions, sendTo, setup } from 'xstate';
import { checkpointDelay, MAX_TIMEOUT, RECHECK_MS, recordDelay, releaseDelay } from '../contract/timeouts.js';
import type { AgentCommand } from './agent-messages.js';
import { type CommandResult, commandMachine } from './command-machine.js';
import { action, inputIn, outputIn, type SlotUse, step } from './effects.js';
import { mayStartAfresh } from './launch-states.js';
import { type RequestOutput, requestMachine } from './request-machine.js';
import type {
  Allowance,
  BudgetReading,
  Dispatch,
  Raised,
  Review,
  Route,
  Survey,
  TurnContext,
  TurnEvent,
  TurnMachineInput,
} from './turn-types.js';
import { type StopReason, type TurnCause, type TurnMachineOutput, verdictOf } from './turn-verdict.js';

/**
 * The first of `a`, `b` and so on that no open request holds. Actors are named by this key, and not by request, because an
 * actor's id is a part of its end's event type, and XState keeps an entry for ever for each type that it has seen.
 */
export function freeKey({ requests }: TurnContext): string {
  const taken = new Set(requests.map(({ key }) => key));
  let number = 10;
  while (taken.has(number.toString(36))) number++;
  return number.toString(36);
}

/** The id of an open request's actor among its turn's children. For a request that has ended, no child has it. */
export function requestActorId({ requests }: TurnContext, requestId: string): string {
  return `request.${requests.find(({ id }) => id === requestId)?.key ?? ''}`;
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

const isQuiet = ({ steering, requests }: TurnContext): boolean => !steering && requests.length === 0;
const isSettledAs = (context: TurnContext, status: TurnMachineOutput['status']): boolean =>
  context.requests.length === 0 && verdictOf({ context }).status === status;

/** The words that the chart in `turn-machine.ts` is written in. */
export const turnSetup = setup({
  types: {} as { input: TurnMachineInput; context: TurnContext; events: TurnEvent; output: TurnMachineOutput },
  actors: {
    record: step(),
    limit: step<undefined, 'limited' | 'clear'>(),
    acquire: step(),
    survey: step<undefined, Survey>(),
    release: step(),
    dispatch: step<undefined, Dispatch>(),
    redispatch: step(),
    check: step<undefined, boolean>(),
    before: step(),
    after: step(),
    list: step(),
    review: step<undefined, Review>(),
    afford: step<undefined, BudgetReading>(),
    request: requestMachine,
    command: commandMachine,
  },
  actions: {
    takeInput: assign(({ event }) => inputIn<TurnMachineInput>(event)),
    because: assign((_, cause: TurnCause) => ({ cause })),
    stopFor: assign((_, stop: StopReason) => ({ stop })),
    noteAwake: assign({ asleep: false }),
    noteAsleep: assign({ asleep: true }),
    noteResult: assign(({ context, event }) => {
      if (event.type === 'agent.ended' && event.status === 'completed')
        return { cause: 'completed' as const, unreviewed: event.review };
      if (event.type === 'agent.ended' && event.limited && context.waitsForLimit && !context.stop)
        return { cause: 'limited' as const };
      // Some agents answer a cancel with an error result.
      return { cause: context.stop ? ('stopped' as const) : ('agent_failed' as const) };
    }),
    noteUnlisted: assign(({ event }) =>
      event.type === 'agent.ended' && event.unlisted ? { unlisted: true as const } : {},
    ),
    noteListed: assign({ unlisted: undefined }),
    noteUnrecorded: assign(({ context }) => (context.checkpointed ? { unrecorded: true as const } : {})),
    noteRecorded: assign({ unrecorded: undefined }),
    /** A budget is read again before any further prompt, so its stop is not held. */
    forgetResult: assign({
      cause: 'lost',
      unreviewed: false,
      stop: ({ context }) => (context.stop === 'budget' ? null : context.stop),
    }),
    countRepair: assign({ repairs: ({ context }) => (context.repairs as number) - 1 || undefined }),
    noteActivity: assign(({ event }) => (event.type === 'agent.active' ? { activity: event.activity } : {})),
    listenAgain: assign(({ context }) => (context.activity === 'heard' ? { activity: 'quiet' as const } : {})),
    addRequest: assign(({ context, event, spawn }) => {
      const { id, needsPerson, parkable } = event.type === 'agent.asked' ? event : outputIn<Raised>(event);
      const request = { id, needsPerson, parkable };
      const key = freeKey(context);
      spawn('request', { id: `request.${key}`, input: { ...request, timeouts: context.timeouts } });
      return {
        requests: [...context.requests, { ...request, parkable: request.parkable && request.needsPerson, key }],
      };
    }),
    noteParkable: assign(({ context, event }) => ({
      requests: context.requests.map((request) =>
        event.type === 'request.moved' && event.id === request.id ? { ...request, parkable: event.parkable } : request,
      ),
    })),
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
      const type = verdictOf({ context }).status === 'interrupted' ? 'park' : 'expire';
      for (const { id } of context.requests) enqueue({ type: 'orderRequest', params: { id, type } });
    }),
    addSteer: assign(({ context: { timeouts }, spawn }) => {
      spawn('command', { id: 'steer', input: { subject: { type: 'steer' }, timeouts } });
      return { steering: true };
    }),
    forgetSteer: assign({ steering: false }),
    dropSteer: enqueued(({ enqueue }) => {
      enqueue('forgetSteer');
      enqueue.stopChild('steer');
    }),
    tellAgent: action<AgentCommand>(),
    attach: action(),
    /** Takes a slot to run in without waiting. */
    seizeSlot: action(),
    markSlot: action<SlotUse>(),
    /** Stores that the prompt is going out, so that no later owner sends it again. */
    markDispatched: action(),
    announceReady: action(),
    announceStart: action(),
    /** So that the work is not taken up again if the host dies before the agent has stopped. */
    storeCancel: action(),
    giveUpCheckpoint: action(),
    /** Has `steer` sent if a caller's steer is waiting. */
    offerSteer: action(),
    /** Has `budget.spent` sent if a budget is spent by now, or when it is. */
    watchBudgets: action(),
    /** Has the next prompt say what is wrong with the answer. */
    holdRepair: action(),
    settleSteer: action<CommandResult>(),
    resumeClock: action(),
    pauseClock: action(),
    finish: action<TurnMachineOutput>(),
    /** Replaces a success that nobody has seen yet. */
    revise: action<TurnMachineOutput>(),
  },
  guards: {
    mayStartAfresh,
    route: ({ context }, route: Route) => context.route === route,
    asleep: ({ context }) => context.asleep,
    needsSurvey: ({ context }) => context.needsSurvey === true,
    surveyed: ({ event }, survey: Survey) => outputIn<Survey>(event) === survey,
    limited: ({ event }) => outputIn<unknown>(event) === 'limited',
    waitsForLimit: ({ context }) => context.waitsForLimit === true,
    mayBeSentAgain: ({ event }) => outputIn<Dispatch>(event).mayBeStored && !outputIn<Dispatch>(event).isWritten,
    keepsQueue: ({ event }) => event.type === 'close' && event.keepsQueue,
    mustStore: ({ context }) => context.mustStore,
    mustRetract: ({ context, event }) => context.mustStore && event.type === 'store.failed' && event.retractable,
    mustStoreDirect: ({ context }) => context.mustStore && context.route === 'direct',
    unwritable: ({ event }) => event.type === 'lost' && event.unwritable === true,
    fatal: ({ event }) => event.type === 'store.failed' && event.fatal,
    definite: ({ event }) => event.type === 'agent.refused' && !event.uncertain,
    cancelHeld: ({ context }) => context.stop !== null,
    notStopped: ({ context }) => context.stop === null,
    notSteering: ({ context }) => !context.steering,
    uncertain: ({ event }) => outputIn<CommandResult>(event) === 'uncertain',
    quiet: ({ context }) => isQuiet(context),
    readyToList: ({ context }) => context.unlisted === true && isQuiet(context),
    checkpointed: ({ context }) => context.checkpointed === true,
    readyToRecord: ({ context }) => context.unrecorded === true && isQuiet(context),
    readyForReview: ({ context }) => context.unreviewed && isQuiet(context),
    reviewed: ({ event }, review: Review) => outputIn<Review>(event) === review,
    mayRepair: ({ context, event }) => outputIn<Review>(event) === 'misfit' && (context.repairs ?? 0) > 0,
    budgeted: ({ context }) => context.budgeted === true,
    allowed: ({ event }, allowance: Allowance) => outputIn<BudgetReading>(event).allowance === allowance,
    stoppedForBudget: ({ context }) => context.stop === 'budget',
    pausedForBudget: ({ context }) => context.stop === 'budget' && context.cause === 'stopped' && isQuiet(context),
    silent: ({ context }) => context.timeouts.silence !== undefined && context.activity === 'quiet',
    personAsked: ({ context }) => context.requests.some((request) => request.needsPerson),
    nobodyAsked: ({ context }) => !context.requests.some((request) => request.needsPerson),
    mayPark: ({ context, event }) => outputIn<boolean>(event) && context.requests.every(({ parkable }) => parkable),
    undelivered: requestEnded('undelivered'),
    answeredCancel: requestEnded('cancelled'),
    unanswered: requestEnded('timeout'),
    notAcknowledged: ({ event }) => outputIn<CommandResult>(event) !== 'acknowledged',
    mustConfirm: ({ context }) => context.mustConfirm && isSettledAs(context, 'completed'),
    settledAs: ({ context }, status: TurnMachineOutput['status']) => isSettledAs(context, status),
  },
  delays: {
    record: ({ context }) => recordDelay(context.timeouts),
    startup: ({ context }) => context.timeouts.startup,
    checkpoint: ({ context }) => checkpointDelay(context.timeouts),
    release: ({ context }) => releaseDelay(context.timeouts),
    idle: ({ context }) => context.idleMs,
    recheck: RECHECK_MS,
    turnStart: ({ context }) => context.timeouts.turnStart,
    turn: ({ context }) => context.timeouts.turn,
    silence: ({ context }) => context.timeouts.silence ?? MAX_TIMEOUT,
    cancel: ({ context }) => context.timeouts.cancel,
    command: ({ context }) => context.timeouts.command,
  },
});
