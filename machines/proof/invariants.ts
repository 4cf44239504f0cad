import { messageOf } from '../contract/errors.js';
import { wayTo } from '../graph/explore.js';
import { delayOf } from '../graph/steps.js';
import type { Move } from './ledger.js';
import {
  describeMove,
  describeTree,
  exploreLifecycle,
  type ProductOptions,
  type ProductState,
  type ProductVertex,
} from './product.js';
import { RULES } from './rules.js';

/** A promise about every reachable state. `breaches` gives the states in which it does not hold. */
export interface Invariant {
  name: string;
  breaches(vertices: ProductVertex[]): ProductVertex[];
  /** Present if one state alone can show a breach. */
  isBad?(state: ProductState): boolean;
}

const never = (name: string, isBad: (state: ProductState) => boolean): Invariant => ({
  name,
  isBad,
  breaches: (vertices) => vertices.filter(({ state }) => isBad(state)),
});

const hasEnded = ({ tree }: ProductState): boolean => tree.session?.status === 'done';
const waitsOnOthers = ({ tree }: ProductState): boolean =>
  Object.values(tree).some((snapshot) => snapshot.hasTag('waitsOnPerson') || snapshot.hasTag('waitsInLine'));

/** What holds for a session, whatever its agent, its store, its caller and time do. */
export const INVARIANTS: readonly Invariant[] = [
  never('no machine throws', ({ tree }) => Object.values(tree).some(({ status }) => status === 'error')),
  ...Object.keys(RULES).map((name) => never(name, ({ ledger }) => ledger.fault === name)),
  never('no turn is dropped without a terminal event', ({ ledger, tree }) => !!ledger.turn && !tree['session/turn']),
  never(
    'nothing uncertain returns to idle or to sleep',
    ({ ledger, tree }) => ledger.uncertain && tree.session?.hasTag('waitsOnPerson') === true,
  ),
  never(
    'a session that is asleep, retired or closed holds no process',
    (state) =>
      (hasEnded(state) || state.tree.session?.matches({ asleep: 'sleeping' }) === true) &&
      state.ledger.process !== 'none',
  ),
  never(
    'where a success must be stored to count, its turn lasts until it is',
    ({ ledger, tree }) => ledger.unstoredSuccess && !tree['session/turn'],
  ),
  never(
    'the agent is heard exactly while it has a prompt',
    ({ ledger, tree }) => !!ledger.turn && ledger.turn.working !== tree['session/turn']?.hasTag('hearsAgent'),
  ),
  never(
    'a session with nothing to do closes exactly if no caller has it',
    ({ ledger, tree: { session } }) =>
      !!session?.hasTag('waitsOnPerson') && session.can({ type: 'queue.empty' }) !== ledger.borrowed,
  ),
  {
    name: 'every turn has a way to its terminal event',
    breaches: (vertices) => stranded(vertices, ({ ledger }) => !ledger.turn),
  },
  {
    name: 'every wait has a deadline, or is for a person or a slot',
    breaches: (vertices) =>
      stranded(
        vertices,
        (state) => hasEnded(state) || waitsOnOthers(state),
        ({ event }) => delayOf(event) !== undefined,
      ),
  },
];

/** Explores a session's machines together and checks every invariant. Throws with a shortest trace to a breach. */
export function proveLifecycle(options?: ProductOptions): { states: number; edges: number } {
  const vertices = exploreLifecycle({ ...options, until: (state) => INVARIANTS.some(({ isBad }) => isBad?.(state)) });
  for (const { name, breaches } of INVARIANTS) {
    const [nearest] = breaches(vertices).sort((a, b) => wayTo(a).length - wayTo(b).length);
    if (nearest) throw new Error(`It is not true that ${name}. ${trace(nearest)}`);
  }
  return { states: vertices.length, edges: vertices.reduce((sum, { edges }) => sum + edges.length, 0) };
}

/** The states from which no series of usable moves leads to a goal. */
function stranded(
  vertices: ProductVertex[],
  isGoal: (state: ProductState) => boolean,
  isUsable: (move: Move) => boolean = () => true,
): ProductVertex[] {
  const sources = new Map(vertices.map((vertex): [ProductVertex, ProductVertex[]] => [vertex, []]));
  for (const { from, move, to } of vertices.flatMap(({ edges }) => edges))
    if (isUsable(move)) sources.get(to)?.push(from);
  const reaching = new Set(vertices.filter(({ state }) => isGoal(state)));
  for (const vertex of reaching) for (const source of sources.get(vertex) ?? []) reaching.add(source);
  return vertices.filter((vertex) => !reaching.has(vertex));
}

function trace(vertex: ProductVertex): string {
  const { input, tree } = vertex.state;
  const lines = wayTo(vertex).map(
    ({ move, result }, index) => `\n  ${index + 1}. ${describeMove(move)} → ${describeTree(result.tree)}`,
  );
  const thrown = Object.values(tree).find(({ status }) => status === 'error');
  return `A shortest trace, from ${JSON.stringify(input)}:${lines.join('')}${thrown ? `\n${messageOf(thrown.error)}` : ''}`;
}
