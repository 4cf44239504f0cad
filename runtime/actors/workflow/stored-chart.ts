import type { AnyActorRef, AnyStateMachine, AnyStateNode, StateValue } from 'xstate';
import { chartOf } from '../../../machines/graph/chart-data.js';
import { parentOf } from '../xstate-internals.js';
import { statesIn } from './stored-machine.js';

/** Thousands of workflows may run one machine, and then share the text. */
const charts = new WeakMap<AnyStateMachine, string>();

/** The JSON of a machine's chart, which lets a process without its code draw it. */
export function chartJsonOf(machine: AnyStateMachine): string {
  const json = charts.get(machine) ?? JSON.stringify(chartOf(machine));
  charts.set(machine, json);
  return json;
}

/**
 * The id of the state that an actor works for: the one that invokes it, or the child machine that it is in. For one that is
 * spawned, or that the machine itself invokes, it is the innermost state that holds all the active ones.
 */
export function stateServedBy(actor: AnyActorRef, machine: AnyStateMachine, value: StateValue): string {
  const parent = parentOf(actor);
  if (parent && parentOf(parent)) return stateServedBy(parent, machine, value);
  const active = statesIn(machine, value);
  const invoker = active.find(({ parent, invoke }) => parent && invoke.some(({ id }) => id === actor.id));
  return (invoker ?? active.find(({ type }) => type === 'parallel') ?? (active.at(-1) as AnyStateNode)).id;
}
