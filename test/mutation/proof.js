import { INVARIANTS, lifecycleModels } from 'agent-reins/graph';
import { checkInvariants, productOf } from '../../dist/bundle/internals.js';
import { walk } from '../machines/product.js';
import { recordReads } from './mutants.js';

// The product is explored once as it is written. For a mutant, only the moves that read its site are made again.

const { inputs } = lifecycleModels.session;
const { startFrom, movesFrom, apply } = productOf();

/** By the key of a state: its edges, and what each read. `reads` is what checking it and listing its moves read. */
const written = new Map();

const breachIn = (state) => INVARIANTS.find(({ isBad }) => isBad?.(state));

/** The copy of the charts that the proof runs. */
export const provedMachine = startFrom(inputs[0]).tree.session.machine;

/** Explores the charts as they are written. Throws if they break an invariant. */
export function learnProduct() {
  const edgesOf = (state) => {
    const reads = recordReads();
    if (breachIn(state)) return [];
    const edges = movesFrom(state).map((move) => ({ move, reads: recordReads(), result: apply(state, move) }));
    written.set(state.key, { reads, edges });
    return edges;
  };
  for (const input of inputs) checkInvariants(walk(startFrom(input), edgesOf));
}

/**
 * Explores the active mutant, with at most `budget` moves. Gives the invariant that it breaks as `breach`, or else its
 * `products` and the results of the moves that it `changed`. Gives neither if the budget runs out.
 */
export function prove({ trigger }, budget) {
  const changed = new Set();
  let left = budget;
  let breach;
  const make = (state, move) => {
    left--;
    const reads = recordReads();
    const result = apply(state, move);
    if (reads.has(trigger)) changed.add(result);
    if (!written.has(result.key)) breach ??= breachIn(result);
    return { move, result };
  };
  const edgesOf = (state) => {
    if (breach || left < 0) return [];
    const { reads, edges = [] } = written.get(state.key) ?? {};
    const keep = (edge) => (edge.reads.has(trigger) ? make(state, edge.move) : edge);
    if (reads && !reads.has(trigger)) return edges.map(keep);
    breach ??= breachIn(state);
    const known = new Map(edges.map((edge) => [JSON.stringify(edge.move), edge]));
    return movesFrom(state).map((move) => {
      const edge = known.get(JSON.stringify(move));
      return edge ? keep(edge) : make(state, move);
    });
  };
  const products = [];
  for (const input of inputs) {
    recordReads();
    const vertices = walk(startFrom(input), edgesOf);
    if (!breach && left < 0) return {};
    breach ??= INVARIANTS.find(({ isBad, breaches }) => !isBad && breaches(vertices).length > 0);
    if (breach) return { breach: `It is not true that ${breach.name}.` };
    products.push(vertices);
  }
  return { products, changed };
}
