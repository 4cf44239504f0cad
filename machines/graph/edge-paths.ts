import type { AnyEventObject, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import { messageOf } from '../contract/errors.js';
import { explore, wayTo } from './explore.js';
import { delayOf, describeEvent, describeState, offeredEvents, resultOf, type Samples } from './steps.js';
import { stubChildren } from './stubs.js';
import { inertScope } from './xstate-internals.js';

/** What a traversal needs to know beside the machine. */
export interface Model extends Samples {
  /** The machine is explored from each. Default: one start, with no input. */
  inputs?: readonly unknown[];
  /** The part of context that tells states apart. It must be finite, and JSON. Default: all of it. */
  view?(context: AnyMachineSnapshot['context']): unknown;
  /** The most edges for each input. Default: 50 000. */
  limit?: number;
}

/** A way through a machine, which ends with the edge that it is for. */
export interface Path {
  name: string;
  input: unknown;
  start: AnyMachineSnapshot;
  /** Each event, and the state that it leads to. */
  steps: { event: AnyEventObject; snapshot: AnyMachineSnapshot }[];
}

/** The last two are those of Reins' own models, which can be passed as they are. */
const OPTIONS = ['events', 'inputs', 'view', 'allow', 'check', 'limit', 'machine', 'fromParent'];

/** A machine's state, with the timeouts and children of that state that have ended and cannot end again. */
interface Position {
  snapshot: AnyMachineSnapshot;
  spent: string[];
}

/**
 * One path for each edge of a machine's graph, and one for each start. Timeouts and the results of child actors are
 * edges too. No action or actor runs.
 */
export function edgePaths(machine: AnyStateMachine, model: Model = {}): Path[] {
  const unknown = Object.keys(model).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new Error(`There is no option "${unknown}". Use one of: ${OPTIONS.slice(0, -2).join(', ')}.`);
  const { inputs = [undefined], limit = 50_000 } = model;
  const logic = stubChildren(machine);
  return inputs.flatMap((input, index) => {
    const start = begin(logic, input);
    const vertices = explore<Position, AnyEventObject>({
      start: { snapshot: start, spent: [] },
      keyOf: ({ snapshot, spent }) => `${stateKey(snapshot, model)}${spent}`,
      movesFrom: ({ snapshot, spent }) =>
        offeredEvents(snapshot, model).filter((event) => !spent.includes(sourceOf(event) ?? '')),
      apply: (position, event) => advance(logic, position, event),
      limit,
    });
    const ways = [[], ...vertices.flatMap((vertex) => vertex.edges.map((edge) => [...wayTo(vertex), edge]))];
    return ways.map((way): Path => {
      const steps = way.map(({ move, result }) => ({ event: move, snapshot: result.snapshot }));
      const story = [inputs.length > 1 ? `input ${index + 1}` : 'start', ...way.map(({ move }) => describeEvent(move))];
      return { name: `${story.join(', ')} → ${describeState(steps.at(-1)?.snapshot ?? start)}`, input, start, steps };
    });
  });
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

function begin(logic: AnyStateMachine, input: unknown): AnyMachineSnapshot {
  try {
    const snapshot = logic.getInitialSnapshot(
      inertScope(() => {}),
      input,
    );
    if (snapshot.status === 'error') throw snapshot.error;
    return snapshot;
  } catch (cause) {
    throw new Error(`The machine threw at its start: ${messageOf(cause)}. If it takes input, pass \`inputs\`.`, {
      cause,
    });
  }
}

function advance(logic: AnyStateMachine, { snapshot, spent }: Position, event: AnyEventObject): Position {
  const setAnew = new Set<string>();
  const scope = inertScope(({ type, params }) => {
    if (type === 'xstate.cancel') setAnew.add((params as { sendId: string }).sendId);
  });
  try {
    const next: AnyMachineSnapshot = logic.transition(snapshot, event, scope);
    for (const [id, child] of Object.entries(snapshot.children)) if (next.children[id] !== child) setAnew.add(id);
    const ended = [...spent, sourceOf(event) ?? []].flat();
    return { snapshot: next, spent: ended.filter((source) => !setAnew.has(source)).sort() };
  } catch (cause) {
    throw new Error(
      `In ${describeState(snapshot)}, the machine threw on "${describeEvent(event)}": ${messageOf(cause)}. ` +
        `If it reads a payload, add a sample of type "${event.type}" to \`events\`.`,
      { cause },
    );
  }
}

/** The timer or the child that an event comes from. */
function sourceOf(event: AnyEventObject): string | undefined {
  return delayOf(event) === undefined ? resultOf(event)?.id : event.type;
}
