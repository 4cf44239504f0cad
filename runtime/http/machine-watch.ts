import { type AnyActorRef, getStateNodes, type InspectionEvent, isMachineSnapshot } from 'xstate';
import { describeTransition } from '../../machines/graph/chart-data.js';
import type { MachinesBody } from './schemas.js';

/** For each machine apart, or the journal's many writes would push out all else. */
const KEPT_TRANSITIONS = 30;
const KEPT_ENDED_SESSIONS = 100;

type Move = Extract<InspectionEvent, { type: '@xstate.microstep' | '@xstate.snapshot' }>;
type ActorBody = MachinesBody['actors'][number];

/** What is known of one session's machines. */
interface Activity {
  sessionId: string;
  count: number;
  /** Those that run, and the last of each machine that has ended. */
  actors: Map<string, ActorBody>;
  transitions: Map<string, MachinesBody['transitions']>;
}

/** Remembers the states and recent transitions of sessions' machines. It keeps names only, never a payload. */
export class MachineWatch {
  readonly #live = new Map<string, Activity>();
  /** Oldest first. */
  readonly #ended = new Map<string, Activity>();
  readonly #bySystem = new WeakMap<object, Activity>();
  /** A journal starts just before its session. */
  #early?: Activity;

  /** Pass this as the `inspect` option of `createRuntime`. */
  readonly inspect = (event: InspectionEvent): void => {
    const actor = event.actorRef as AnyActorRef;
    // A workflow's actors come as stand-ins, which have no system. The first actor of a system is its root.
    if (!actor.system) return;
    if (event.type === '@xstate.actor' && !this.#bySystem.has(actor.system)) this.#meet(actor);
    if (event.type !== '@xstate.microstep' && event.type !== '@xstate.snapshot') return;
    const activity = this.#bySystem.get(actor.system);
    if (activity) this.#note(activity, actor, event);
  };

  /** It is empty for a session that this process has not held lately. Transitions come oldest first. */
  of(sessionId: string): MachinesBody {
    const activity = this.#live.get(sessionId) ?? this.#ended.get(sessionId);
    return structuredClone({
      actors: [...(activity?.actors.values() ?? [])],
      transitions: [...(activity?.transitions.values() ?? [])].flat().sort((a, b) => a.index - b.index),
    });
  }

  /** A session and its journal are each the root of an actor system, under the id `MACHINE:SESSION`. */
  #meet(root: AnyActorRef): void {
    const sessionId = root.id.slice(root.id.indexOf(':') + 1);
    const blank: Activity = { sessionId, count: 0, actors: new Map(), transitions: new Map() };
    if (root.id.startsWith('session:')) {
      this.#ended.delete(sessionId);
      this.#live.set(sessionId, this.#early?.sessionId === sessionId ? this.#early : blank);
    }
    const activity = this.#live.get(sessionId);
    this.#early = activity ? undefined : blank;
    this.#bySystem.set(root.system, activity ?? blank);
  }

  #note(activity: Activity, actor: AnyActorRef, move: Move): void {
    const { snapshot } = move;
    if (!isMachineSnapshot(snapshot)) return;
    const { id: machine, root } = snapshot.machine;
    const { actors, transitions } = activity;
    const id = actor.sessionId;
    const running = snapshot.status === 'active';
    // An actor that its parent has stopped keeps its last value, but is in no state.
    const nodes = snapshot.status === 'stopped' ? [] : getStateNodes(root, snapshot.value);
    const to = [...new Set(nodes.map((node) => node.id))];
    const from = actors.get(id)?.states ?? [];
    for (const other of actors.values()) if (other.machine === machine && !other.running) actors.delete(other.id);
    const { id: requestId, subject } = snapshot.context ?? {};
    const about = machine === 'request' ? requestId : machine === 'command' ? subject?.type : undefined;
    actors.set(id, { id, machine, running, states: to, ...(about && { subject: about }) });
    if (from.join() !== to.join()) {
      const taken = move.type === '@xstate.microstep' ? move._transitions.map(describeTransition) : [];
      const event = move.event.type;
      const step = { index: ++activity.count, at: Date.now(), actor: id, machine, event, taken, from, to };
      transitions.set(machine, [...(transitions.get(machine) ?? []), step].slice(-KEPT_TRANSITIONS));
    }
    if (machine === 'session' && !running) this.#retire(activity);
  }

  #retire(activity: Activity): void {
    const { sessionId } = activity;
    if (this.#live.get(sessionId) !== activity) return;
    this.#live.delete(sessionId);
    this.#ended.set(sessionId, activity);
    if (this.#ended.size > KEPT_ENDED_SESSIONS) this.#ended.delete(this.#ended.keys().next().value as string);
  }
}

/** Makes the memory behind `GET /sessions/{id}/machines`. Give its `inspect` to the runtime, and itself to the handler. */
export function watchMachines(): MachineWatch {
  return new MachineWatch();
}
