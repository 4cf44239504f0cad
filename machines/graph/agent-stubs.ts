import type { AnyActorLogic, AnyActorRef, AnyActorScope, AnyMachineSnapshot, AnyStateMachine } from 'xstate';
import type { AskedQuestion } from './agent-samples.js';
import { stateNodes, transitionsOf } from './declared.js';
import type { StepKind } from './step-samples.js';
import { beforeEachBirth } from './xstate-internals.js';

/** What an actor of `agent-reins/actors` would have been started with. */
export interface AgentStub {
  kind: 'turn' | 'session' | 'ask' | StepKind;
  /** The schema of its answer. */
  output?: object;
  questions?: AskedQuestion[];
}

const stubs = new WeakMap<AnyActorRef, AgentStub>();

/** What a logic of `agent-reins/actors` says of itself. */
export function markOf(logic: unknown): AgentStub | undefined {
  return (logic as { reins?: AgentStub } | undefined)?.reins;
}

/** What a child stands for, if that is one of our actors. */
export function agentOf(child: AnyActorRef | undefined): AgentStub | undefined {
  return child && stubs.get(child);
}

/** Whether a machine names, invokes or spawns one of our actors. */
export function usesAgents(machine: AnyStateMachine): boolean {
  const nodes = stateNodes(machine);
  const inline = nodes.flatMap((node) => [node.config.invoke, node.entry, node.exit]).flat();
  const actions = nodes.flatMap(transitionsOf).flatMap((transition) => transition.actions);
  const { actors, actions: named } = machine.implementations;
  const sources = [...inline, ...actions, ...Object.values(named)].map((one) => (one as { src?: unknown })?.src);
  return [...Object.values(actors), ...sources].some(markOf);
}

/**
 * Has a machine put `stub` in place of each of our actors as it is made, however it is spawned. One without an id gets a
 * name, since XState's own differs in each run and a second `spawnChild` would hide the first.
 */
export function stubAgents(machine: AnyStateMachine, stub: AnyActorLogic): AnyStateMachine {
  const watching = (scope: AnyActorScope, before: object, step: () => AnyMachineSnapshot): AnyMachineSnapshot => {
    const named: Record<string, AnyActorRef> = {};
    const stop = beforeEachBirth(scope, (actor) => {
      const mark = markOf(actor.logic);
      if (!mark) return;
      const { output = mark.output, questions } = Object(actor.options.input) as Partial<AgentStub>;
      stubs.set(actor, { kind: mark.kind, output, questions });
      actor.logic = stub;
      if (actor.options.id !== undefined) return;
      let count = 1;
      while (`${mark.kind}:${count}` in { ...before, ...named }) count++;
      actor.id = `${mark.kind}:${count}`;
      named[actor.id] = actor;
    });
    try {
      const next = step();
      const { undefined: hidden, ...children } = next.children;
      return agentOf(hidden) ? { ...next, children: { ...children, ...named } } : next;
    } finally {
      stop();
    }
  };
  const { getInitialSnapshot, transition } = machine;
  machine.getInitialSnapshot = (scope, input) => watching(scope, {}, () => getInitialSnapshot(scope, input));
  machine.transition = (from, event, scope) => watching(scope, from.children, () => transition(from, event, scope));
  return machine;
}
