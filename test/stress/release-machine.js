import { setTimeout as delay } from 'node:timers/promises';
import { fromAsk, fromTurn } from 'agent-reins/actors';
import { assign, sendTo, setup } from 'xstate';
import { z } from 'zod';

/** The states that the machine goes through when the second review accepts. */
export const PHASES = [
  ...['planning', 'confirming', 'working', 'pausing'],
  ...['reviewing 1', 'revising', 'reviewing 2', 'released'],
];
export const PAUSE_MS = 500;
/** How long an approval waits, so that kills find some pending. */
const THINKING_MS = 300;

/** Which of `PHASES` a live or a stored snapshot is in. */
export function phaseOf({ value, context }) {
  const state = typeof value === 'string' ? value : Object.keys(value)[0];
  return state === 'reviewing' ? `reviewing ${context.reviews.length + 1}` : state;
}

const keep = (name, field) => assign({ [name]: ({ event }) => (field ? event.output[field] : event.output) });

/** Claude Code's approvals are answered by the machine and Codex's by `onRequest`. A step that fails ends the workflow. */
export function releaseMachine(runtime, { claude, codex }) {
  const approve = () => ({ type: 'approve' });
  const branch = (src) => ({
    initial: 'busy',
    states: {
      busy: {
        invoke: {
          ...{ id: src, src, input: ({ context }) => ({ prompt: `Task ${src}: ${context.plan[src]}` }) },
          onDone: { target: 'over', actions: keep(src, 'text') },
        },
      },
      over: { type: 'final' },
    },
  });
  const keepReview = assign({ reviews: ({ context, event }) => [...context.reviews, event.output.output] });
  return setup({
    actors: {
      plan: fromTurn(runtime, { ...claude, output: z.object({ code: z.string(), docs: z.string() }) }),
      confirm: fromAsk(runtime),
      code: fromTurn(runtime, { ...claude, permissions: 'allow-edits', sessionId: 'coder' }),
      docs: fromTurn(runtime, { ...codex, permissions: 'allow-edits', onRequest: () => delay(THINKING_MS, approve()) }),
      review: fromTurn(runtime, { ...codex, output: z.object({ accepted: z.boolean(), change: z.string() }) }),
    },
  }).createMachine({
    id: 'release',
    context: { reviews: [] },
    initial: 'planning',
    on: {
      'agent.request': {
        guard: ({ event }) => event.actorId !== 'docs',
        actions: sendTo(
          ({ event }) => event.actorId,
          ({ event }) => ({ type: 'respond', requestId: event.request.id, response: approve() }),
          { delay: THINKING_MS },
        ),
      },
    },
    states: {
      planning: {
        invoke: {
          ...{ id: 'plan', src: 'plan', input: { prompt: 'Task plan: divide the work.' } },
          onDone: { target: 'confirming', actions: keep('plan', 'output') },
        },
      },
      confirming: {
        invoke: {
          ...{ id: 'confirm', src: 'confirm', input: ({ context }) => ({ title: 'Go?', body: context.plan.code }) },
          onDone: { target: 'working', actions: keep('confirmation') },
        },
      },
      working: { type: 'parallel', states: { code: branch('code'), docs: branch('docs') }, onDone: 'pausing' },
      pausing: { after: { [PAUSE_MS]: 'reviewing' } },
      reviewing: {
        invoke: {
          ...{ id: 'review', src: 'review' },
          input: ({ context }) => ({ prompt: `Task review${context.reviews.length + 1}: judge the work.` }),
          onDone: [
            { guard: ({ event }) => event.output.output.accepted, target: 'released', actions: keepReview },
            { target: 'revising', actions: keepReview },
          ],
        },
      },
      revising: {
        invoke: {
          ...{ id: 'revise', src: 'code' },
          input: ({ context }) => ({ prompt: `Task revise: ${context.reviews.at(-1).change}` }),
          onDone: { target: 'reviewing', actions: keep('revision', 'text') },
        },
      },
      released: { type: 'final' },
    },
    output: ({ context }) => context,
  });
}
