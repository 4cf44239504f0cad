import { getAdjacencyMap } from '@xstate/graph';
import type { ActorLogic, EventObject, Snapshot } from 'xstate';

/** A state, and the last edge of a shortest way to it. */
export interface Vertex<State, Move> {
  state: State;
  via?: Edge<State, Move>;
  edges: Edge<State, Move>[];
}

/** One move from one state. */
export interface Edge<State, Move> {
  from: Vertex<State, Move>;
  move: Move;
  /** The state as this very move left it. `to.state` has the same key. */
  result: State;
  to: Vertex<State, Move>;
}

/** A system whose states can be listed. */
interface Space<State, Move> {
  start: State;
  /** States with the same key count as one. */
  keyOf(state: State): string;
  /** Called once for each state, nearest first. */
  movesFrom(state: State): Move[];
  apply(state: State, move: Move): State;
  /** The most edges to follow. */
  limit: number;
}

type Node<State> = Snapshot<undefined> & { state: State };
type MoveEvent<Move> = EventObject & { move: Move };
type Arrow<State, Move> = { event: MoveEvent<Move>; state: Node<State> };

/** Every reachable state with its edges, nearest first. */
export function explore<State, Move>(space: Space<State, Move>): Vertex<State, Move>[] {
  const nodeOf = (state: State): Node<State> => ({ status: 'active', output: undefined, error: undefined, state });
  let edgeCount = 0;
  const logic: ActorLogic<Node<State>, MoveEvent<Move>> = {
    getInitialSnapshot: () => nodeOf(space.start),
    getPersistedSnapshot: (node) => node,
    transition: ({ state }, { move }) => {
      if (++edgeCount <= space.limit) return nodeOf(space.apply(state, move));
      throw new Error(
        `The graph has more than ${space.limit} edges. If context holds a counter, a list or a time, ` +
          'pass a `view` that leaves it finite. Otherwise raise `limit`.',
      );
    },
  };
  const adjacency = getAdjacencyMap(logic, {
    events: ({ state }) => space.movesFrom(state).map((move, index) => ({ type: `move ${index}`, move })),
    serializeState: ({ state }) => space.keyOf(state),
    serializeEvent: ({ type }) => type,
  });

  const vertices = new Map<string, Vertex<State, Move>>();
  for (const { state: node } of Object.values(adjacency)) vertices.set(space.keyOf(node.state), { ...node, edges: [] });
  const [start] = vertices.values();
  // The map is in breadth-first order, so the first edge into a state ends a shortest way to it.
  for (const { state: node, transitions } of Object.values(adjacency)) {
    const from = vertices.get(space.keyOf(node.state)) as Vertex<State, Move>;
    for (const { event, state: next } of Object.values<Arrow<State, Move>>(transitions)) {
      const to = vertices.get(space.keyOf(next.state)) as Vertex<State, Move>;
      const edge = { from, move: event.move, result: next.state, to };
      from.edges.push(edge);
      if (to !== start) to.via ??= edge;
    }
  }
  return [...vertices.values()];
}

/** A shortest way from the start to a state. */
export function wayTo<State, Move>(vertex: Vertex<State, Move>): Edge<State, Move>[] {
  return vertex.via ? [...wayTo(vertex.via.from), vertex.via] : [];
}
