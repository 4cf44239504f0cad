import { assign, type EventObject, setup } from 'xstate';
import type { ErrorCode } from '../contract/errors.js';
import type { Request, Response } from '../contract/requests.js';
import { NO_USAGE, type Usage } from '../contract/usage.js';
import { action, failureIn, inputIn, outputIn, service, step } from './effects.js';

// What the actors that stand for a turn and for a session in a user's machine have in common. Unlike the runtime's own
// charts, they show requests and usage in their context, which is what a parent reads them for.

/** A prompt that a session's actor has been sent, with the options of its turn. */
export interface QueuedPrompt {
  turnId: string;
  prompt: unknown;
  options: object;
}

/** A steer that has been given to a turn. That turn takes one steer of each `id`. */
export interface GivenSteer {
  id: string;
  turnId: string;
  text: string;
}

/** What an actor must remember through a restart. The rest of its context follows from the session's events. */
export interface ActorMemory {
  /** The requests that wait for a response, oldest first. */
  requests: Request[];
  /** The `seq` of the last event about a request that the parent has been told of. */
  seq: number;
  /** Responses whose requests are not known to be settled. They are safe to give again. */
  responses: { requestId: string; response: Response }[];
  /** Steers that wait for the turn to run. */
  steers: string[];
  /** Steers that are not known to be taken or refused. They are safe to give again, but only to the same turn. */
  given: GivenSteer[];
  /** How many steers have been given. */
  steered: number;
  /** Whether the current turn is to be cancelled. */
  cancelled: boolean;
  /** A session's prompts that have no result yet, the running one first. */
  queue: QueuedPrompt[];
  /** How many prompts a session has been sent. */
  sent: number;
  /** When a session closes: once its queue is empty, or at once. */
  closes: 'drained' | 'now' | null;
}

/** What the actors' charts start with. `memory` is absent unless the actor is restored. */
export interface ActorInput {
  sessionId: string;
  /** A turn's id, or what the ids of a session's turns begin with. */
  turnId: string;
  memory?: Partial<ActorMemory>;
}

/** The context of the actors' charts. */
export type ActorContext = ActorMemory &
  Omit<ActorInput, 'memory'> & { usage: Usage; runningId?: string; result?: unknown };

/** What a user's machine can tell a turn. */
export type TurnCommand =
  { type: 'steer'; text: string } | { type: 'respond'; requestId: string; response: Response } | { type: 'cancel' };

/** What an actor learns of its session. */
export type ActorReport =
  | { type: 'turn.attached' }
  | { type: 'turn.started'; turnId: string }
  | { type: 'steer.settled'; id: string }
  | { type: 'turn.ended' }
  | { type: 'usage'; usage: Usage }
  | { type: 'request.opened'; seq: number; request: Request }
  | { type: 'request.settled'; seq: number; requestId: string }
  | { type: 'response.refused'; requestId: string }
  | { type: 'session.ended' };

/** What the actors' charts react to. */
export type ActorEvent =
  TurnCommand | ActorReport | { type: 'send'; prompt: unknown } | { type: 'close'; force?: boolean };

const NOTHING: ActorMemory = {
  ...{ requests: [], seq: 0, responses: [], steers: [], given: [], steered: 0, cancelled: false },
  ...{ queue: [], sent: 0, closes: null },
};

/** Another holder has the session for now, as when another process has answered a parked request. */
const BUSY: (ErrorCode | undefined)[] = ['session_owned', 'turn_in_progress'];
const RETRY_MS = 500;

const eventAs = <Type extends ActorEvent['type']>(event: EventObject) => event as Extract<ActorEvent, { type: Type }>;

function numbered({ steers, steered, runningId: turnId = '' }: ActorContext): GivenSteer[] {
  return steers.map((text, index) => ({ id: `reins:steer:${steered + index + 1}`, turnId, text }));
}

/** The actions, guards and steps of both charts. */
export const actorSetup = setup({
  types: {} as { input: ActorInput; context: ActorContext; events: ActorEvent; output: unknown },
  actors: {
    /** Lasts as long as the actor, and ends its work when it is stopped. */
    lifetime: service(),
    run: step<undefined, unknown>(),
    open: step(),
    close: step(),
  },
  actions: {
    begin: assign(({ event }) => {
      const { memory, ...ids } = inputIn<ActorInput>(event);
      return { ...memory, ...ids };
    }),
    noteUsage: assign(({ event }) => ({ usage: eventAs<'usage'>(event).usage })),
    addRequest: assign(({ context, event }) => {
      const { seq, request } = eventAs<'request.opened'>(event);
      return { seq, requests: [...context.requests, request] };
    }),
    dropRequest: assign(({ context, event }) => {
      const { seq, requestId } = eventAs<'request.settled'>(event);
      return { seq, requests: context.requests.filter(({ id }) => id !== requestId) };
    }),
    keepResponse: assign(({ context, event }) => {
      const { requestId, response } = eventAs<'respond'>(event);
      return { responses: [...context.responses, { requestId, response }] };
    }),
    dropResponse: assign(({ context, event }) => ({
      responses: context.responses.filter(
        ({ requestId }) => requestId !== eventAs<'response.refused'>(event).requestId,
      ),
    })),
    keepSteer: assign(({ context, event }) => ({ steers: [...context.steers, eventAs<'steer'>(event).text] })),
    noteResult: assign(({ event }) => ({ result: outputIn(event) })),
    noteRunning: assign(({ event }) => ({ runningId: eventAs<'turn.started'>(event).turnId })),
    noteGiven: assign(({ context }) => ({
      steers: [],
      given: [...context.given, ...numbered(context)],
      steered: context.steered + context.steers.length,
    })),
    dropGiven: assign(({ context, event }) => ({
      given: context.given.filter(({ id }) => id !== eventAs<'steer.settled'>(event).id),
    })),
    noteCancel: assign({ cancelled: true }),
    enqueue: assign(({ context: { queue, sent, turnId }, event }) => {
      const {
        type: _,
        prompt,
        id = `${turnId}:${sent + 1}`,
        ...options
      } = event as ActorEvent & Record<string, string>;
      return { sent: sent + 1, queue: [...queue, { turnId: id, prompt, options }] };
    }),
    dequeue: assign(({ context }) => ({ queue: context.queue.slice(1), cancelled: false, steers: [] })),
    closeWhen: assign((_, closes: 'drained' | 'now') => ({ closes })),
    respond: action<ActorMemory['responses']>(),
    steer: action<GivenSteer[]>(),
    cancelTurn: action(),
    handRequest: action(),
    handSettled: action(),
    handResult: action(),
    handRefusal: action(),
    refuseSteers: action<string[]>(),
  },
  guards: {
    isBusy: ({ event }) => BUSY.includes(failureIn(event).code),
    isNews: ({ context, event }) => eventAs<'request.opened'>(event).seq > context.seq,
    isShown: ({ context, event }) =>
      context.requests.some(({ id }) => id === eventAs<'request.settled'>(event).requestId),
    hasSteers: ({ context }) => context.steers.length > 0,
    isCancelled: ({ context }) => context.cancelled,
    hasPrompt: ({ context }) => context.queue.length > 0,
    takesPrompts: ({ context }) => context.closes === null,
    isForced: ({ event }) => eventAs<'close'>(event).force === true,
    mustClose: ({ context: { closes, queue } }) => closes === 'now' || (closes === 'drained' && queue.length === 0),
  },
  delays: { retry: RETRY_MS },
});

/** The context that an actor has until its first action has read the input. */
export const INITIAL_CONTEXT: ActorContext = { ...NOTHING, sessionId: '', turnId: '', usage: NO_USAGE };

type Scope = { context: ActorContext };

/** How an actor takes its parent's commands, and keeps its requests and usage up to date, in any state. */
export const anywhere = {
  steer: { actions: 'keepSteer' },
  'steer.settled': { actions: 'dropGiven' },
  respond: { actions: 'keepResponse' },
  usage: { actions: 'noteUsage' },
  'request.opened': { guard: 'isNews', actions: ['addRequest', 'handRequest'] },
  'request.settled': { guard: 'isShown', actions: ['dropRequest', 'dropResponse', 'handSettled'] },
  'response.refused': { actions: 'dropResponse' },
} as const;

/** Gives the responses that have waited for the session to be open. */
export const respondAll = { type: 'respond', params: ({ context }: Scope) => context.responses } as const;

/** Gives a response now. It is kept until its request is settled, in case the host dies first. */
export const respondNow = {
  actions: ['keepResponse', { type: 'respond', params: ({ context }: Scope) => context.responses.slice(-1) }],
} as const;

/** Refuses the steers that still wait when their turn ends. */
export const refuseSteers = { type: 'refuseSteers', params: ({ context }: Scope) => context.steers } as const;

/** Leaves a state of a turn that has been told to cancel. */
export const ifCancelled = { guard: 'isCancelled', target: 'cancelling' } as const;

/** The states of one turn, inside the state that invokes `run`. */
export const turnStates = {
  queued: {
    description: 'The turn waits for its agent, or to be continued after an interruption. Steers wait with it.',
    always: ifCancelled,
    on: { 'turn.started': { target: 'running', actions: 'noteRunning' } },
  },
  running: {
    description: 'The agent works, or waits for a response.',
    always: [
      ifCancelled,
      {
        guard: 'hasSteers',
        actions: [{ type: 'steer', params: ({ context }: Scope) => numbered(context) }, 'noteGiven'],
      },
    ],
    on: { 'turn.ended': 'queued' },
  },
  cancelling: { description: 'The agent has been asked to stop.', entry: 'cancelTurn' },
} as const;
