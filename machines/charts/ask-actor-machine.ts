import { assign, setup } from 'xstate';
import type { Request, Response } from '../contract/requests.js';
import { outputIn, step } from './effects.js';

/** The context of `askActorMachine`. */
export interface AskContext {
  /** The request, while it waits. It is a list, as in the other actors. */
  requests: Request[];
  response?: Response;
}

/** A question to a person as a step of a user's machine. A withdrawal is not handled here, so it is the actor's error. */
export const askActorMachine = setup({
  types: {} as { context: AskContext; events: { type: 'posted'; request: Request }; output: Response },
  actors: { ask: step<undefined, Response>() },
  actions: {
    noteRequest: assign(({ event }) => ({ requests: [event.request] })),
    noteResponse: assign(({ event }) => ({ requests: [], response: outputIn<Response>(event) })),
  },
}).createMachine({
  id: 'fromAsk',
  context: { requests: [] },
  initial: 'active',
  output: ({ context }) => context.response as Response,
  states: {
    active: {
      description: 'After a restart it finds its request by id.',
      invoke: { id: 'ask', src: 'ask', onDone: { target: 'answered', actions: 'noteResponse' } },
      initial: 'posting',
      states: {
        posting: {
          description: 'The request is being stored.',
          on: { posted: { target: 'waiting', actions: 'noteRequest' } },
        },
        waiting: { description: 'The request is in the inbox.' },
      },
    },
    answered: { description: 'The output is the response.', type: 'final' },
  },
});
