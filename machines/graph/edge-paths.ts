import type { AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { type Edge, wayTo } from './explore.js';
import type { Position } from './positions.js';
import { type Model, type StateGraph, type StateVertex, stateGraph } from './state-graph.js';
import { describeEvent, describeState, labels } from './steps.js';

export type { Model };

/** A way through a machine, which ends with the edge that it is for. */
export interface Path extends Pick<Model, 'view'> {
  name: string;
  input: unknown;
  start: AnyMachineSnapshot;
  /** Each event, and the state that it leads to. */
  steps: { event: AnyEventObject; snapshot: AnyMachineSnapshot }[];
}

type StateEdge = Edge<Position, AnyEventObject>;

/**
 * One path for each edge of a machine's graph, and one for each start. Timeouts and the results of child actors are
 * edges too. No action or actor runs.
 */
export function edgePaths(machine: AnyStateMachine, model: Model = {}): Path[] {
  return pathsOf(stateGraph(machine, model));
}

/** The paths of a graph. */
export function pathsOf({ starts, view }: StateGraph): Path[] {
  return starts.flatMap(({ input, vertices }, index) => {
    const start = (vertices[0] as StateVertex).state.snapshot;
    const ways = [[], ...tellingEdges(vertices).map((edge) => [...wayTo(edge.from), edge])];
    return ways.map((way): Path => {
      const steps = way.map(({ move, result }) => ({ event: move, snapshot: result.snapshot }));
      const story = [starts.length > 1 ? `input ${index + 1}` : 'start', ...way.map(({ move }) => describeEvent(move))];
      const name = `${story.join(', ')} → ${describeState(steps.at(-1)?.snapshot ?? start)}`;
      return { name, input, start, steps, ...(view && { view }) };
    });
  });
}

/** Each generated sample is played once, and after that only where it does something that the others do not. */
function tellingEdges(vertices: StateVertex[]): StateEdge[] {
  const played = new Set<string>();
  return vertices.flatMap(({ edges }) => {
    const kept: StateEdge[] = [];
    for (const edge of edges) {
      const sample = labels.has(edge.move) && describeEvent(edge.move);
      if (!sample || !played.has(sample) || !kept.some((other) => isAlike(edge, other))) kept.push(edge);
      if (sample) played.add(sample);
    }
    return kept;
  });
}

function isAlike(one: StateEdge, other: StateEdge): boolean {
  const [ones, others] = [one.result.taken, other.result.taken];
  const takesSame = ones.length === others.length && ones.every((transition, index) => transition === others[index]);
  return one.to === other.to && one.move.type === other.move.type && takesSame;
}
