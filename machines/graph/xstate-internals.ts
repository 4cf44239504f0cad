import {
  type AnyActorLogic,
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyTransitionDefinition,
  and,
  createEmptyActor,
  type InspectionEvent,
} from 'xstate';

// Every use of a part of XState that its documentation does not promise.

/** The transitions that an inspection event reports as taken. */
export function transitionsTaken(event: InspectionEvent): AnyTransitionDefinition[] {
  return event.type === '@xstate.microstep' ? event._transitions : [];
}

/** Tells `listener` whose timer the system is about to set on its clock, which is given only a callback. */
export function beforeEachTimer(
  root: AnyActorRef,
  listener: (actor: AnyActorRef, event: AnyEventObject) => void,
): void {
  const { scheduler } = root.system;
  const { schedule } = scheduler;
  scheduler.schedule = (source, target, event, delay, id) => {
    listener(source, event);
    schedule(source, target, event, delay, id);
  };
}

/** An actor that XState has announced and has not given a snapshot yet, so that its id and its logic may still change. */
type Unborn = AnyActorRef & { id: string; logic: AnyActorLogic; options: { id?: string; input?: unknown } };

/** Tells `listener` of each actor that is made in a scope's system, until the result is called. */
export function beforeEachBirth({ system }: AnyActorScope, listener: (actor: Unborn) => void): () => void {
  return system.inspect(({ type, actorRef }) => type === '@xstate.actor' && listener(actorRef as Unborn)).unsubscribe;
}

/** Has `around` judge a transition, if it has a guard. `passes` runs that guard, of whatever form, on any context. */
export function aroundGuard(
  transition: AnyTransitionDefinition,
  around: (passes: (context: unknown) => boolean, context: unknown) => boolean,
): void {
  if (transition.guard === undefined) return;
  type Check = (snapshot: unknown, args: { context: unknown }, self: unknown) => boolean;
  const whole = and([transition.guard as never]) as unknown as { check: Check };
  const check: Check = (snapshot, args) =>
    around((context) => whole.check(snapshot, { ...args, context }, whole), args.context);
  transition.guard = Object.assign(() => false, { check });
}

/**
 * A scope in which a transition runs no action and starts no actor. It has a parent and a system of its own, so that
 * `sendParent` and a second use of a `systemId` both work. That system also finds the children of `from`.
 */
export function inertScope(onAction: AnyActorScope['actionExecutor'], from?: AnyMachineSnapshot): AnyActorScope {
  const self = createEmptyActor();
  self._parent = self;
  const { get } = self.system;
  const children = Object.values<{ systemId?: string } | undefined>(from?.children ?? {});
  self.system.get = (id) => get(id) ?? children.find((child) => child?.systemId === id);
  const ignore = (): void => {};
  return {
    self,
    id: self.id,
    sessionId: self.sessionId,
    system: self.system,
    logger: ignore,
    defer: ignore,
    emit: ignore,
    stopChild: ignore,
    actionExecutor: onAction,
  };
}
