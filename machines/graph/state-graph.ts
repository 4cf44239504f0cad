import type { AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { agentsKey } from './agent-moves.js';
import { usesAgents } from './agent-stubs.js';
import { declaredTransitions } from './declared.js';
import { explore, type Vertex } from './explore.js';
import { GuardReads } from './guard-reads.js';
import { advance, begin, movesFrom, type Position } from './positions.js';
import type { Samples } from './steps.js';
import { stubChildren } from './stubs.js';

/** What a traversal needs to know beside the machine. */
export interface Model extends Samples {
  /** The inputs to start the machine from. Default: one start, with no input. */
  inputs?: readonly unknown[];
  /**
   * Gives the part of context that tells states apart, for a context that holds a counter, a list or a time. It must be
   * finite, and JSON. Default: all of the context, or in a machine with Reins' actors, what its guards read.
   */
  view?(context: AnyMachineSnapshot['context']): unknown;
  /** The most edges for each input. Default: 50 000. */
  limit?: number;
}

/** A state of a machine's graph. */
export type StateVertex = Vertex<Position, AnyEventObject>;

/** The states that a machine reaches. */
export interface StateGraph extends Pick<Model, 'view'> {
  /** For each input, the states nearest first. */
  starts: { input: unknown; vertices: StateVertex[] }[];
  /** The positions at the edge of a graph that was too large to follow to its end. */
  unexplored: Set<Position>;
}

/** Where a search stops: after so many edges, or so many steps from the start. */
interface Budget {
  edges: number;
  depth: number;
}

/** The last two are those of Reins' own models, which can be passed as they are. */
const OPTIONS = ['events', 'inputs', 'view', 'allow', 'check', 'limit', 'strict', 'machine', 'fromParent'];
const DEFAULT_LIMIT = 50_000;
/** A first search is enough if every transition fires in it. */
const FIRST_BUDGET: Budget = { edges: 10_000, depth: 30 };
const MAX_DEPTH = 300;
/** A guard that reads a growing list would reveal another item in each pass. */
const MAX_PASSES = 8;

/** Explores a machine. No action or actor runs. */
export function stateGraph(machine: AnyStateMachine, model: Model): StateGraph {
  const unknown = Object.keys(model).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new Error(`There is no option "${unknown}". Use one of: ${OPTIONS.slice(0, -2).join(', ')}.`);
  const logic = stubChildren(machine);
  const hasAgents = usesAgents(machine);
  return hasAgents && !model.view ? searchForView(logic, model) : graphOf(logic, model, hasAgents);
}

/** The same text for states that a model takes to be the same. */
export function stateKey({ value, status, context, historyValue }: AnyMachineSnapshot, { view }: Model): string {
  const history = Object.entries(historyValue).map(([id, nodes]) => [id, nodes.map((node) => node.id)]);
  const plain = (_: string, item: { xstate$$type?: unknown; id?: string }): unknown => {
    // An actor that is spawned without an id gets a new number each time.
    if (item?.xstate$$type) return item.id?.replace(/^x:\d+$/, 'actor');
    return item instanceof Set || item instanceof Map ? [...item] : item;
  };
  return JSON.stringify({ value, status, context: view ? view(context) : context, history }, plain);
}

/**
 * A machine with agents keeps their texts and errors, so its whole context would make an endless graph. States are told
 * apart by what guards read, and by its counters too if a transition is missed, as when `enqueueActions` decides.
 */
function searchForView(logic: AnyStateMachine, model: Model): StateGraph {
  const { limit = DEFAULT_LIMIT } = model;
  const declared = declaredTransitions(logic).length;
  const reads = new GuardReads(logic);
  const settled = (budget: Budget, more: (context: object) => unknown, passes = MAX_PASSES): StateGraph => {
    const [known, read] = [reads.size, reads.view()];
    const graph = graphOf(logic, { ...model, view: (context) => [read(context), more(context)] }, true, budget);
    return reads.size === known || passes === 1 ? graph : settled(budget, more, passes - 1);
  };
  const search = (more: (context: object) => unknown): StateGraph => {
    const small = settled({ ...FIRST_BUDGET, edges: Math.min(FIRST_BUDGET.edges, limit) }, more);
    return small.unexplored.size > 0 && firedIn(small) < declared
      ? settled({ edges: limit, depth: MAX_DEPTH }, more)
      : small;
  };
  const plain = search(() => null);
  if (firedIn(plain) === declared) return plain;
  const counted = search(countersOf);
  return firedIn(counted) > firedIn(plain) ? counted : plain;
}

/** With a `budget`, the search stops there. Without one, it fails at the model's limit. */
function graphOf(logic: AnyStateMachine, model: Model, hasAgents: boolean, budget?: Budget): StateGraph {
  const { inputs = [undefined], limit = DEFAULT_LIMIT, view } = model;
  const unexplored = new Set<Position>();
  const starts = inputs.map((input) => {
    let edges = 0;
    const vertices = explore<Position, AnyEventObject>({
      start: begin(logic, input),
      keyOf: ({ snapshot, spent, agents }) => `${stateKey(snapshot, model)}${spent}${agentsKey(agents)}`,
      movesFrom(position) {
        const isBeyond = budget !== undefined && (edges >= budget.edges || position.depth >= budget.depth);
        if (isBeyond && position.snapshot.status === 'active') unexplored.add(position);
        const moves = isBeyond ? [] : movesFrom(position, model, hasAgents);
        edges += moves.length;
        return moves;
      },
      apply: (position, event) => advance(logic, position, event),
      limit: budget === undefined ? limit : Number.POSITIVE_INFINITY,
    });
    return { input, vertices };
  });
  return { starts, unexplored, view };
}

function firedIn({ starts }: StateGraph): number {
  const vertices = starts.flatMap((start) => start.vertices);
  const positions = vertices.flatMap(({ state, edges }) => [state, ...edges.map(({ result }) => result)]);
  return new Set(positions.flatMap(({ taken }) => taken)).size;
}

/** Times and sums of tokens count for nothing here, and would differ in a replay or grow for ever. */
function countersOf(context: object): unknown[] {
  return Object.values(context).map((value) => {
    const count = Array.isArray(value) ? value.length : value;
    return typeof count === 'boolean' || (Number.isInteger(count) && Math.abs(count) <= 10) ? count : null;
  });
}
