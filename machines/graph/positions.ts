import type { AnyEventObject, AnyMachineSnapshot, AnyStateMachine, AnyTransitionDefinition } from 'xstate';
import { messageOf } from '../contract/errors.js';
import { type Agents, agentMoves, agentsAfter, comesFromAgent, type Sent } from './agent-moves.js';
import { agentOf } from './agent-stubs.js';
import { delayOf, describeEvent, describeState, offeredEvents, resultOf, type Samples } from './steps.js';
import { inertScope, transitionsTaken } from './xstate-internals.js';

/** A machine's state, with what its snapshot does not show. */
export interface Position {
  snapshot: AnyMachineSnapshot;
  /** The timeouts and children of that state that have ended and cannot end again. Our actors are not among them. */
  spent: string[];
  agents: Agents;
  /** The transitions that the last event took. */
  taken: AnyTransitionDefinition[];
  /** How many events have led here. */
  depth: number;
}

/** Where a machine with stubs for children starts. */
export function begin(logic: AnyStateMachine, input: unknown): Position {
  try {
    const { snapshot, sent, taken } = observed((scope) => logic.getInitialSnapshot(scope, input));
    if (snapshot.status === 'error') throw snapshot.error;
    return { snapshot, spent: [], agents: agentsAfter(snapshot, sent), taken, depth: 0 };
  } catch (cause) {
    throw new Error(`The machine threw at its start: ${messageOf(cause)}. If it takes input, pass \`inputs\`.`, {
      cause,
    });
  }
}

/** All that can happen in a position. With `hasAgents`, the events of our actors are generated, and never bare. */
export function movesFrom({ snapshot, spent, agents }: Position, model: Samples, hasAgents: boolean): AnyEventObject[] {
  const { events = [], allow } = model;
  const offered = offeredEvents(snapshot, model).filter((event) => !spent.includes(sourceOf(event) ?? ''));
  if (!hasAgents || snapshot.status !== 'active') return offered;
  const given = (typeof events === 'function' ? events(snapshot) : events).map(({ type }) => type);
  const isPossible = (event: AnyEventObject): boolean => {
    const id = resultOf(event)?.id;
    return !comesFromAgent(event, snapshot) || (given.includes(event.type) && (id === undefined || id in agents));
  };
  const generated = agentMoves(snapshot, agents, given).filter((event) => allow?.(event, snapshot) ?? true);
  return [...offered.filter(isPossible), ...generated];
}

/** The position that an event leads to. No action or actor runs. */
export function advance(logic: AnyStateMachine, from: Position, event: AnyEventObject): Position {
  const { snapshot, spent } = from;
  try {
    const {
      snapshot: next,
      sent,
      taken,
      setAnew,
    } = observed((scope) => logic.transition(snapshot, event, scope), snapshot);
    for (const [id, child] of Object.entries(snapshot.children)) {
      if (next.children[id] !== child || agentOf(child as never)) setAnew.add(id);
    }
    const ended = [...spent, sourceOf(event) ?? []].flat().filter((source) => !setAnew.has(source));
    const agents = agentsAfter(next, sent, { ...from, event });
    return { snapshot: next, spent: ended.sort(), agents, taken, depth: from.depth + 1 };
  } catch (cause) {
    throw new Error(
      `In ${describeState(snapshot)}, the machine threw on "${describeEvent(event)}": ${messageOf(cause)}. ` +
        `If it reads a payload, add a sample of type "${event.type}" to \`events\`.`,
      { cause },
    );
  }
}

/** Makes one step, and notes what its actions would have done. */
function observed(
  step: (scope: ReturnType<typeof inertScope>) => AnyMachineSnapshot,
  from?: AnyMachineSnapshot,
): Pick<Position, 'snapshot' | 'taken'> & { sent: Sent[]; setAnew: Set<string> } {
  const [sent, taken, setAnew] = [[] as Sent[], [] as AnyTransitionDefinition[], new Set<string>()];
  const scope = inertScope(({ type, params }) => {
    if (type === 'xstate.cancel') setAnew.add((params as { sendId: string }).sendId);
    if (type === 'xstate.sendTo') sent.push(params as Sent);
  }, from);
  scope.system.inspect((event) => taken.push(...transitionsTaken(event)));
  return { snapshot: step(scope), sent, taken, setAnew };
}

/** The timer or the child that an event comes from. */
function sourceOf(event: AnyEventObject): string | undefined {
  return delayOf(event) === undefined ? resultOf(event)?.id : event.type;
}
