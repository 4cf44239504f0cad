import type { AnyStateMachine } from 'xstate';
import { z } from 'zod';
import {
  commandMachine,
  journalMachine,
  requestMachine,
  sessionMachine,
  startupMachine,
  turnMachine,
} from '../../../machines/index.js';
import { ReinsError } from '../../index.js';
import { route } from '../route.js';
import { type ChartBody, chart, machines } from '../schemas.js';

const MACHINES = [sessionMachine, startupMachine, turnMachine, requestMachine, commandMachine, journalMachine];

/** The statecharts, and where a session stands in them. */
export const machineRoutes = [
  route({
    name: 'listMachines',
    method: 'get',
    path: '/machines',
    summary: "Read the machines' definitions",
    reply: z.object({ machines: z.array(chart) }),
    handle: async () => ({ machines: await Promise.all(MACHINES.map(chartOf)) }),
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

async function chartOf(machine: AnyStateMachine): Promise<ChartBody> {
  const { labelOf, stateNodes, transitionsOf } = await import('../../../machines/graph/index.js');
  const nodes = stateNodes(machine);
  return {
    id: machine.id,
    states: nodes.map((node) => ({
      id: node.id,
      key: node.key,
      parent: node.parent?.id,
      type: node.type,
      initial: node.type === 'compound' ? node.initial.target[0]?.id : undefined,
      description: node.description,
    })),
    transitions: nodes.flatMap(transitionsOf).map((transition) => ({
      source: transition.source.id,
      targets: transition.target?.map(({ id }) => id) ?? [],
      label: labelOf(transition),
    })),
  };
}
