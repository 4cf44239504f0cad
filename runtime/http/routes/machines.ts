import { z } from 'zod';
import { ReinsError } from '../../index.js';
import { charts } from '../charts.js';
import { route } from '../route.js';
import { chart, machines } from '../schemas.js';

/** The statecharts, and where a session stands in them. */
export const machineRoutes = [
  route({
    name: 'listMachines',
    method: 'get',
    path: '/machines',
    summary: "Read the machines' definitions",
    reply: z.object({ machines: z.array(chart) }),
    handle: async () => ({ machines: charts() }),
  }),
  route({
    name: 'getSessionMachines',
    method: 'get',
    path: '/sessions/{id}/machines',
    summary: "Read the current states and recent transitions of a session's machines",
    reply: machines,
    async handle({ sessions, settings }, { params }) {
      await sessions.get(params.id);
      if (settings.machines) return settings.machines.of(params.id);
      throw new ReinsError('unsupported', 'This server does not watch the machines. Its operator can pass "machines".');
    },
  }),
];
