import type { Vertex } from '../graph/explore.js';

/** The states from which no series of usable moves leads to a goal. */
export function stranded<State, Move>(
  vertices: Vertex<State, Move>[],
  isGoal: (state: State) => boolean,
  isUsable: (move: Move) => boolean = () => true,
): Vertex<State, Move>[] {
  const sources = new Map(vertices.map((vertex) => [vertex, [] as typeof vertices]));
  for (const { from, move, to } of vertices.flatMap(({ edges }) => edges))
    if (isUsable(move)) sources.get(to)?.push(from);
  const reaching = new Set(vertices.filter(({ state }) => isGoal(state)));
  for (const vertex of reaching) for (const source of sources.get(vertex) ?? []) reaching.add(source);
  return vertices.filter((vertex) => !reaching.has(vertex));
}
