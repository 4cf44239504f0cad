import { z } from 'zod';
import { ReinsError } from '../../index.js';
import { cursorOf, follow, resumable, snapshotOf } from '../follow.js';
import { route, type Scope } from '../route.js';
import { name, newSession, session, sessionState, snapshot } from '../schemas.js';
import { eventStream } from '../sse.js';

/** Starting, reading, following and ending sessions. */
export const sessionRoutes = [
  route({
    name: 'listSessions',
    method: 'get',
    path: '/sessions',
    summary: 'List sessions, most recently updated first',
    query: z.strictObject({
      state: sessionState.optional(),
      threadId: name.optional(),
      needsInput: z.stringbool().optional(),
      limit: z.coerce.number().int().min(1).max(1_000).default(100),
      after: z.string().optional().describe('The `next` of the page before.'),
    }),
    reply: z.object({ sessions: z.array(session), next: z.string().optional() }),
    async handle({ sessions }, { query }) {
      const found = await sessions.list({ ...query, limit: query.limit + 1 });
      const page = found.slice(0, query.limit);
      return { sessions: page, next: found.length > page.length ? page.at(-1)?.cursor : undefined };
    },
  }),
  route({
    name: 'startSession',
    method: 'post',
    path: '/sessions',
    summary: 'Start a session',
    body: newSession,
    reply: session,
    status: 201,
    handle: ({ sessions }, { body }) => sessions.start(body),
  }),
  route({
    name: 'getSession',
    method: 'get',
    path: '/sessions/{id}',
    summary: "Read a session's status and usage",
    reply: session,
    handle: ({ sessions }, { params }) => sessions.get(params.id),
  }),
  route({
    name: 'getTranscript',
    method: 'get',
    path: '/sessions/{id}/transcript',
    summary: 'Read a snapshot of the transcript',
    reply: snapshot,
    handle: (scope, { params }) => snapshotOf(scope, params.id),
  }),
  route({
    name: 'followSession',
    method: 'get',
    path: '/sessions/{id}/events',
    summary: 'Attach to a session',
    ...resumable,
    reply: 'A `snapshot` event, unless a cursor is given, and then each later event, whose id is its seq.',
    async handle(scope, { params: { id }, query, request }) {
      const after = await cursorOf(scope, id, request, query.after);
      return eventStream((signal) => follow(scope, id, after, signal));
    },
  }),
  route({
    name: 'closeSession',
    method: 'post',
    path: '/sessions/{id}/close',
    summary: "End the agent's processes, and keep the session",
    body: z.strictObject({ force: z.boolean().default(false).describe('Interrupts a running turn.') }),
    handle: (scope, { params, body }) => close(scope, params.id, body.force),
  }),
  route({
    name: 'deleteSession',
    method: 'delete',
    path: '/sessions/{id}',
    summary: 'Close a session that is not busy, and delete it with its history',
    async handle(scope, { params: { id } }) {
      await close(scope, id, false);
      await scope.runtime.deleteSession(id);
    },
  }),
];

async function close({ runtime, sessions }: Scope, id: string, force: boolean): Promise<void> {
  await sessions.get(id);
  const held = await runtime.heldSession(id);
  if (held) return held.close({ force });
  const { state } = (await runtime.viewSession(id)).status;
  if (state === 'closing' || state === 'retired' || !(await sessions.get(id)).live) return;
  throw new ReinsError('session_owned', `Session "${id}" is open in another process. Close it there.`);
}
