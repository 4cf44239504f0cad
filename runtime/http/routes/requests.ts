import { z } from 'zod';
import { route } from '../route.js';
import { checkRules } from '../rule-ceiling.js';
import { name, request, response, turn } from '../schemas.js';

/** The inbox. */
export const requestRoutes = [
  route({
    name: 'listRequests',
    method: 'get',
    path: '/requests',
    summary: 'List the pending and the parked requests',
    query: z.strictObject({ sessionId: name.optional() }),
    reply: z.object({ requests: z.array(request) }),
    handle: async ({ sessions }, { query }) => ({ requests: await sessions.requests(query) }),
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
      if (body.type === 'approve' && body.rule !== undefined)
        checkRules({ allow: [body.rule] }, settings.maxPermissions);
      return { sessionId, turnId: (await runtime.respond(id, body)).turn.id };
    },
  }),
];
