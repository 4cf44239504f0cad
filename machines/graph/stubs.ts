import {
  type ActorLogic,
  type AnyActorRef,
  type AnyEventObject,
  type AnyStateMachine,
  type AnyStateNode,
  type Snapshot,
  StateMachine,
} from 'xstate';
import { markOf, stubAgents } from './agent-stubs.js';
import { resultOf } from './steps.js';

const SETTLE = 'stub.settle';

/** An actor that does nothing until it is told how to end. Unlike a promise, it then ends at once. */
const stub: ActorLogic<Snapshot<unknown>, AnyEventObject> = {
  getInitialSnapshot: () => ({ status: 'active', output: undefined, error: undefined }),
  transition: (snapshot, event) => (event.type === SETTLE ? event.snapshot : snapshot),
  getPersistedSnapshot: (snapshot) => snapshot,
};

/** A copy of a machine with a stub for every child actor. */
export function stubChildren(machine: AnyStateMachine): AnyStateMachine {
  const named = Object.entries(machine.implementations.actors).map(([name, logic]) => [name, stubFor(logic)]);
  const implementations = { ...machine.implementations, actors: Object.fromEntries(named) };
  return stubAgents(new StateMachine(stubInvokes(machine.root), implementations), stub);
}

/** A copy of a tree of machines with a stub for every actor that is not a machine. */
export function stubLeaves(machine: AnyStateMachine): AnyStateMachine {
  const actors = Object.entries(machine.implementations.actors).map(([name, logic]) => [
    name,
    logic instanceof StateMachine ? stubLeaves(logic) : stub,
  ]);
  return machine.provide({ actors: Object.fromEntries(actors) });
}

/** Whether an actor is a stub that has not ended. */
export function isOpenStub(actor: AnyActorRef | undefined): boolean {
  return actor?.src !== undefined && !('machine' in actor.getSnapshot()) && actor.getSnapshot().status === 'active';
}

/** Sends an event to an actor. A child's result is not sent but brought about, so that XState itself reports it. */
export function cause(actor: AnyActorRef, event: AnyEventObject): void {
  const result = resultOf(event);
  const child: AnyActorRef | undefined = result && actor.getSnapshot().children[result.id];
  if (!result) actor.send(event);
  else if (!isOpenStub(child)) throw new Error(`The actor "${result.id}" is not running.`);
  else child?.send({ type: SETTLE, snapshot: { status: result.status, output: event.output, error: event.error } });
}

/** `provide` cannot replace an inline `src`. A stub's own snapshots mean nothing, so `onSnapshot` takes samples. */
function stubInvokes(node: AnyStateNode): AnyStateNode['config'] {
  const on: Record<string, unknown> = { ...node.config.on };
  const invoke = [node.config.invoke ?? []].flat().map(({ onSnapshot, ...config }, index) => {
    if (onSnapshot) on[`xstate.snapshot.${node.invoke[index]?.id}`] = onSnapshot;
    const { src } = config;
    return { ...config, src: stubFor(typeof src === 'string' ? node.machine.implementations.actors[src] : src) };
  });
  const states = Object.entries(node.states).map(([key, child]) => [key, stubInvokes(child)]);
  return { ...node.config, on, invoke, states: Object.fromEntries(states) } as AnyStateNode['config'];
}

/** Ours stay until `stubAgents` has seen their input. */
function stubFor(logic: unknown): unknown {
  return markOf(logic) ? logic : stub;
}
