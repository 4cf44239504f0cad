import { tool } from 'agent-reins';
import { fromCommit, fromExec, fromRewind, fromTurn, fromWorktree } from 'agent-reins/actors';
import { askOnTerminal } from 'agent-reins/terminal';
import { assign, setup } from 'xstate';
import { z } from 'zod';

/**
 * @typedef {import('agent-reins').Runtime} Runtime
 * @typedef {import('./tasks.mjs').Task} Task
 * @typedef {Task & { attempt: number, path: string, reason: string }} Context
 * @typedef {{ status: 'accepted' | 'rejected' | 'failed', details: string }} Result
 */

const ATTEMPTS = 2;

const Review = z.object({ accepted: z.boolean(), reason: z.string() });

/**
 * The reviewer's tool.
 * @param {() => Runtime} runtime
 */
export const diffTool = (runtime) =>
  tool({
    description: 'Shows the change that is under review',
    input: z.object({}),
    readOnly: true,
    run: async (_, { sessionId }) => (await runtime().worktree(sessionId)).diff(),
  });

/**
 * The course of one task. Its id is also that of its worktree, and of the session that does the work.
 * @param {Runtime} runtime
 * @param {{ setup: string, test: string }} commands
 */
export function taskMachine(runtime, commands) {
  const task = setup({
    types: /** @type {{ input: Task, context: Context, output: Result }} */ ({}),
    actors: {
      prepare: fromWorktree(runtime, { setup: [commands.setup] }),
      work: fromTurn(runtime, { auth: 'inherit', permissions: 'allow-edits', checkpoints: true }),
      test: fromExec(runtime, { command: commands.test }),
      review: fromTurn(runtime, { auth: 'inherit', tools: ['diff'], output: Review }),
      rewind: fromRewind(runtime),
      commit: fromCommit(runtime),
    },
    actions: { note: assign((_, /** @type {string} */ reason) => ({ reason })) },
  });

  const onError = /** @type {const} */ ({
    target: 'failed',
    actions: {
      type: 'note',
      params: (/** @type {{ event: { error: unknown } }} */ { event }) => messageOf(event.error),
    },
  });

  return task.createMachine({
    id: 'task',
    context: ({ input }) => ({ ...input, attempt: 1, path: '', reason: '' }),
    initial: 'preparing',
    states: {
      preparing: {
        invoke: {
          src: 'prepare',
          input: ({ context }) => ({ id: context.id }),
          onDone: { target: 'working', actions: assign({ path: ({ event }) => event.output.cwd }) },
          onError,
        },
      },
      working: {
        invoke: {
          src: 'work',
          input: ({ context: { id, agent, text, attempt, reason } }) => ({
            agent,
            sessionId: id,
            id: `attempt-${attempt}`,
            workspace: { type: 'worktree', id },
            prompt: reason ? `${text}\n\nAn earlier attempt was rejected, and has been undone. ${reason}` : text,
            onRequest: askOnTerminal(`${agent}: ${text}`),
          }),
          onDone: 'testing',
          onError,
        },
      },
      testing: {
        invoke: {
          src: 'test',
          input: ({ context }) => ({ worktree: context.id }),
          onDone: [
            { guard: ({ event }) => event.output.exitCode === 0, target: 'reviewing' },
            {
              target: 'rewinding',
              actions: {
                type: 'note',
                params: ({ event }) => `The tests failed:\n${event.output.output.slice(-2_000).trim()}`,
              },
            },
          ],
          onError,
        },
      },
      reviewing: {
        invoke: {
          src: 'review',
          input: ({ context: { id, reviewer, text } }) => ({
            agent: reviewer,
            workspace: { type: 'worktree', id },
            prompt: `Call the diff tool, and review how this task was done: ${text}`,
            whenAsked: 'deny',
          }),
          onDone: [
            {
              guard: ({ event }) => event.output.output.accepted,
              target: 'committing',
              actions: { type: 'note', params: ({ event }) => event.output.output.reason },
            },
            { target: 'rewinding', actions: { type: 'note', params: ({ event }) => event.output.output.reason } },
          ],
          onError,
        },
      },
      rewinding: {
        invoke: {
          src: 'rewind',
          // Only the bot works here. The tests may have changed the turn's files, or a kill may have cut the turn off.
          input: ({ context }) => ({ sessionId: context.id, turnId: `attempt-${context.attempt}`, force: true }),
          onDone: [
            { guard: ({ context }) => context.attempt === ATTEMPTS, target: 'rejected' },
            { target: 'working', actions: assign({ attempt: ({ context }) => context.attempt + 1 }) },
          ],
          onError,
        },
      },
      committing: {
        invoke: {
          src: 'commit',
          input: ({ context }) => ({ worktree: context.id, message: context.text }),
          onDone: {
            target: 'accepted',
            actions: {
              type: 'note',
              params: ({ context, event }) => `${context.reason}\nCommit ${event.output.commit}`,
            },
          },
          onError,
        },
      },
      accepted: { type: 'final', output: 'accepted' },
      rejected: { type: 'final', output: 'rejected' },
      failed: { type: 'final', output: 'failed' },
    },
    output: ({ context, event }) => ({
      status: /** @type {Result['status']} */ (event.output),
      details: `${context.reason}\n${context.path}`.trim(),
    }),
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
