import {
  type AnyActorLogic,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  StateMachine,
} from 'xstate';
import { fieldsOf, parentOf, STOP } from '../xstate-internals.js';
import type { HeldEffects } from './held-effects.js';

// In a workflow, machines react to one another at once, which changes only their snapshots. Whatever reaches outside them
// waits for the commit: custom actions, and the start, the events and the stop of every actor that runs code of its own.

/** What gated logic needs of its actor's workflow. */
export interface Gate {
  readonly effects: HeldEffects;
  /** Whether the workflow has been stopped, so that an actor which has yet to start never does. */
  readonly isStopped: boolean;
  /** Gives a machine's snapshot with the children that XState has left out of it. */
  completed(self: AnyActorRef, snapshot: AnyMachineSnapshot): AnyMachineSnapshot;
  restore(logic: AnyActorLogic, persisted: unknown, scope: AnyActorScope): AnyMachineSnapshot;
}

/** The gate of each workflow's actor system. */
export const gates = new WeakMap<object, Gate>();

/** The event that has an actor fail with an error from outside its transitions. */
const FAIL = 'reins.fail';

const wrappers = new WeakMap<AnyActorLogic, AnyActorLogic>();
/** The scope of each leaf whose code has started and not been stopped. */
const running = new WeakMap<AnyActorRef, AnyActorScope>();
/** What each leaf has sent itself while its code starts. XState would deliver that afterwards, too. */
const starting = new WeakMap<AnyActorRef, (() => void)[]>();
/** The actors of which an effect has thrown. */
const broken = new WeakSet<AnyActorRef>();

/** A logic that behaves as the given one, but for when its effects run. */
export function gated(logic: AnyActorLogic): AnyActorLogic {
  if (!logic.start) return logic;
  const wrapper =
    wrappers.get(logic) ??
    Object.assign(Object.create(logic), logic instanceof StateMachine ? forMachine(logic) : forLeaf(logic));
  wrappers.set(logic, wrapper);
  return wrapper;
}

/** Has `send` give an actor an event: at once, or after the commit if the actor is a leaf, which runs code of its own. */
export function deliver(target: AnyActorRef, event: AnyEventObject, isOwn: boolean, send: () => void): void {
  if (isOwn) return void (starting.get(target)?.push(send) ?? send());
  const { logic } = fieldsOf(target);
  // A machine may send to an actor of another system.
  const gate = gates.get(target.system);
  const sendLate = (): void => {
    const [scope, snapshot] = [running.get(target), target.getSnapshot()];
    if (isBroken(target)) return;
    if (scope && snapshot.status === 'active') send();
    // It was stopped after this was sent, as by an exit action, and its code has yet to hear of that.
    else if (scope && snapshot.status === 'stopped') attempt(target, () => logic.transition(snapshot, event, scope));
  };
  if (gate && logic.start && !(logic instanceof StateMachine) && event.type !== FAIL) gate.effects.hold(sendLate);
  else send();
}

/** Has an actor fail, as if its transition had thrown. An error that comes too late for that is a warning. */
export function fail(actor: AnyActorRef, error: unknown): void {
  if (actor.getSnapshot().status === 'active') actor.send({ type: FAIL, error });
  else process.emitWarning(`An effect of "${actor.id}" failed after its end: ${error}`, { code: 'REINS_WORKFLOW' });
}

/** In XState nothing follows an action that throws. Here the effects after it are held already, so they are left out. */
function hold({ self, system }: AnyActorScope, effect: () => void, isCleanup?: boolean): void {
  gates.get(system)?.effects.hold(() => (isCleanup || !isBroken(self)) && attempt(self, effect), isCleanup);
}

function isBroken(actor: AnyActorRef | undefined): boolean {
  return actor !== undefined && (broken.has(actor) || isBroken(parentOf(actor)));
}

function attempt(actor: AnyActorRef, effect: () => void): void {
  try {
    effect();
  } catch (error) {
    broken.add(actor);
    fail(actor, error);
  }
}

function forMachine(logic: AnyActorLogic): Partial<AnyActorLogic> {
  const gating = (scope: AnyActorScope): AnyActorScope => ({
    ...scope,
    actionExecutor(action) {
      const { type, exec } = action;
      const isInternal = !exec || (type.startsWith('xstate.') && type !== 'xstate.log');
      scope.actionExecutor(isInternal ? action : { ...action, exec: (...args) => hold(scope, () => exec(...args)) });
    },
  });
  const gateOf = ({ system }: AnyActorScope): Gate => gates.get(system) as Gate;
  return {
    getInitialSnapshot: (scope, input) =>
      gateOf(scope).completed(scope.self, logic.getInitialSnapshot(gating(scope), input)),
    restoreSnapshot: (persisted, scope) => gateOf(scope).restore(logic, persisted, gating(scope)),
    transition(snapshot, event, scope) {
      const deferred: (() => void)[] = [];
      try {
        if (event.type === FAIL) throw event.error;
        const next = logic.transition(snapshot, event, { ...gating(scope), defer: (effect) => deferred.push(effect) });
        for (const effect of deferred) scope.defer(effect);
        return gateOf(scope).completed(scope.self, next);
      } catch (error) {
        // XState would leave the children of a machine that throws running.
        return { ...logic.transition(snapshot, { type: STOP }, scope), status: 'error', error };
      }
    },
  };
}

function forLeaf(logic: AnyActorLogic): Partial<AnyActorLogic> {
  return {
    start(snapshot, scope) {
      hold(scope, () => {
        if (gates.get(scope.system)?.isStopped) return;
        const early: (() => void)[] = [];
        starting.set(scope.self, early);
        try {
          logic.start?.(snapshot, scope);
        } finally {
          starting.delete(scope.self);
        }
        running.set(scope.self, scope);
        for (const send of early) if (scope.self.getSnapshot().status === 'active') send();
      });
    },
    transition(snapshot, event, scope) {
      if (event.type === FAIL) return { ...snapshot, status: 'error', error: event.error };
      if (event.type !== STOP) return logic.transition(snapshot, event, scope);
      hold(scope, () => running.delete(scope.self) && logic.transition(snapshot, event, scope), true);
      return { ...snapshot, status: 'stopped' };
    },
  };
}
