import type { AnyStateMachine, AnyTransitionDefinition } from 'xstate';
import { labelOf, stateNodes, transitionsOf } from '../../machines/graph/index.js';
import {
  commandMachine,
  journalMachine,
  requestMachine,
  sessionMachine,
  startupMachine,
  turnMachine,
} from '../../machines/index.js';
import type { ChartBody } from './schemas.js';

/** The machines' definitions, as plain data. */
export function charts(): ChartBody[] {
  return [sessionMachine, startupMachine, turnMachine, requestMachine, commandMachine, journalMachine].map(chartOf);
}

/** A transition as the definitions and a session's history both name it. */
export function describeTransition(transition: AnyTransitionDefinition): ChartBody['transitions'][number] {
  return {
    source: transition.source.id,
    targets: transition.target?.map(({ id }) => id) ?? [],
    label: labelOf(transition),
  };
}

function chartOf(machine: AnyStateMachine): ChartBody {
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
    transitions: nodes.flatMap(transitionsOf).map(describeTransition),
  };
}
