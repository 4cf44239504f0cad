import { assign, setup } from 'xstate';
import type { Timeouts } from '../contract/timeouts.js';
import type { AgentCommand, AgentReply } from './agent-messages.js';
import { action, inputIn, outputIn } from './effects.js';

/** What a command carries: the answer to a request, a steer, or the cancel of the turn. */
export type CommandSubject = Extract<AgentCommand, { type: 'answer' | 'steer' | 'cancel' }>;

/** How a command ended. */
export type CommandResult = 'acknowledged' | 'rejected' | 'uncertain';

/** What `commandMachine` starts with. */
export interface CommandInput {
  subject: CommandSubject;
  timeouts: Timeouts;
}

/** One message to a running agent. It is sent once: no state leads back to `sending`. */
export const commandMachine = setup({
  types: {} as { input: CommandInput; context: CommandInput; events: AgentReply; output: CommandResult },
  actions: { tellAgent: action<AgentCommand>() },
  guards: { definite: ({ event }) => event.type === 'agent.refused' && !event.uncertain },
  delays: { command: ({ context }) => context.timeouts.command },
}).createMachine({
  id: 'command',
  context: {} as CommandInput,
  entry: assign(({ event }) => inputIn<CommandInput>(event)),
  initial: 'sending',
  states: {
    sending: {
      description: 'The message is on its way to the agent.',
      entry: { type: 'tellAgent', params: ({ context }) => context.subject },
      on: {
        'agent.accepted': 'acknowledged',
        'agent.refused': [{ guard: 'definite', target: 'rejected' }, { target: 'uncertain' }],
      },
      after: { command: 'uncertain' },
    },
    acknowledged: { description: 'The agent took it.', type: 'final', output: 'acknowledged' },
    rejected: { description: 'The agent certainly did not act on it.', type: 'final', output: 'rejected' },
    uncertain: { description: 'The agent may have acted on it.', type: 'final', output: 'uncertain' },
  },
  output: ({ event }) => outputIn<CommandResult>(event),
});
