import type { AnyActorLogic, AnyActorRef, AnyEventObject, AnyStateMachine, InspectionEvent } from 'xstate';

// Every use that the actors make of a part of XState that its documentation does not promise.

/** What an actor's system sets its delayed events with. */
export interface Scheduler {
  schedule(source: AnyActorRef, target: AnyActorRef, event: AnyEventObject, delay: number, id?: string): void;
  cancel(source: AnyActorRef, id: string): void;
  cancelAll(source: AnyActorRef): void;
}

type Relay = (source: AnyActorRef | undefined, target: AnyActorRef, event: AnyEventObject) => void;

interface System {
  _relay: Relay;
  _sendInspectionEvent(event: InspectionEvent): void;
}

const systemOf = (actor: AnyActorRef): System => actor.system as unknown as System;

/** The fields of an actor that may be changed while XState announces it to an inspector, before it has a snapshot. */
export interface Unborn {
  id: string;
  logic: AnyActorLogic;
  options: { id?: string; input?: unknown; syncSnapshot?: boolean };
  systemId?: string;
}

/** The event with which XState stops an actor. */
export const STOP = 'xstate.stop';

/** See `Unborn`. */
export function fieldsOf(actor: AnyActorRef): Unborn {
  return actor as unknown as Unborn;
}

/** The actor that has invoked or spawned this one. */
export function parentOf(actor: AnyActorRef): AnyActorRef | undefined {
  return actor._parent === actor ? undefined : actor._parent;
}

/** Sends an event so that an inspector shows who sent it. */
export const relay: Relay = (source, target, event) => systemOf(target)._relay(source, target, event);

/** Has every event of a system go through `around`, which passes it on with `next`. */
export function interceptEvents(root: AnyActorRef, around: (next: Relay, ...message: Parameters<Relay>) => void): void {
  const system = systemOf(root);
  const { _relay: next } = system;
  system._relay = (source, target, event) => around(next, source, target, event);
}

/** Replaces the scheduler of a system that has set no timer yet. */
export function useScheduler(root: AnyActorRef, scheduler: Scheduler): void {
  root.system.scheduler = scheduler;
}

/** The logic that the `src` of a machine's child names. An inline one is named after its place. */
export function logicNamed(machine: AnyStateMachine, src: string): AnyActorLogic | undefined {
  const [, index, stateId] = /^xstate\.invoke\.(\d+)\.(.*)/s.exec(src) ?? [];
  if (stateId === undefined) return machine.implementations.actors[src] as AnyActorLogic | undefined;
  return [machine.getStateNodeById(stateId).config.invoke].flat()[Number(index)]?.src as AnyActorLogic | undefined;
}

const withHiddenInput = new WeakSet<object>();

/** Keeps an actor's input from inspectors, which get it in its first event and in the action that spawns it. */
export function hideInput(actor: AnyActorRef): void {
  const system = systemOf(actor);
  const { options } = fieldsOf(actor);
  options.input = undefined;
  withHiddenInput.add(actor);
  if (withHiddenInput.has(system)) return;
  withHiddenInput.add(system);
  const { _sendInspectionEvent: send } = system;
  system._sendInspectionEvent = (event) => {
    const params = event.type === '@xstate.action' ? (event.action.params as { actorRef?: object }) : undefined;
    if (event.type !== '@xstate.action' || !params?.actorRef || !withHiddenInput.has(params.actorRef))
      return send(event);
    send({ ...event, action: { ...event.action, params: { ...params, input: undefined } } });
  };
}
