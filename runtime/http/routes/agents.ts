import { z } from 'zod';
import { route } from '../route.js';
import { agent, choices, metadata, name } from '../schemas.js';
import { modesUpTo } from '../scoped-sessions.js';

const auth = z.union(
  [
    z.enum(['subscription', 'inherit']),
    z.strictObject({ apiKey: z.string() }),
    z.strictObject({ oauthToken: z.string() }),
    z.strictObject({ credential: z.union([z.string(), metadata, z.array(metadata)]) }),
  ],
  { error: "expected 'subscription', 'inherit', { apiKey }, { oauthToken } or { credential }" },
);

/** It leaves room for an owner's prefix, and a URL can hold it as one segment. */
const agentName = name.max(100).regex(/[^.]/, 'expected more than dots');

/** What a client may choose, and the stored agents. */
export const agentRoutes = [
  route({
    name: 'getOptions',
    method: 'get',
    path: '/options',
    summary: 'Read what you may choose: agents, kinds, roots and modes',
    reply: choices,
    handle: async ({ agents, grant, settings: { roots, maxPermissions, machines } }) => ({
      ...grant,
      agents: await agents.list(),
      kinds: agents.kinds().map(({ kind, label, defaultAuth, credentials, capabilities }) => ({
        ...{ kind, label, defaultAuth, credentials },
        addable: grant.manageAgents && agents.isKindOffered(kind),
        capabilities: { ...capabilities },
      })),
      roots: roots.paths,
      maxPermissions,
      permissions: modesUpTo(maxPermissions),
      watchesMachines: machines !== undefined,
    }),
  }),
  route({
    name: 'listAgents',
    method: 'get',
    path: '/agents',
    summary: 'List the agents that you may start',
    reply: z.object({ agents: z.array(agent) }),
    handle: async ({ agents }) => ({ agents: await agents.list() }),
  }),
  route({
    name: 'addAgent',
    method: 'post',
    path: '/agents',
    summary: 'Store an agent',
    body: z.strictObject({ name: agentName, kind: name, auth: auth.optional(), model: name.optional() }),
    reply: agent,
    status: 201,
    handle: ({ agents }, { body: { name, kind, ...changes } }) => agents.add(name, kind, changes),
  }),
  route({
    name: 'updateAgent',
    method: 'patch',
    path: '/agents/{name}',
    summary: "Change a stored agent's credential or model. Null removes one",
    body: z.strictObject({ auth: auth.nullish(), model: name.nullish() }),
    reply: agent,
    handle: ({ agents }, { params, body }) =>
      agents.update(params.name, Object.fromEntries(Object.entries(body).map(([key, to]) => [key, to ?? undefined]))),
  }),
  route({
    name: 'removeAgent',
    method: 'delete',
    path: '/agents/{name}',
    summary: 'Remove a stored agent',
    handle: ({ agents }, { params }) => agents.remove(params.name),
  }),
];
