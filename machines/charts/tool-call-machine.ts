import { assign, setup } from 'xstate';
import { action, inputIn, outputIn, step } from './effects.js';

/** What `toolCallMachine` starts with. */
export interface ToolCallInput {
  timeoutMs: number;
}

/** One call of a host tool by the model. `abort` says that its turn is being stopped, or that the agent has given it up. */
export const toolCallMachine = setup({
  types: {} as { input: ToolCallInput; context: ToolCallInput; events: { type: 'abort' } },
  actors: { check: step<undefined, { needsApproval: boolean }>(), approve: step(), run: step() },
  actions: { takeInput: assign(({ event }) => inputIn<ToolCallInput>(event)), stopTool: action() },
  guards: { needsApproval: ({ event }) => outputIn<{ needsApproval: boolean }>(event).needsApproval },
  delays: { tool: ({ context }) => context.timeoutMs },
}).createMachine({
  id: 'toolCall',
  context: { timeoutMs: 0 },
  entry: 'takeInput',
  initial: 'checking',
  on: { abort: '.stopped' },
  states: {
    checking: {
      description: "The input is checked against the tool's schema.",
      invoke: {
        id: 'check',
        src: 'check',
        onDone: [{ guard: 'needsApproval', target: 'approving' }, { target: 'running' }],
        onError: 'failed',
      },
    },
    approving: {
      description: 'The call is a request of its turn, which the mode, a rule or a person decides.',
      invoke: { id: 'approve', src: 'approve', onDone: 'running', onError: 'failed' },
    },
    running: {
      description: "The host's function runs.",
      invoke: { id: 'run', src: 'run', onDone: 'returned', onError: 'failed' },
      after: { tool: { target: 'stopped', actions: 'stopTool' } },
    },
    returned: { description: 'The model gets the result.', type: 'final' },
    failed: { description: 'The model is told why the call was refused, or what the tool threw.', type: 'final' },
    stopped: { description: 'The tool has been told to stop, and is not waited for.', type: 'final' },
  },
});
