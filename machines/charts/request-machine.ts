import { assign, sendParent, setup } from 'xstate';
import type { ExpiryReason } from '../contract/requests.js';
import { MAX_TIMEOUT, type Timeouts } from '../contract/timeouts.js';
import type { AgentCommand } from './agent-messages.js';
import { type CommandResult, commandMachine } from './command-machine.js';
import { action, outputIn } from './effects.js';

/** How a request ended. `cancelled` is a response that also cancels the turn. */
export type RequestEnd = 'answered' | 'cancelled' | 'parked' | ExpiryReason;

/** What `requestMachine` starts with. */
export interface RequestInput {
  id: string;
  /** False when the permission mode has already decided, so that nobody is asked. */
  needsPerson: boolean;
  /** Whether it could be answered after its agent has ended. That takes a store, and a conversation that can be resumed. */
  parkable: boolean;
  timeouts: Timeouts;
}

/** What `requestMachine` ends with. */
export interface RequestOutput {
  id: string;
  end: RequestEnd;
}

/** What `requestMachine` reacts to. */
export type RequestEvent =
  { type: 'respond' } | { type: 'cancel' } | { type: 'agent.withdrew' } | { type: 'expire' } | { type: 'park' };

type Context = RequestInput & { end: RequestEnd };

const idOf = ({ context }: { context: Context }): string => context.id;
const outputOf = ({ context }: { context: Context }): RequestOutput => ({ id: context.id, end: context.end });
const endAs = (end: RequestEnd) => ({ type: 'endAs', params: end }) as const;
/** The turn is stopping, and its deadline covers the delivery. */
const dismiss = {
  type: 'tellAgent',
  params: (args: { context: Context }): AgentCommand => ({ type: 'dismiss', requestId: idOf(args) }),
} as const;
const settle = { type: 'settle', params: outputOf } as const;

/** One approval or question. It is settled once, and the agent gets at most one reply that it may have acted on. */
export const requestMachine = setup({
  types: {} as { input: RequestInput; context: Context; events: RequestEvent; output: RequestOutput },
  actors: { command: commandMachine },
  actions: {
    endAs: assign((_, end: RequestEnd) => ({ end })),
    tellTurn: sendParent(({ context }, isPending: boolean) => ({
      type: 'request.moved',
      id: context.id,
      parkable: context.parkable && isPending,
    })),
    announce: action<string>(),
    tellAgent: action<AgentCommand>(),
    reportRejection: action<string>(),
    settle: action<RequestOutput>(),
  },
  guards: {
    needsPerson: ({ context }) => context.needsPerson,
    parkable: ({ context }) => context.parkable,
    hasDeadline: ({ context }) => context.timeouts.request !== undefined,
    acknowledged: ({ event }) => outputIn<CommandResult>(event) === 'acknowledged',
    mayAnswerAgain: ({ context, event }) => outputIn<CommandResult>(event) === 'rejected' && context.needsPerson,
  },
  delays: { request: ({ context }) => context.timeouts.request ?? MAX_TIMEOUT },
}).createMachine({
  id: 'request',
  context: ({ input }) => ({ ...input, end: 'answered' }),
  initial: 'raised',
  states: {
    raised: {
      description: 'The agent has asked. The permission mode may have decided already.',
      always: [
        { guard: 'needsPerson', target: 'pending', actions: { type: 'announce', params: idOf } },
        { target: 'answering' },
      ],
    },
    pending: {
      description: 'Waiting for a person.',
      tags: 'waitsOnPerson',
      on: {
        respond: { target: 'answering', actions: { type: 'tellTurn', params: false } },
        cancel: { target: 'resolved', actions: [endAs('cancelled'), dismiss] },
        'agent.withdrew': { target: 'expired', actions: endAs('withdrawn') },
        expire: { target: 'expired', actions: [endAs('turn_ended'), dismiss] },
        park: [
          { guard: 'parkable', target: 'parked', actions: endAs('parked') },
          { target: 'expired', actions: endAs('turn_ended') },
        ],
      },
      after: { request: { guard: 'hasDeadline', target: 'expired', actions: [endAs('timeout'), dismiss] } },
    },
    answering: {
      description: 'The response is on its way to the agent.',
      invoke: {
        id: 'answer',
        src: 'command',
        input: ({ context }) => ({ subject: { type: 'answer', requestId: context.id }, timeouts: context.timeouts }),
        onDone: [
          { guard: 'acknowledged', target: 'resolved' },
          {
            guard: 'mayAnswerAgain',
            target: 'pending',
            actions: [
              { type: 'reportRejection', params: idOf },
              { type: 'tellTurn', params: true },
            ],
          },
          { target: 'expired', actions: endAs('undelivered') },
        ],
      },
      on: {
        'agent.withdrew': { target: 'expired', actions: endAs('withdrawn') },
        expire: { target: 'expired', actions: endAs('turn_ended') },
        park: { target: 'expired', actions: endAs('turn_ended') },
      },
    },
    resolved: { description: 'A response settled it.', type: 'final', entry: settle },
    parked: {
      description: 'Its agent is being ended. A later response starts a new turn.',
      type: 'final',
      entry: settle,
    },
    expired: {
      description: 'It ended without a response that is known to have arrived.',
      type: 'final',
      entry: settle,
    },
  },
  output: outputOf,
});
