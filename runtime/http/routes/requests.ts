import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { jsonReply, listPieces, withList } from '../json-pieces.js';
import { route } from '../route.js';
import { checkRules, suggestionFor } from '../rule-ceiling.js';
import { name, request, response, suggestion, turn } from '../schemas.js';

/** The inbox. */
export const requestRoutes = [
  route({
    name: 'listRequests',
    method: 'get',
    path: '/requests',
    summary: 'List the pending and the parked requests, oldest first',
    query: z.strictObject({
      sessionId: name.optional(),
      limit: z.coerce.number().int().min(1).optional().describe('The most to give. Default: all.'),
    }),
    reply: z.object({ requests: z.array(request), hasMore: z.literal(true).optional() }),
    async handle({ sessions }, { query: { limit = Number.POSITIVE_INFINITY, ...filter } }) {
      const found = await sessions.requests(filter, limit + 1);
      const hasMore = found.length > limit || undefined;
      return jsonReply(withList({ hasMore }, 'requests', await listPieces(found.slice(0, limit))));
    },
  }),
  route({
    name: 'suggestRule',
    method: 'get',
    path: '/requests/{id}/rule',
    summary: 'Get the narrowest rule that would allow this action from now on',
    reply: suggestion,
    async handle({ sessions, settings }, { params }) {
      const asked = await sessions.request(params.id);
      return suggestionFor(asked, (await sessions.get(asked.sessionId)).cwd, settings.maxPermissions);
    },
  }),
  route({
    name: 'getRequest',
    method: 'get',
    path: '/requests/{id}',
    summary: 'Read a request, and what came of it',
    reply: request,
    handle: ({ sessions }, { params }) => sessions.request(params.id),
  }),
  route({
    name: 'respond',
    method: 'post',
    path: '/requests/{id}/response',
    summary: 'Decide a request, and get the turn that goes on',
    body: response,
    reply: turn,
    async handle({ runtime, sessions, settings, budgets }, { params: { id }, body }) {
      const asked = await sessions.request(id);
      const { sessionId } = asked;
      if (body.type === 'approve') budgets.checkApprovable(asked);
      if (body.type !== 'cancel') await sessions.checkDrivable(sessionId);
      if (body.type === 'approve' && body.rule !== undefined) {
        const { rule } = await suggestionFor(asked, (await sessions.get(sessionId)).cwd, settings.maxPermissions);
        if (!isDeepStrictEqual(rule, body.rule)) checkRules({ allow: [body.rule] }, settings.maxPermissions);
      }
      return { sessionId, turnId: (await runtime.respond(id, body)).turn.id };
    },
  }),
];
