import { fromTurn } from 'agent-reins/actors';
import { assign, setup } from 'xstate';
import { z } from 'zod';

const Review = z.object({
  accepted: z.boolean(),
  changes: z.array(z.string()).describe('What the writer must still do'),
});

/**
 * A machine in which `writer` does a task, and `reviewer` judges it, until it is accepted. Each is the options of a turn.
 * Run it with `createActor`, or with `startWorkflow` to have it survive a kill.
 */
export function reviewLoop(runtime, { writer, reviewer, rounds = 5 }) {
  return setup({
    actors: {
      write: fromTurn(runtime, { ...writer, permissions: 'allow-edits', onRequest: () => ({ type: 'deny' }) }),
      // A turn is read-only, and with no `sessionId` each one is a reviewer with fresh eyes.
      review: fromTurn(runtime, { ...reviewer, output: Review }),
    },
  }).createMachine({
    id: 'review-loop',
    context: ({ input }) => ({ task: input.task, prompt: input.task, round: 1, accepted: false }),
    initial: 'writing',
    states: {
      writing: {
        invoke: {
          id: 'write',
          src: 'write',
          input: ({ context: { prompt, sessionId } }) => ({ prompt, sessionId }),
          // The next round goes on in this conversation.
          onDone: { target: 'reviewing', actions: assign({ sessionId: ({ event }) => event.output.sessionId }) },
        },
      },
      reviewing: {
        invoke: {
          id: 'review',
          src: 'review',
          input: ({ context }) => ({ prompt: `Review how this was done: ${context.task}` }),
          onDone: [
            { guard: ({ event }) => event.output.output.accepted, target: 'over', actions: assign({ accepted: true }) },
            { guard: ({ context }) => context.round >= rounds, target: 'over' },
            {
              target: 'writing',
              actions: assign({
                round: ({ context }) => context.round + 1,
                prompt: ({ event }) => `A reviewer asks for these changes:\n${event.output.output.changes.join('\n')}`,
              }),
            },
          ],
        },
      },
      over: { type: 'final' },
    },
    output: ({ context: { accepted, round } }) => ({ accepted, rounds: round }),
  });
}
