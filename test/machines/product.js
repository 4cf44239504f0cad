import { exploreLifecycle, lifecycleModels } from 'agent-reins/graph';
import { checkInvariants, isBreach } from '../../dist/bundle/internals.js';

let explored;
let proved;

/** The product's vertices for each input. They are kept, as exploring takes seconds. */
export function products() {
  explored ??= lifecycleModels.session.inputs.map((input) => exploreLifecycle({ inputs: [input], until: isBreach }));
  return explored;
}

/** The product's counts of `states` and `edges`. Throws if an invariant fails. */
export function provedProduct() {
  proved ??= checkInvariants(products().flat());
  return proved;
}

/** Frees the product's hundreds of megabytes. A worker that kept them would take several times as long to start a program. */
export function forgetProducts() {
  explored = undefined;
}

/** A graph as `exploreLifecycle` gives it, from edges that may be known already. `edgesOf` gives each `move` and `result`. */
export function walk(start, edgesOf) {
  const vertices = new Map([[start.key, { state: start, edges: [] }]]);
  for (const from of vertices.values()) {
    for (const { move, result } of edgesOf(from.state)) {
      const edge = { from, move, result, to: vertices.get(result.key) };
      if (!edge.to) {
        edge.to = { state: result, via: edge, edges: [] };
        vertices.set(result.key, edge.to);
      }
      from.edges.push(edge);
    }
  }
  return [...vertices.values()];
}
