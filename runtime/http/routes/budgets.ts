import { z } from 'zod';
import { USAGE_KEYS } from '../../index.js';
import { route } from '../route.js';
import { amount, name, sharedBudget } from '../schemas.js';

const keys = z
  .string()
  .describe(`Any of ${USAGE_KEYS.join(', ')}, with commas.`)
  .transform((text) => text.split(','))
  .pipe(z.array(z.enum(USAGE_KEYS)));

const day = z.iso.date().describe('A day in UTC, which is included.');
const key = z.string().nullish();

const total = z.object({
  ...{ day: key, agent: key, model: key, owner: key, budget: key },
  inputTokens: z.number(),
  cachedInputTokens: z.number(),
  outputTokens: z.number(),
  costUsd: z.number().describe('An estimate. On a plan login, it is what the API would have charged.'),
  unpricedTokens: z.number().describe('The tokens that the cost leaves out, as their model has no price.'),
});

/** Shared budgets, and totals. */
export const budgetRoutes = [
  route({
    name: 'listBudgets',
    method: 'get',
    path: '/budgets',
    summary: 'List the budgets that have an id',
    reply: z.object({ budgets: z.array(sharedBudget) }),
    handle: async ({ budgets }) => ({ budgets: await budgets.list() }),
  }),
  route({
    name: 'getBudget',
    method: 'get',
    path: '/budgets/{id}',
    summary: "Get a budget's limit and what it has spent",
    reply: sharedBudget,
    handle: ({ budgets }, { params }) => budgets.get(params.id),
  }),
  route({
    name: 'raiseBudget',
    method: 'post',
    path: '/budgets/{id}/raise',
    summary: 'Give a budget a higher limit',
    body: amount,
    reply: sharedBudget,
    handle: ({ budgets }, { params, body }) => budgets.raise(params.id, body),
  }),
  route({
    name: 'getUsage',
    method: 'get',
    path: '/usage',
    summary: 'Total the tokens and the dollars',
    query: z
      .strictObject({ by: keys, since: day, until: day, agent: name, model: name, owner: name, budget: name })
      .partial(),
    reply: z.object({ totals: z.array(total) }),
    handle: async ({ budgets }, { query }) => ({ totals: await budgets.usage(query) }),
  }),
];
