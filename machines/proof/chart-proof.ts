import { type AnyEventObject, type AnyMachineSnapshot, type AnyStateMachine, getNextTransitions } from 'xstate';
import { explore, type Vertex, wayTo } from '../graph/explore.js';
import { delayOf, describeEvent, describeState, resultOf } from '../graph/steps.js';
import { inertScope } from '../graph/xstate-internals.js';
import { stranded } from './stranded.js';

// Proves a chart that runs alone. Its world makes every move whether or not the chart listens for it, and keeps a ledger of
// what has happened and what the chart has done. No rule takes the chart's word for where it is.

/** One event, and what the chart did about it. */
export interface Reaction {
  event: AnyEventObject;
  /** The event in a few words: its type, `after`, or a step's end such as `save done`. */
  trigger: string;
  /** The parameters of each run of an action. */
  ran(action: string): unknown[];
  started(step: string): boolean;
  /** The steps that were under way before, and those that are afterwards. */
  wasRunning: string[];
  running: string[];
  hasTimer: boolean;
  snapshot: AnyMachineSnapshot;
}

/** A reaction, with the ledger before and after it. */
export type Moment<Ledger> = Reaction & { was: Ledger; now: Ledger };

/** A chart, its world, and what holds for the two. */
export interface ChartProof<Ledger> {
  machine: AnyStateMachine;
  starts: { input?: unknown; ledger: Ledger }[];
  /** What can happen besides a timeout. The end of a step counts only while that runs. */
  events(ledger: Ledger, snapshot: AnyMachineSnapshot): AnyEventObject[];
  record(ledger: Ledger, reaction: Reaction): Ledger;
  /** The part of context that tells states apart. Default: all of it. */
  view?(context: AnyMachineSnapshot['context']): unknown;
  /** By name, what is true of every move. */
  rules: Record<string, (moment: Moment<Ledger>) => boolean>;
}

const CAN_END = 'it can always end';

/** The names of all that `proveChart` checks. */
export function invariantsOf({ rules }: Pick<ChartProof<never>, 'rules'>): string[] {
  return [...Object.keys(rules), CAN_END];
}

/** Explores a chart in its world, and counts that. Throws with a shortest trace to a breach. */
export function proveChart<Ledger>(proof: ChartProof<Ledger>): { states: number; edges: number } {
  const vertices = proof.starts.flatMap(({ input, ledger }) => {
    const graph = exploreFrom(proof, react(proof, { now: ledger, running: [] }, { type: 'xstate.init', input }));
    const refute = (name: string | undefined, way: Vertex<State<Ledger>, AnyEventObject> | undefined): void => {
      if (!way) return;
      const lines = wayTo(way).map(
        ({ move, result }) => `\n  ${describeEvent(move)} → ${describeState(result.snapshot)}`,
      );
      throw new Error(
        `It is not true of ${proof.machine.id} that ${name}. From ${JSON.stringify(input) ?? 'its start'}:${lines.join('')}`,
      );
    };
    const broken = graph.find(({ state }) => state.breach);
    refute(broken?.state.breach, broken);
    refute(CAN_END, stranded(graph, hasEnded)[0]);
    return graph;
  });
  return { states: vertices.length, edges: vertices.reduce((sum, { edges }) => sum + edges.length, 0) };
}

type State<Ledger> = Moment<Ledger> & { breach?: string };

const hasEnded = ({ snapshot }: Pick<Reaction, 'snapshot'>): boolean => snapshot.status !== 'active';

const timeoutsIn = (snapshot: AnyMachineSnapshot): AnyEventObject[] =>
  getNextTransitions(snapshot)
    .map(({ eventType: type }) => ({ type }))
    .filter((event) => delayOf(event) !== undefined);

function exploreFrom<Ledger>(proof: ChartProof<Ledger>, start: State<Ledger>): Vertex<State<Ledger>, AnyEventObject>[] {
  let isRefuted = false;
  return explore<State<Ledger>, AnyEventObject>({
    start,
    keyOf: ({ snapshot: { value, status, context }, now, running, breach }) =>
      JSON.stringify([value, status, proof.view?.(context) ?? context, now, running, breach]),
    movesFrom(state) {
      const { snapshot, now, running, breach } = state;
      // A broken chart may have no end of states.
      isRefuted ||= breach !== undefined;
      if (isRefuted || hasEnded(state)) return [];
      const isDue = (event: AnyEventObject): boolean => !resultOf(event) || running.includes(resultOf(event)?.id ?? '');
      return [...proof.events(now, snapshot).filter(isDue), ...timeoutsIn(snapshot)];
    },
    apply: (state, event) => react(proof, state, event),
    limit: 200_000,
  });
}

function react<Ledger>(
  { machine, record, rules }: ChartProof<Ledger>,
  from: { now: Ledger; running: string[]; snapshot?: AnyMachineSnapshot },
  event: AnyEventObject,
): State<Ledger> {
  const actions: { type: string; params: unknown }[] = [];
  const scope = inertScope((action) => actions.push(action));
  const snapshot: AnyMachineSnapshot = from.snapshot
    ? machine.transition(from.snapshot, event, scope)
    : machine.getInitialSnapshot(scope, event.input);
  const result = resultOf(event);
  const started = (id: string): boolean =>
    !!snapshot.children[id] && snapshot.children[id] !== from.snapshot?.children[id];
  const goesOn = (id: string): boolean => !!snapshot.children[id] && from.running.includes(id) && id !== result?.id;
  const isActive = !hasEnded({ snapshot });
  const reaction: Reaction = {
    ...{ event, snapshot, started, wasRunning: from.running },
    trigger: result ? `${result.id} ${result.status}` : delayOf(event) === undefined ? event.type : 'after',
    ran: (name) => actions.filter(({ type }) => type === name).map(({ params }) => params),
    running: Object.keys(snapshot.children)
      .filter((id) => isActive && (started(id) || goesOn(id)))
      .sort(),
    hasTimer: isActive && timeoutsIn(snapshot).length > 0,
  };
  const moment = { ...reaction, was: from.now, now: record(from.now, reaction) };
  return { ...moment, breach: Object.keys(rules).find((name) => !rules[name]?.(moment)) };
}

/** Whether an action ran once if it was due, and otherwise not at all. */
export function ranIf({ ran }: Reaction, action: string, isDue: boolean): boolean {
  return ran(action).length === Number(isDue);
}
