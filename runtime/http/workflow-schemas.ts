import { z } from 'zod';
import { chart, request, session } from './schemas.js';

/** `active` lasts until a workflow has ended, whether or not a process runs it. */
export const workflowStatus = z.enum(['active', 'completed', 'failed', 'cancelled']);

/** A workflow in a listing. */
export const workflow = z
  .object({
    id: z.string(),
    machine: z.string(),
    status: workflowStatus,
    state: z
      .union([z.string(), z.record(z.string(), z.unknown())])
      .describe('Its active states, as XState gives them.'),
    live: z.boolean().describe('An active one that is not live is suspended.'),
    needsInput: z.boolean(),
    owner: z.string().optional(),
    version: z.int().describe('Rises with each commit.'),
    createdAt: z.number(),
    updatedAt: z.number(),
    cursor: z.string(),
  })
  .meta({ id: 'Workflow' });

/**
 * A workflow with what it waits for. Its context, its output, the data of its timers and the text of its error are left
 * out: they are the program's own, and may quote sessions that the caller cannot see.
 */
export const workflowDetail = z
  .object({
    ...workflow.shape,
    timers: z.array(z.object({ event: z.object({ type: z.string() }), dueAt: z.number() })),
    error: z.object({ code: z.string().optional() }).optional().describe('Set once it has failed.'),
    chart,
    steps: z
      .array(z.object({ sessionId: z.string(), turnId: z.string(), stateId: z.string() }))
      .describe('Its turns and asks that you can see, oldest first, each with the state that began it.'),
    sessions: z.array(session).describe('Those of its steps that you can see, oldest first.'),
    requests: z.array(request).describe('The requests that wait in those sessions.'),
  })
  .meta({ id: 'WorkflowDetail' });

/** A workflow of `GET /workflows`. */
export type WorkflowBody = z.infer<typeof workflow>;
/** The body of `GET /workflows/{id}`. */
export type WorkflowDetailBody = z.infer<typeof workflowDetail>;
