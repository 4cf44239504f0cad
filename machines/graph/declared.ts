import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate';
import { describeTrigger } from './steps.js';

/** Every state of a machine, its root first. */
export function stateNodes(machine: AnyStateMachine): AnyStateNode[] {
  const below = (node: AnyStateNode): AnyStateNode[] => [node, ...Object.values(node.states).flatMap(below)];
  return below(machine.root);
}

/** The transitions that one state declares: on events, timeouts and actors' results, and the eventless ones. */
export function transitionsOf(node: AnyStateNode): AnyTransitionDefinition[] {
  return [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
}

/** The name of every transition that a machine declares. */
export function declaredTransitions(machine: AnyStateMachine): string[] {
  return stateNodes(machine).flatMap(transitionsOf).map(nameOf);
}

/** A name that is unique within a machine, and the same in each copy of it. */
export function nameOf(transition: AnyTransitionDefinition): string {
  const { source, target } = transition;
  const label = labelOf(transition);
  const twins = transitionsOf(source).filter((other) => labelOf(other) === label);
  const position = twins.length > 1 ? ` #${twins.indexOf(transition) + 1}` : '';
  return `${source.id}: ${label}${position}${target ? ` → ${target.map((node) => node.id).join(', ')}` : ''}`;
}

/** What sets a transition off, with its guard. */
export function labelOf({ eventType, guard }: AnyTransitionDefinition): string {
  const trigger = describeTrigger(eventType);
  if (guard === undefined) return trigger;
  if (typeof guard === 'string') return `${trigger} [${guard}]`;
  // An inline function takes the name of its property.
  if (typeof guard === 'function') return `${trigger} [${guard.name || 'guard'}]`;
  return `${trigger} [${guard.type}${typeof guard.params === 'string' ? ` ${guard.params}` : ''}]`;
}
