import { type AnyActorRef, type InspectionEvent, type Observer, toObserver } from 'xstate';
import { z } from 'zod';
import { isolate } from '../events/isolate.js';
import { parse } from '../options/parse.js';
import { StandIns } from './stand-ins.js';

/** What XState takes as `inspect`. */
export type Inspector = Observer<InspectionEvent> | ((event: InspectionEvent) => void);

/** What an inspector gets of your machines. */
export interface InspectorFilter {
  /** Whether it gets their context, inputs, outputs, errors and event payloads, but for secret options. Default: false. */
  payloads?: boolean | undefined;
}

/** An inspector behind a filter. */
export interface FilteredInspector {
  next(event: InspectionEvent): void;
}

/** Checks an `Inspector`. */
export const inspectorShape = z.custom<Inspector>(
  (value) => typeof value === 'function' || typeof Object(value).next === 'function',
  "expected a function or an observer, such as an inspector's `inspect`",
);

/** The actor system of each session and journal, with the user's actor that runs the session if there is one. */
export const ownSystems = new WeakMap<object, AnyActorRef | undefined>();

const filterOptions = z.strictObject({ payloads: z.boolean().optional() });
const filters = new WeakSet<object>();
/** The events that each inspector has had, since a workflow and its runtime may both be given the same one. */
const delivered = new WeakMap<Inspector, WeakSet<InspectionEvent>>();

/**
 * Puts an inspector behind the filter that a runtime's `inspect` has. It then gets the states and event types of your
 * machines and none of their data, and its errors become warnings. One that has a filter already is returned as it is.
 *
 * @example
 * ```ts
 * import { createBrowserInspector } from '@statelyai/inspect';
 * import { createRuntime, filterInspector } from 'agent-reins';
 * import { createActor } from 'xstate';
 *
 * const inspect = filterInspector(createBrowserInspector().inspect);
 * const runtime = await createRuntime({ inspect });
 * createActor(machine, { inspect }).start();
 * ```
 */
export function filterInspector(inspector: Inspector, options: InspectorFilter = {}): FilteredInspector {
  const { payloads = false } = parse(filterOptions, options, 'inspector options');
  if (filters.has(parse(inspectorShape, inspector, 'inspector'))) return inspector as FilteredInspector;
  const observer = toObserver(inspector);
  const standIns = new StandIns(payloads);
  const reparented = new WeakMap<object, AnyActorRef>();
  const seen = delivered.get(inspector) ?? new WeakSet();
  delivered.set(inspector, seen);

  /** A session stays a root for an inspector that has not been told of the actor above it. */
  const placed = (event: InspectionEvent, runner: AnyActorRef | undefined): InspectionEvent => {
    if (!runner) return event;
    const root = rootOf(runner);
    if (!standIns.knows(runner) && root.options?.inspect !== inspector) return event;
    const beneath = (actor: AnyActorRef): AnyActorRef => {
      if (actor._parent) return actor;
      const copy = reparented.get(actor) ?? Object.create(actor, { _parent: { value: standIns.actorOf(runner) } });
      reparented.set(actor, copy);
      return copy;
    };
    const source = 'sourceRef' in event && event.sourceRef && { sourceRef: beneath(event.sourceRef as AnyActorRef) };
    return { ...event, rootId: root.sessionId, actorRef: beneath(event.actorRef as AnyActorRef), ...source };
  };

  const pass = (event: InspectionEvent): unknown => {
    const { system } = event.actorRef as AnyActorRef;
    if (ownSystems.has(system)) return observer.next?.(placed(event, ownSystems.get(system)));
    const copy = standIns.inspectionOf(event);
    if (seen.has(event)) return undefined;
    seen.add(event);
    return observer.next?.(copy);
  };

  // XState calls an inspector in the middle of a transition, where a throw would stop the machine.
  const filter: FilteredInspector = { next: (event) => isolate(() => pass(event)) };
  filters.add(filter);
  return filter;
}

function rootOf(actor: AnyActorRef): AnyActorRef & { options?: { inspect?: Inspector } } {
  return actor._parent ? rootOf(actor._parent) : actor;
}
