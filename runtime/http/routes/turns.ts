import { z } from 'zod';
import { cursorOf, frameOf, readFor, resumable } from '../follow.js';
import { route } from '../route.js';
import { budget, cancellation, metadata, name, newSession, turn } from '../schemas.js';
import { ownBudget } from '../scoped-budgets.js';
import { eventStream } from '../sse.js';

/** An image is sent as bytes. A path would let a client read the host's files. */
const part = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text: z.string() }),
  z.strictObject({ type: z.literal('image'), data: z.string().describe('Base64.') }),
]);

const repeatable = name.optional().describe('Makes the call safe to repeat.');

/** Prompting, following, steering and cancelling. */
export const turnRoutes = [
  route({
    name: 'sendPrompt',
    method: 'post',
    path: '/sessions/{id}/turns',
    summary: 'Send a prompt, and reopen the session if need be',
    body: z.strictObject({
      prompt: z.union([z.string(), z.array(part)], {
        error: 'expected text, or a list of text and base64 image parts',
      }),
      id: repeatable,
      cwd: newSession.shape.cwd.describe("Where the session's folder has moved to, under a root."),
      model: name.optional().describe('For this turn alone.'),
      permissions: newSession.shape.permissions.describe("For this turn alone, and no wider than the session's."),
      whenBusy: z.enum(['reject', 'queue']).optional(),
      onUsageLimit: z.enum(['fail', 'wait']).optional(),
      budget: budget.optional(),
      metadata: metadata.optional(),
    }),
    reply: turn,
    status: 202,
    async handle({ sessions, grant }, { params, body: { prompt, cwd, ...given } }) {
      const options = { ...given, budget: ownBudget(grant, given.budget), detached: true as const };
      const { sessionId, id } = await (await sessions.open(params.id, cwd)).send(prompt, options);
      return { sessionId, turnId: id };
    },
  }),
  route({
    name: 'followTurn',
    method: 'get',
    path: '/sessions/{id}/turns/{turnId}/events',
    summary: 'Follow one turn',
    ...resumable,
    reply: "The turn's events, up to the terminal one, which has its outcome.",
    async handle(scope, { params: { id, turnId }, query, request }) {
      const after = await cursorOf(scope, id, request, query.after);
      const found = await scope.sessions.turn(id, turnId);
      return eventStream(async function* (signal) {
        for await (const event of readFor(scope, found.events({ after }), signal)) yield frameOf(event);
      });
    },
  }),
  route({
    name: 'steerTurn',
    method: 'post',
    path: '/sessions/{id}/turns/{turnId}/steer',
    summary: 'Give a running turn more text',
    body: z.strictObject({ text: z.string(), id: repeatable }),
    async handle({ sessions }, { params: { id, turnId }, body }) {
      await sessions.checkDrivable(id);
      // A request cannot last as long as a limit, and a client that gave up on it would send the text again.
      await (await sessions.turn(id, turnId)).steer(body.text, { id: body.id, onUsageLimit: 'fail' });
    },
  }),
  route({
    name: 'cancelTurn',
    method: 'post',
    path: '/sessions/{id}/turns/{turnId}/cancel',
    summary: 'Ask the agent to stop a turn',
    reply: cancellation,
    handle: async ({ sessions }, { params: { id, turnId } }) => ({
      cancelling: await (await sessions.turn(id, turnId)).cancel(),
    }),
  }),
];
