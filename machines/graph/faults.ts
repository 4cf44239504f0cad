import type { AnyStateMachine, AnyStateNode } from 'xstate';
import { wayTo } from './explore.js';
import type { StateGraph, StateVertex } from './state-graph.js';
import { activeNodes, describeEvent, describeState, listenerIn } from './steps.js';

/** Each invoked actor, and each spawned one of ours, whose error nothing handles in some state. */
export function unhandledErrors({ starts }: StateGraph): string[] {
  const found = new Map<string, string>();
  for (const { snapshot, spent, agents } of starts.flatMap(({ vertices }) => vertices.map(({ state }) => state))) {
    if (snapshot.status !== 'active') continue;
    const hears = listenerIn(snapshot);
    const invoked = activeNodes(snapshot).flatMap((node) => node.invoke.map(({ id }) => id));
    for (const id of [...invoked.filter((one) => !spent.includes(one)), ...Object.keys(agents)]) {
      if (!hears(`xstate.error.actor.${id}`) && !found.has(id)) found.set(id, `"${id}" in ${describeState(snapshot)}`);
    }
  }
  return [...found.values()];
}

/** Each state from which the machine cannot end, with a shortest way to it. One that is not meant to end has none. */
export function deadEnds(machine: AnyStateMachine, { starts, unexplored }: StateGraph): string[] {
  if (!canEnd(machine.root)) return [];
  const vertices = starts.flatMap((start) => start.vertices);
  const sources = new Map(vertices.map((vertex) => [vertex, [] as StateVertex[]]));
  for (const { from, to } of vertices.flatMap(({ edges }) => edges)) sources.get(to)?.push(from);
  const alive = new Set(vertices.filter(({ state }) => state.snapshot.status === 'done' || unexplored.has(state)));
  for (const vertex of alive) for (const source of sources.get(vertex) ?? []) alive.add(source);

  const found = new Map<string, string>();
  for (const vertex of vertices.filter((one) => !alive.has(one) && one.state.snapshot.status === 'active')) {
    const state = describeState(vertex.state.snapshot);
    const story = ['start', ...wayTo(vertex).map(({ move }) => describeEvent(move))];
    if (!found.has(state)) found.set(state, `${state}, after: ${story.join(', ')}`);
  }
  return [...found.values()];
}

function canEnd({ type, states }: AnyStateNode): boolean {
  const children = Object.values(states).filter((child) => child.type !== 'history');
  return type === 'parallel' ? children.every(canEnd) : children.some((child) => child.type === 'final');
}
