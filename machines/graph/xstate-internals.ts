import {
  type AnyActorRef,
  type AnyActorScope,
  type AnyEventObject,
  type AnyTransitionDefinition,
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

/**
 * A scope in which a transition runs no action and starts no actor. It has a parent and a system of its own, so that
 * `sendParent` and a second use of a `systemId` both work.
 */
export function inertScope(onAction: AnyActorScope['actionExecutor']): AnyActorScope {
  const self = createEmptyActor();
  self._parent = self;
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
