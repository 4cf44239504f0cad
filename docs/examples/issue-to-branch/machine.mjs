import { fromAsk, fromCommit, fromExec, fromTurn, fromWorktree } from 'agent-reins/actors';
import { assign, setup } from 'xstate';
import { z } from 'zod';

/**
 * @typedef {{ id: string, title: string, body: string, cwd: string }} Issue
 * @typedef {Issue & { branch: string, base: string, plan: string, note: string, attempt: number }} Context
 * @typedef {{ status: string, branch: string, note: string }} Result
 */

const ATTEMPTS = 3;

const Plan = z.object({ steps: z.array(z.string()).min(1) });
const Review = z.object({ accepted: z.boolean(), comment: z.string() });

/**
 * Takes an issue, and ends with a branch. The runtime needs two agents, named `coder` and `reviewer`.
 * @param {import('agent-reins').Runtime} runtime
 * @param {{ install: string, test: string, usd: number }} project
 */
export function issueMachine(runtime, { install, test, usd }) {
  // Nobody has to be there: what no rule allows is refused, and a usage limit is waited out.
  const unattended = /** @type {const} */ ({
    rules: { allow: [test], deny: [{ read: '**/.env*' }] },
    whenAsked: 'deny',
    onUsageLimit: 'wait',
  });

  /** All the turns on one issue share its worktree and its budget. */
  const workOn = (/** @type {Context} */ { id }) =>
    /** @type {const} */ ({ workspace: { type: 'worktree', id }, budget: { id, usd, onExceeded: 'ask' } });

  const onError = /** @type {const} */ ({
    target: 'failed',
    actions: { type: 'note', params: (/** @type {{ event: { error: unknown } }} */ { event }) => String(event.error) },
  });

  return setup({
    types: /** @type {{ input: Issue, context: Context, output: Result }} */ ({}),
    actors: {
      prepare: fromWorktree(runtime, { setup: [install] }),
      plan: fromTurn(runtime, { ...unattended, agent: 'coder', output: Plan }),
      confirm: fromAsk(runtime),
      implement: fromTurn(runtime, { ...unattended, agent: 'coder', permissions: 'allow-edits', checkpoints: true }),
      test: fromExec(runtime, { command: test }),
      commit: fromCommit(runtime),
      review: fromTurn(runtime, { ...unattended, agent: 'reviewer', output: Review }),
    },
    actions: { note: assign((_, /** @type {string} */ note) => ({ note })) },
  }).createMachine({
    id: 'issue',
    context: ({ input }) => ({ ...input, branch: '', base: '', plan: '', note: '', attempt: 1 }),
    initial: 'preparing',
    states: {
      preparing: {
        invoke: {
          id: 'prepare',
          src: 'prepare',
          input: ({ context: { id, cwd } }) => ({ id, cwd }),
          onDone: {
            target: 'planning',
            actions: assign(({ event }) => ({ branch: event.output.branch, base: event.output.base })),
          },
          onError,
        },
      },
      planning: {
        invoke: {
          id: 'plan',
          src: 'plan',
          input: ({ context }) => ({
            ...workOn(context),
            prompt: `Plan the work on this issue.\n\n${context.title}\n${context.body}\n\n${context.note}`,
          }),
          onDone: {
            target: 'confirming',
            actions: assign({ plan: ({ event }) => `- ${event.output.output.steps.join('\n- ')}`, note: '' }),
          },
          onError,
        },
      },
      confirming: {
        invoke: {
          id: 'confirm',
          src: 'confirm',
          input: ({ context }) => ({ title: `Go ahead with "${context.title}"?`, body: context.plan }),
          onDone: [
            { guard: ({ event }) => event.output.type === 'approve', target: 'implementing' },
            {
              // A denial with a reason asks for another plan.
              guard: ({ event }) => event.output.type === 'deny' && Boolean(event.output.reason),
              target: 'planning',
              actions: {
                type: 'note',
                params: ({ context, event }) =>
                  `This plan was turned down:\n${context.plan}\n${'reason' in event.output ? event.output.reason : ''}`,
              },
            },
            { target: 'declined' },
          ],
          onError,
        },
      },
      implementing: {
        invoke: {
          id: 'implement',
          src: 'implement',
          input: ({ context }) => ({
            ...workOn(context),
            // Each attempt goes on in the same conversation.
            sessionId: `${context.id}-coder`,
            prompt: context.note || `Resolve this issue.\n\n${context.title}\n${context.body}\n\n${context.plan}`,
          }),
          onDone: 'testing',
          onError,
        },
      },
      testing: {
        invoke: {
          id: 'test',
          src: 'test',
          input: ({ context }) => ({ worktree: context.id }),
          onDone: [
            { guard: ({ event }) => event.output.exitCode === 0, target: 'committing' },
            {
              target: 'retrying',
              actions: { type: 'note', params: ({ event }) => `The tests fail:\n${event.output.output.slice(-4_000)}` },
            },
          ],
          onError,
        },
      },
      committing: {
        invoke: {
          id: 'commit',
          src: 'commit',
          input: ({ context }) => ({ worktree: context.id, message: context.title }),
          onDone: 'reviewing',
          onError,
        },
      },
      reviewing: {
        invoke: {
          id: 'review',
          src: 'review',
          input: ({ context }) => ({
            ...workOn(context),
            rules: { allow: [`git diff ${context.base}`] },
            prompt: `Run \`git diff ${context.base}\`, and review it as a fix for this issue.\n\n${context.title}\n${context.body}`,
          }),
          onDone: [
            {
              guard: ({ event }) => event.output.output.accepted,
              target: 'accepted',
              actions: { type: 'note', params: ({ event }) => event.output.output.comment },
            },
            {
              target: 'retrying',
              actions: { type: 'note', params: ({ event }) => `A reviewer objects: ${event.output.output.comment}` },
            },
          ],
          onError,
        },
      },
      retrying: {
        always: [
          { guard: ({ context }) => context.attempt === ATTEMPTS, target: 'rejected' },
          { target: 'implementing', actions: assign({ attempt: ({ context }) => context.attempt + 1 }) },
        ],
      },
      accepted: { type: 'final', output: 'accepted' },
      declined: { type: 'final', output: 'declined' },
      rejected: { type: 'final', output: 'rejected' },
      failed: { type: 'final', output: 'failed' },
    },
    output: ({ context: { branch, note }, event }) => ({ status: String(event.output), branch, note }),
  });
}
