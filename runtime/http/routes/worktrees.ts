import { z } from 'zod';
import { route } from '../route.js';
import { name } from '../schemas.js';
import { newWorktree, worktree } from '../worktree-schemas.js';

const id = name.optional().describe('With one, a repeat gives the first result.');

/** Making, checking, committing and removing worktrees. */
export const worktreeRoutes = [
  route({
    name: 'listWorktrees',
    method: 'get',
    path: '/worktrees',
    summary: 'List the worktrees that belong to no one session, newest first',
    reply: z.object({ worktrees: z.array(worktree) }),
    handle: async ({ worktrees }) => ({ worktrees: await worktrees.list() }),
  }),
  route({
    name: 'createWorktree',
    method: 'post',
    path: '/worktrees',
    summary: "Make a worktree, with the server's own setup",
    body: newWorktree,
    reply: worktree,
    status: 201,
    handle: ({ worktrees }, { body }) => worktrees.create(body),
  }),
  route({
    name: 'getWorktree',
    method: 'get',
    path: '/worktrees/{id}',
    summary: "Find a worktree by its id, or by its session's",
    reply: worktree,
    handle: async ({ worktrees }, { params }) => worktrees.bodyOf(await worktrees.get(params.id)),
  }),
  route({
    name: 'getWorktreeDiff',
    method: 'get',
    path: '/worktrees/{id}/diff',
    summary: 'Get a patch of all that has changed in a worktree',
    reply: z.object({ diff: z.string() }),
    handle: async ({ worktrees }, { params }) => ({ diff: await (await worktrees.get(params.id)).diff() }),
  }),
  route({
    name: 'execInWorktree',
    method: 'post',
    path: '/worktrees/{id}/exec',
    summary: "Run one of the server's commands in a worktree",
    body: z.strictObject({ command: z.string(), id }),
    reply: z.object({ exitCode: z.int(), output: z.string(), truncated: z.boolean() }),
    async handle({ worktrees }, { params, body, request }) {
      const found = await worktrees.getToDrive(params.id);
      worktrees.checkCommand(body.command);
      return found.exec(body.command, { id: body.id, signal: request.signal });
    },
  }),
  route({
    name: 'commitWorktree',
    method: 'post',
    path: '/worktrees/{id}/commit',
    summary: "Commit a worktree's changes to its branch",
    body: z.strictObject({ message: z.string(), id }),
    reply: z.object({
      commit: z.string(),
      created: z.boolean().describe('False if there was nothing to commit.'),
      leftOut: z.array(z.string()).optional().describe('New files that a rule denies reading.'),
    }),
    handle: async ({ worktrees }, { params, body }) =>
      (await worktrees.getToDrive(params.id)).commit(body.message, { id: body.id }),
  }),
  route({
    name: 'removeWorktree',
    method: 'delete',
    path: '/worktrees/{id}',
    summary: 'Remove a worktree, and its branch if that was made for it',
    query: z.strictObject({ force: z.stringbool().optional().describe('Discards work that is nowhere else.') }),
    handle: async ({ worktrees }, { params, query }) => (await worktrees.get(params.id)).remove(query),
  }),
];
