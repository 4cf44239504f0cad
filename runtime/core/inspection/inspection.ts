import type { AnyActorRef, InspectionEvent } from 'xstate';
import { filterInspector, type Inspector, ownSystems } from './filter-inspector.js';

/** A runtime's inspector, and which of the user's actors each session is shown beneath. */
export class Inspection {
  /** For the actors of a user's machine. */
  readonly inspectUser: (event: InspectionEvent) => void;
  /** By session id, oldest first. Turns that share a session run in that order. */
  readonly #runners = new Map<string, Set<AnyActorRef>>();

  constructor(inspector: Inspector) {
    this.inspectUser = filterInspector(inspector).next;
  }

  /** For sessions and journals. Each is the root of a system, under the id `MACHINE:SESSION`, and is announced first. */
  readonly inspectOwn = (event: InspectionEvent): void => {
    const { system, id } = event.actorRef as AnyActorRef;
    if (!ownSystems.has(system)) ownSystems.set(system, this.#runnerOf(id.slice(id.indexOf(':') + 1)));
    this.inspectUser(event);
  };

  /** Shows a session beneath an actor if it opens before the returned function is called. */
  link(sessionId: string, actor: AnyActorRef): () => void {
    const runners = this.#runners.get(sessionId) ?? new Set();
    this.#runners.set(sessionId, runners.add(actor));
    return () => {
      if (runners.delete(actor) && runners.size === 0) this.#runners.delete(sessionId);
    };
  }

  #runnerOf(sessionId: string): AnyActorRef | undefined {
    const runners = [...(this.#runners.get(sessionId) ?? [])];
    return runners.find((actor) => actor.getSnapshot().status === 'active') ?? runners[0];
  }
}
