import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import { labelOf, stateNodes, transitionsOf } from './declared.js';

/** A machine's states and transitions as JSON, with none of its code or data. */
export interface ChartData {
  id: string;
  /** Parents first, from the root. */
  states: {
    id: string;
    key: string;
    parent?: string;
    type: AnyStateNode['type'];
    initial?: string;
    description?: string;
  }[];
  transitions: { source: string; targets: string[]; label: string }[];
}

/** What it takes to draw a machine. */
export function chartOf(machine: AnyStateMachine): ChartData {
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

/** A transition as a chart and a session's history both name it. */
export function describeTransition(transition: AnyTransitionDefinition): ChartData['transitions'][number] {
  return {
    source: transition.source.id,
    targets: transition.target?.map(({ id }) => id) ?? [],
    label: labelOf(transition),
  };
}
