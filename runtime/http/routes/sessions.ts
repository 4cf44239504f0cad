import { z } from 'zod';
import { cursorOf, follow, resumable, snapshotOf } from '../follow.js';
import { jsonReply } from '../json-pieces.js';
import { pageOf, paging } from '../paging.js';
import { route } from '../route.js';
import { name, newSession, session, sessionState, snapshot } from '../schemas.js';
import { eventStream } from '../sse.js';

/** Starting, reading, following and ending sessions. */
export const sessionRoutes = [
  route({
    name: 'listSessions',
    method: 'get',
    path: '/sessions',
    summary: 'List sessions, most recently active first',
    query: z.strictObject({
      state: sessionState.optional(),
      agent: name.optional(),
      search: z.string().max(200).optional().describe('Words in its title, model or folder, or the start of its id.'),
      threadId: name.optional(),
      needsInput: z.stringbool().optional(),
      postponed: z.stringbool().optional().describe('Has a turn that waits for a usage limit.'),
      ...paging,
    }),
    reply: z.object({ sessions: z.array(session), next: z.string().optional() }),
    async handle({ sessions, agents }, { query }) {
      const agent = query.agent && (await agents.keyOf(query.agent));
      const { page, next } = await pageOf({ ...query, agent }, (filter) => sessions.list(filter));
      return { sessions: page, next };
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
    async handle({ sessions, worktrees }, { body }) {
      if (!body.workspace) return sessions.start(body);
      const { id, sourceCwd } = await worktrees.getToDrive(body.workspace.id);
      return sessions.start({ ...body, cwd: body.cwd ?? sourceCwd, workspace: { type: 'worktree', id } });
    },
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
    name: 'setModel',
    method: 'post',
    path: '/sessions/{id}/model',
    summary: 'Give a session that is not busy another model',
    body: z.strictObject({ model: name }),
    reply: session,
    handle: ({ sessions }, { params, body }) => sessions.setModel(params.id, body.model),
  }),
  route({
    name: 'getTranscript',
    method: 'get',
    path: '/sessions/{id}/transcript',
    summary: 'Read a snapshot of the transcript',
    reply: snapshot,
    handle: async (scope, { params }) => jsonReply((await snapshotOf(scope, params.id)).pieces),
  }),
  route({
    name: 'followSession',
    method: 'get',
    path: '/sessions/{id}/events',
    summary: 'Attach to a session',
    ...resumable,
    reply: 'A `snapshot` event, unless a cursor is given, and then each later event, whose id is its seq.',
    async handle(scope, { params: { id }, query, request }) {
      // Before the reply begins, so that what a client does once it is attached comes as events.
      const start = (await cursorOf(scope, id, request, query.after)) ?? (await snapshotOf(scope, id));
      return eventStream((signal) => follow(scope, id, start, signal));
    },
  }),
  route({
    name: 'closeSession',
    method: 'post',
    path: '/sessions/{id}/close',
    summary: "End the agent's processes, and keep the session",
    body: z.strictObject({ force: z.boolean().default(false).describe('Interrupts a running turn.') }),
    handle: ({ sessions }, { params, body }) => sessions.close(params.id, body.force),
  }),
  route({
    name: 'deleteSession',
    method: 'delete',
    path: '/sessions/{id}',
    summary: 'Close a session that is not busy, and delete it with its history',
    async handle(scope, { params: { id } }) {
      await scope.sessions.close(id, false);
      await scope.runtime.deleteSession(id);
    },
  }),
];
