import { z } from 'zod';
import { pageOf, paging } from '../paging.js';
import { route } from '../route.js';
import { name } from '../schemas.js';
import { workflow, workflowDetail, workflowStatus } from '../workflow-schemas.js';

/** Reading and cancelling the workflows in the store. */
export const workflowRoutes = [
  route({
    name: 'listWorkflows',
    method: 'get',
    path: '/workflows',
    summary: 'List workflows, most recently updated first',
    query: z.strictObject({
      status: workflowStatus.optional(),
      machine: name.optional(),
      needsInput: z.stringbool().optional(),
      sessionId: name.optional().describe('Has a step in this session.'),
      ...paging,
    }),
    reply: z.object({ workflows: z.array(workflow), next: z.string().optional() }),
    async handle({ workflows }, { query }) {
      const { page, next } = await pageOf(query, (filter) => workflows.list(filter));
      return { workflows: page, next };
    },
  }),
  route({
    name: 'getWorkflow',
    method: 'get',
    path: '/workflows/{id}',
    summary: "Read a workflow's state, chart, timers, steps and waiting requests",
    reply: workflowDetail,
    handle: ({ workflows }, { params }) => workflows.get(params.id),
  }),
  route({
    name: 'cancelWorkflow',
    method: 'post',
    path: '/workflows/{id}/cancel',
    summary: 'End a workflow for good, cancel its turns and withdraw its requests',
    reply: z.object({ cancelled: z.boolean().describe('False if it had ended.') }),
    handle: async ({ workflows }, { params }) => ({ cancelled: await workflows.cancel(params.id) }),
  }),
];
