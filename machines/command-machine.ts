import { assign, setup } from 'xstate';
import { failureIn, outputIn, step } from './effects.js';
import type { Timeouts } from './timeouts.js';

/** What a command carries: the answer to a request, a steer, or the cancel of the turn. */
export type CommandSubject = { type: 'answer'; requestId: string } | { type: 'steer' } | { type: 'cancel' };

/** How a command ended. */
export type CommandResult = 'acknowledged' | 'rejected' | 'uncertain';

/** What `commandMachine` starts with. */
export interface CommandInput {
  subject: CommandSubject;
  timeouts: Timeouts;
}

/** One message to a running agent. It is sent once: no state leads back to `sending`. */
export const commandMachine = setup({
  types: {} as { input: CommandInput; context: CommandInput; output: CommandResult },
  actors: { deliver: step<CommandSubject>() },
  guards: { definite: ({ event }) => failureIn(event).uncertain === false },
  delays: { command: ({ context }) => context.timeouts.command },
}).createMachine({
  id: 'command',
  // For a `context` function XState calls `assign` at each start. See `enqueued` in turn-setup.ts for why it must not.
  context: {} as CommandInput,
  entry: assign(({ event }) => event.input),
  initial: 'sending',
  states: {
    sending: {
      description: 'The message is on its way to the agent.',
      invoke: {
        id: 'deliver',
        src: 'deliver',
        input: ({ context }) => context.subject,
        onDone: 'acknowledged',
        onError: [{ guard: 'definite', target: 'rejected' }, { target: 'uncertain' }],
      },
      after: { command: 'uncertain' },
    },
    acknowledged: { description: 'The agent took it.', type: 'final', output: 'acknowledged' },
    rejected: { description: 'The agent certainly did not act on it.', type: 'final', output: 'rejected' },
    uncertain: { description: 'The agent may have acted on it.', type: 'final', output: 'uncertain' },
  },
  output: ({ event }) => outputIn<CommandResult>(event),
});
