import { z } from 'zod';
import { HttpError } from '../errors.js';
import { route } from '../route.js';
import { metadata, name, session } from '../schemas.js';
import { modesUpTo } from '../scoped-sessions.js';

const rewind = z
  .object({
    id: z.string().describe('Rewind to this id to undo it.'),
    to: z.string(),
    files: z.boolean(),
    conversation: z.boolean(),
    paths: z.array(z.string()),
    rewoundTurns: z.array(z.string()),
    restoredTurns: z.array(z.string()),
  })
  .meta({ id: 'Rewind' });

/** Reading what a turn changed, and going back to before it. */
export const undoRoutes = [
  route({
    name: 'getTurnDiff',
    method: 'get',
    path: '/sessions/{id}/turns/{turnId}/diff',
    summary: 'Read the patch of a turn, once it has ended',
    reply: z.object({ diff: z.string() }),
    handle: async ({ sessions }, { params: { id, turnId } }) => ({
      diff: await (await sessions.turn(id, turnId)).diff(),
    }),
  }),
  route({
    name: 'setCheckpoints',
    method: 'post',
    path: '/sessions/{id}/checkpoints',
    summary: 'Turn checkpoints on or off for the later turns of a session that is not busy',
    body: z.strictObject({ enabled: z.boolean() }),
    reply: session,
    handle: ({ sessions }, { params, body }) => sessions.setCheckpoints(params.id, body.enabled),
  }),
  route({
    name: 'rewindSession',
    method: 'post',
    path: '/sessions/{id}/rewind',
    summary: 'Go back to just before a turn',
    body: z.strictObject({
      turnId: name.describe('Or the id of a rewind, to undo that.'),
      files: z.boolean().default(true),
      conversation: z.boolean().default(true),
      force: z.boolean().default(false).describe('Overwrites changes that were made outside the session.'),
      id: name.optional().describe('Makes the call safe to repeat.'),
    }),
    reply: rewind,
    async handle({ sessions, settings }, { params, body: { turnId, ...options } }) {
      await sessions.get(params.id);
      // What someone else wrote during a turn counts as that turn's.
      if (options.files && !modesUpTo(settings.maxPermissions).includes('allow-edits')) {
        const cause = `This server allows no mode above ${settings.maxPermissions}, so it rewinds no files`;
        throw new HttpError('forbidden', `${cause}. Pass "files": false.`);
      }
      return sessions.borrow(params.id, (session) => session.rewind(turnId, options));
    },
  }),
  route({
    name: 'forkSession',
    method: 'post',
    path: '/sessions/{id}/fork',
    summary: 'Start a session on a branch of the conversation',
    body: z.strictObject({
      at: name.optional().describe('A turn. The branch ends just before it. Default: it has every turn.'),
      threadId: name.optional(),
      metadata: metadata.optional(),
    }),
    reply: session,
    status: 201,
    handle: async ({ sessions }, { params, body }) =>
      sessions.get((await sessions.borrow(params.id, (session) => session.fork(body))).id),
  }),
];
