import {
  type AnyEventObject,
  type AnyMachineSnapshot,
  type AnyStateNode,
  type AnyTransitionDefinition,
  getNextTransitions,
  getStateNodes,
} from 'xstate';

/** Which events a machine is offered. */
export interface Samples {
  /**
   * Samples of the events whose payloads guards and actions read, or a function from the snapshot to them. Every other
   * event is offered with no payload. Default: none.
   */
  events?: readonly AnyEventObject[] | ((snapshot: AnyMachineSnapshot) => readonly AnyEventObject[]);
  /**
   * Return `false` to leave out an event in a state, for example to bound a list that it would grow.
   * Default: every event is offered.
   */
  allow?(event: AnyEventObject, snapshot: AnyMachineSnapshot): boolean;
}

const TIMEOUT = /^xstate\.after\.([^.]+)/;
const RESULT = /^xstate\.(done|error)\.actor\.(.+)$/s;

/** A few words for each generated event, in place of its long payload. */
export const labels = new WeakMap<AnyEventObject, string>();

/** The name of the delay whose end an event is, if it is one. */
export function delayOf({ type }: AnyEventObject): string | undefined {
  return TIMEOUT.exec(type)?.[1];
}

/** The child actor whose end an event is, if it is one. */
export function resultOf({ type }: AnyEventObject): { id: string; status: 'done' | 'error' } | undefined {
  const [, status, id] = RESULT.exec(type) ?? [];
  return id === undefined ? undefined : { id, status: status as 'done' | 'error' };
}

/**
 * All that can happen to a machine in one state. Each event that it listens for is offered once for each of its
 * samples, or once bare, so a new transition is offered without anyone listing it.
 */
export function offeredEvents(snapshot: AnyMachineSnapshot, { events = [], allow }: Samples): AnyEventObject[] {
  if (snapshot.status !== 'active') return [];
  const payloads = typeof events === 'function' ? events(snapshot) : events;
  const childResults = Object.keys(snapshot.children).flatMap((id) => [
    { type: `xstate.done.actor.${id}` },
    { type: `xstate.error.actor.${id}` },
  ]);
  const types = getNextTransitions(snapshot).flatMap(({ eventType: descriptor }) => {
    // A machine raises these itself.
    if (descriptor === '' || descriptor.startsWith('xstate.done.state.')) return [];
    if (!descriptor.endsWith('*')) return descriptor;
    const known = descriptor.startsWith('xstate.') ? [...payloads, ...childResults] : payloads;
    const matching = known.map(({ type }) => type).filter((type) => type.startsWith(descriptor.slice(0, -1)));
    return matching.length > 0 ? matching : descriptor.replace('*', 'other');
  });
  const offered = [...new Set(types)].flatMap((type): AnyEventObject[] => {
    const result = resultOf({ type });
    if (result && !snapshot.children[result.id]) return [];
    const own = payloads.filter((event) => event.type === type);
    const all = own.length > 0 ? own : [{ type, ...(result?.status === 'error' && { error: new Error('Failed') }) }];
    return result ? all.map((event) => ({ ...event, actorId: result.id })) : all;
  });
  return offered.filter((event) => allow?.(event, snapshot) ?? true);
}

/** Tells whether a machine in this state has a transition for an event type, whatever its guard says. */
export function listenerIn(snapshot: AnyMachineSnapshot): (type: string) => boolean {
  return listenerOf(getNextTransitions(snapshot));
}

/** Tells whether any of these transitions is for an event type. */
export function listenerOf(transitions: AnyTransitionDefinition[]): (type: string) => boolean {
  const descriptors = transitions.map(({ eventType }) => eventType);
  return (type) => descriptors.some((one) => one === type || (one.endsWith('*') && type.startsWith(one.slice(0, -1))));
}

/** The states that a machine is in, its root among them. */
export function activeNodes({ machine, value }: AnyMachineSnapshot): AnyStateNode[] {
  return getStateNodes(machine.root, value);
}

/** An event type in a few words, such as `after cancel` or `admit error`. */
export function describeTrigger(type: string): string {
  const [delay, result] = [delayOf({ type }), resultOf({ type })];
  if (delay !== undefined) return `after ${delay}`;
  if (result) return `${result.id} ${result.status}`;
  if (type.startsWith('xstate.done.state.')) return 'done';
  return type === '' ? 'always' : type;
}

/** An event with its payload, for the name of a test or a line of a trace. */
export function describeEvent(event: AnyEventObject): string {
  const { type, actorId: _, ...payload } = event;
  if (labels.has(event)) return `${describeTrigger(type)} ${labels.get(event)}`.trimEnd();
  const json = JSON.stringify(payload, (_, value) => (value instanceof Error ? value.message : value));
  return json === '{}' ? describeTrigger(type) : `${describeTrigger(type)} ${json}`;
}

/** The active states of a snapshot, such as `active.working.running`. */
export function describeState({ value }: Pick<AnyMachineSnapshot, 'value'>): string {
  if (typeof value === 'string') return value;
  const regions = Object.entries(value).map(([key, inner]) => [key, describeState({ value: inner })].filter(Boolean));
  return regions.map((region) => region.join('.')).join(' & ');
}
