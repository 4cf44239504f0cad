import type { AnyActorRef, InspectionEvent } from 'xstate';
import { actorsUnder } from '../../../machines/graph/index.js';
import type { SimulatedClock } from '../simulated-clock.js';

/** A machine's state as plain data. */
export interface MachineState {
  value: unknown;
  context: unknown;
}

/** The actors of one session of a real runtime, found through its inspector, under the addresses of the model. */
export class LiveTree {
  readonly #clock: SimulatedClock;
  readonly #roots: AnyActorRef[] = [];
  /** Real requests' ids, by the model's. */
  readonly #requests = new Map<string, string>();
  #trap?: { id: string; spring(): void };
  #root?: AnyActorRef;

  constructor(clock: SimulatedClock) {
    this.#clock = clock;
  }

  get sessionId(): string {
    return this.#root?.id.slice('session:'.length) ?? '';
  }

  get journal(): AnyActorRef {
    return this.#roots.findLast(({ id }) => id === `journal:${this.sessionId}`) as AnyActorRef;
  }

  /** The runtime's inspector. */
  see({ type, actorRef }: InspectionEvent): void {
    const actor = actorRef as AnyActorRef;
    // A workflow's actors come as stand-ins, which have no system.
    if (type !== '@xstate.actor' || !actor.system) return;
    if (/^(session|journal):/.test(actor.id)) {
      this.#roots.push(actor);
      this.#clock.watch(actor);
    } else if (!this.#root && actor.id === this.#trap?.id) {
      this.#root = this.#roots.find(({ system }) => system === actor.system);
      this.#trap.spring();
    }
  }

  /** Follows the next session that makes a child of this id. Resolves when one has. */
  follow(id: 'startup' | 'turn'): Promise<void> {
    return new Promise((spring) => {
      this.#trap = { id, spring };
    });
  }

  /** Takes the turn's newest request for the one that the model knows by `name`. A dismissed one is not there. */
  nameRequest(name: string): void {
    const newest = this.actors().get('session/turn')?.getSnapshot().context.requests.at(-1);
    if (newest) this.#requests.set(name, newest.id);
  }

  requestId(name: string): string {
    return this.#requests.get(name) ?? name;
  }

  actors(): Map<string, AnyActorRef> {
    return new Map(this.#root && actorsUnder(this.#root));
  }

  states(): Record<string, MachineState> {
    const states = [...this.actors()].map(([address, actor]) => {
      const { value, context } = actor.getSnapshot();
      return [address, { value, context }];
    });
    return JSON.parse(this.#renamed(JSON.stringify(Object.fromEntries(states))));
  }

  #renamed(text: string): string {
    return [...this.#requests].reduce((result, [name, id]) => result.replaceAll(id, name), text);
  }
}
