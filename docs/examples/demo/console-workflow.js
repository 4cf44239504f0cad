import { fromAsk, fromTurn } from 'agent-reins/actors';
import { setup } from 'xstate';
import { PROMPTS } from './console-script.js';

/** A release: the agent drafts the notes, a person decides, and then two reviews run side by side. */
export function releaseMachine(runtime, options) {
  const review = (id, prompt) => ({
    initial: 'reviewing',
    states: {
      reviewing: { invoke: { id, src: 'agent', input: { prompt }, onDone: 'passed' } },
      passed: { type: 'final' },
    },
  });
  return setup({
    actors: { agent: fromTurn(runtime, { agent: 'demo', ...options }), ask: fromAsk(runtime) },
    guards: { approved: ({ event }) => event.output.type === 'approve' },
  }).createMachine({
    id: 'release',
    initial: 'drafting',
    states: {
      drafting: { invoke: { id: 'draft', src: 'agent', input: { prompt: PROMPTS.notes }, onDone: 'confirming' } },
      confirming: {
        invoke: {
          id: 'confirm',
          src: 'ask',
          input: ({ event }) => ({ title: 'Release 1.0 with these notes?', body: event.output.text }),
          onDone: [{ guard: 'approved', target: 'checking' }, 'dropped'],
        },
      },
      checking: {
        type: 'parallel',
        states: { code: review('code', PROMPTS.code), docs: review('docs', PROMPTS.docs) },
        onDone: 'released',
      },
      released: { type: 'final' },
      dropped: { type: 'final' },
    },
  });
}
