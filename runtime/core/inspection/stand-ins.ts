import {
  type AnyActorLogic,
  type AnyActorRef,
  type AnyEventObject,
  type AnyMachineSnapshot,
  type InspectionEvent,
  type Snapshot,
  StateMachine,
} from 'xstate';
import { ReinsError } from '../../../machines/contract/index.js';
import { plainData } from '../../../machines/graph/plain-data.js';
import { definitionOf } from '../../../machines/graph/stately.js';

/** The actor behind each stand-in, since one filter may pass its events to another. */
const originals = new WeakMap<object, AnyActorRef>();

/**
 * What an inspector gets in place of a user's actors, their snapshots and their events. A real actor leads to its whole
 * system, and Stately's client reads the definition and the snapshot from it, so no part of one is passed on.
 */
export class StandIns {
  readonly #payloads: boolean;
  readonly #actors = new WeakMap<AnyActorRef, AnyActorRef>();
  readonly #logics = new WeakMap<AnyActorLogic, object>();

  constructor(payloads: boolean) {
    this.#payloads = payloads;
  }

  /** Whether an actor has had a stand-in. */
  knows(actor: AnyActorRef): boolean {
    return this.#actors.has(actor);
  }

  /** An inspection event with stand-ins for all that it holds. */
  inspectionOf(given: InspectionEvent): InspectionEvent {
    const { type, rootId, actorRef } = given;
    const copy: Record<string, unknown> = { type, rootId, actorRef: this.actorOf(actorRef as AnyActorRef) };
    if ('sourceRef' in given) copy.sourceRef = given.sourceRef && this.actorOf(given.sourceRef as AnyActorRef);
    if ('event' in given) copy.event = this.#eventOf(given.event);
    if ('snapshot' in given) copy.snapshot = this.#snapshotOf(given.snapshot);
    if ('action' in given) copy.action = { type: given.action.type, params: this.#dataOf(given.action.params) };
    if ('_transitions' in given) {
      copy._transitions = given._transitions.map(({ eventType, source, target }) => ({
        eventType,
        source: { id: source.id },
        target: target?.map(({ id }) => ({ id })),
      }));
    }
    return copy as unknown as InspectionEvent;
  }

  /** An actor's one stand-in. It has the fields that Stately's client reads. */
  actorOf(given: AnyActorRef): AnyActorRef {
    const actor = originals.get(given) ?? given;
    const known = this.#actors.get(actor);
    if (known) return known;
    const { id, sessionId, _parent: parent, logic } = actor as AnyActorRef & { logic?: AnyActorLogic };
    const standIn = {
      ...{ id, sessionId, _parent: parent && this.actorOf(parent), logic: logic && this.#logicOf(logic) },
      getSnapshot: () => this.#snapshotOf(actor.getSnapshot()),
      toJSON: () => ({ xstate$$type: 1, id }),
    } as unknown as AnyActorRef;
    this.#actors.set(actor, standIn);
    originals.set(standIn, actor);
    return standIn;
  }

  #logicOf(logic: AnyActorLogic): object {
    if (!(logic instanceof StateMachine)) return {};
    const copy = this.#logics.get(logic) ?? { config: definitionOf(logic, this.#payloads ? 'payloads' : 'none') };
    this.#logics.set(logic, copy);
    return copy;
  }

  #eventOf(event: AnyEventObject): object {
    if (this.#payloads) return { ...(plainData({ ...event }) as object), type: event.type };
    return { type: event.type, ...(event.error instanceof ReinsError && { error: this.#errorOf(event.error) }) };
  }

  #snapshotOf(snapshot: Snapshot<unknown>): object {
    const { status, output, error, context, value, tags, children } = snapshot as AnyMachineSnapshot;
    const common = { status, output: this.#dataOf(output), error: this.#errorOf(error) };
    // Only a machine's `value` is known to be made of names.
    if (!children || !tags) return { ...common, context: this.#dataOf(context) };
    const standIns = Object.entries<AnyActorRef | undefined>(children).flatMap(([id, child]) =>
      child ? [[id, this.actorOf(child)]] : [],
    );
    return {
      ...common,
      ...{ value, tags: [...tags], context: this.#dataOf(context) ?? {} },
      children: Object.fromEntries(standIns),
    };
  }

  #errorOf(error: unknown): unknown {
    return this.#dataOf(error) ?? (error instanceof ReinsError ? { code: error.code } : undefined);
  }

  #dataOf(value: unknown): unknown {
    return this.#payloads ? plainData(value) : undefined;
  }
}
