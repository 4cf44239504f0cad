import type { AnyActorRef, AnyStateMachine, AnyStateNode } from 'xstate';
import { logicNamed } from '../xstate-internals.js';
import {
  declaredBy,
  logicKindOf,
  type StoredChild,
  type StoredMachine,
  type StoredTimer,
  statesIn,
} from './stored-machine.js';

/** Why a stored machine cannot go on under today's code. */
export class Misfit extends Error {}

/** A child that is to start, since its `invoke` is new. */
export type NewChild = Pick<StoredChild, 'src' | 'systemId' | 'syncSnapshot'> & {
  input: unknown;
  snapshot?: undefined;
};

/** A stored machine, brought in line with today's code. */
export type Refitted = Omit<StoredMachine, 'children'> & { children: Record<string, StoredChild | NewChild> };

/** The event that an `input` or a delay gets when no event has led to it. */
const INIT = { type: 'xstate.init' };

/**
 * Fits a stored machine to the code that is to carry it on. The invokes and `after`s that its states have gained start, and
 * those that they have lost are dropped. Throws a `Misfit` where only the machine's author can know what should happen.
 */
export function refit(machine: AnyStateMachine, stored: StoredMachine, self: AnyActorRef, now: number): Refitted {
  statesIn(machine, stored.value, (path) => {
    throw new Misfit(`is in the state "${path}", which the machine "${machine.id}" no longer has`);
  });
  const { value, status } = machine.resolveState({ value: stored.value, context: stored.context });
  if (status === 'done') throw new Misfit(`is in the state ${JSON.stringify(value)}, which is now final`);
  const states = statesIn(machine, value);
  const [before, declared] = [new Set(stored.declared), new Set(declaredBy(states))];
  const isDropped = (id: string): boolean => before.has(id) && !declared.has(id);
  const scope = { context: stored.context, event: INIT, self, system: self.system };

  const children: Refitted['children'] = Object.fromEntries(
    Object.entries(stored.children).filter(([id]) => !isDropped(id)),
  );
  for (const { id, src, systemId, onSnapshot, input } of states.flatMap(({ invoke }) => invoke)) {
    const placed = { src: src as string, systemId, syncSnapshot: onSnapshot !== undefined };
    if (children[id]) children[id] = { ...children[id], ...placed };
    else if (!before.has(id)) children[id] = { ...placed, input: evaluate(input, scope, `the invoke "${id}"`) };
  }
  for (const [id, child] of Object.entries(children)) {
    const logic = logicNamed(machine, child.src);
    if (!logic) throw new Misfit(`runs the actor "${child.src}", which the machine "${machine.id}" no longer has`);
    if ('kind' in child && child.kind !== logicKindOf(logic))
      throw new Misfit(`runs "${id}", which is now another kind of actor`);
  }

  const timersOf = (state: AnyStateNode): StoredTimer[] => {
    // A delay that has been changed counts from when its state was entered.
    const { setAt = now } = stored.timers.find(({ id }) => before.has(id) && id.endsWith(`.${state.id}`)) ?? {};
    const added = new Map(
      state.after.filter(({ eventType }) => !before.has(eventType)).map((one) => [one.eventType, one.delay]),
    );
    return [...added].map(([id, delay]) => {
      const ms = evaluate(
        typeof delay === 'string' ? machine.implementations.delays[delay] : delay,
        scope,
        `the delay "${delay}"`,
      );
      return { id, event: { type: id }, setAt, dueAt: setAt + (Number(ms) || 0) };
    });
  };
  const timers = [...stored.timers.filter(({ id }) => !isDropped(id)), ...states.flatMap(timersOf)];
  return { ...stored, value, children, timers };
}

function evaluate(given: unknown, scope: object, subject: string): unknown {
  try {
    return typeof given === 'function' ? given(scope) : given;
  } catch (cause) {
    throw new Misfit(`has gained ${subject}, which cannot be worked out from its context`, { cause });
  }
}
