import type { Response } from '../../../machines/contract/index.js';

/** Has a worker continue a parked request, and gives the turn that does so. */
export type FleetResponder = (
  requestId: string,
  response: Response,
) => Promise<{ turn: { id: string; sessionId: string } }>;

/** The fleets of workers that a runtime belongs to. A scheduler, such as `agent-reins/temporal`, names them. */
export class Fleets {
  #own?: string;
  readonly #clients = new Set<{ name: string; respond: FleetResponder }>();

  /** The fleet that this runtime is a worker of. */
  get own(): string | undefined {
    return this.#own;
  }

  /** Makes this runtime a worker of a fleet. The sessions that it opens from now on are stored as that fleet's. */
  work(name: string): void {
    this.#own = name;
  }

  /**
   * Makes this runtime a client of a fleet, until the returned function is called. For a session of that fleet which no
   * process has open, `Runtime.respond` then calls `respond`, and starts no agent.
   */
  connect(name: string, respond: FleetResponder): () => void {
    const client = { name, respond };
    this.#clients.add(client);
    return () => void this.#clients.delete(client);
  }

  /** What `connect` was given for a fleet. A worker of that fleet needs none. */
  responderOf(name: string | undefined): FleetResponder | undefined {
    return name === this.#own ? undefined : [...this.#clients].find((client) => client.name === name)?.respond;
  }
}
