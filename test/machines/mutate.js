import { sessionMachine } from 'agent-reins/machines';
import { StateMachine } from 'xstate';

/** A copy of a machine in which `change` has edited the config of the state at a path such as `active.queued`. */
export function mutate(machine, path, change) {
  const config = copy(machine.config);
  change(path.split('.').reduce((state, key) => (key ? state.states[key] : state), config));
  return new StateMachine(config, machine.implementations);
}

/** `sessionMachine`, with one machine of its tree replaced by a mutant. */
export function mutateTree(id, path, change, machine = sessionMachine) {
  if (machine.id === id) return mutate(machine, path, change);
  const children = Object.entries(machine.implementations.actors).filter(([, logic]) => logic instanceof StateMachine);
  return machine.provide({
    actors: Object.fromEntries(children.map(([name, logic]) => [name, mutateTree(id, path, change, logic)])),
  });
}

function copy(value) {
  if (Array.isArray(value)) return value.map(copy);
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
}
