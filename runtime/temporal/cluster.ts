import { randomUUID } from 'node:crypto';
import {
  type Dispatcher,
  type Prompt,
  ReinsError,
  type Response,
  type RunResult,
  type Runtime,
  type Turn,
} from '../index.js';
import { attending, type Placing } from './attending.js';
import { ClusterSession } from './cluster-session.js';
import { type ClusterRunOptions, faultOfRun, faultOfStart, type OpenOptions, type StartOptions } from './protocol.js';
import { rulesNotAdded } from './rules-not-added.js';

/** A client of the workers. It runs no agent. Make one with `connect`. */
export class Cluster implements AsyncDisposable {
  /** The runtime that it was connected with, which has the store. */
  readonly runtime: Runtime;
  readonly #dispatcher: Dispatcher;
  readonly #placer: Placing;
  readonly #disconnect: () => Promise<void>;

  constructor(runtime: Runtime, placer: Placing, disconnect: () => Promise<void>) {
    this.runtime = runtime;
    this.#dispatcher = runtime.dispatcher((sessionId, run) => placer.place(sessionId, { run }));
    this.#placer = placer;
    this.#disconnect = disconnect;
  }

  /** Starts a session on a worker. */
  async startSession(options: StartOptions): Promise<ClusterSession> {
    refuse(faultOfStart(options));
    const { id = randomUUID() } = options;
    const taken = await this.#dispatcher.viewSession(id).catch((error: ReinsError) => {
      if (error.code !== 'not_found') throw error;
    });
    if (taken)
      throw new ReinsError('conflict', `Session "${id}" exists. Continue it with session(), or use another id.`);
    await this.#placer.place(id, { start: options });
    return this.session(id);
  }

  /** A stored session. A worker takes it when it has work, unless it is retired. */
  async session(id: string): Promise<ClusterSession> {
    return new ClusterSession(await this.#dispatcher.viewSession(id), this.#dispatcher, this.#placer);
  }

  /** Has a worker take a stored session now, even a retired one. `overrides` apply unless a worker holds it already, and `rules` are refused then. */
  async openSession(id: string, overrides: OpenOptions = {}): Promise<ClusterSession> {
    refuse(faultOfStart(overrides));
    await this.#dispatcher.viewSession(id);
    if (overrides.rules && (await this.runtime.listSessions({ id }))[0]?.live) throw rulesNotAdded(id);
    await this.#placer.place(id, { reason: 'open', overrides });
    return this.session(id);
  }

  /** As `Runtime.run`, on a worker. `onRequest` runs here, and `suspend` only ends the wait. */
  async run<Output = unknown>(prompt: Prompt, options: ClusterRunOptions<Output>): Promise<RunResult<Output>> {
    refuse(faultOfRun(options));
    let sessionId: string | undefined;
    const note = (turn: Turn): void => {
      sessionId = turn.sessionId;
    };
    try {
      return await attending(this.#placer, options, note, (watched) => this.#dispatcher.run(prompt, watched));
    } finally {
      if (sessionId !== undefined && !options.suspend?.aborted) await this.#placer.closed(sessionId);
    }
  }

  /** As `Runtime.respond`, but a worker continues a parked request even if the session has never been on one. */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const { turn } = await this.#dispatcher.respond(requestId, response);
    await this.#placer.attend(turn.sessionId, turn.id);
    return { turn };
  }

  /** Disconnects from Temporal. The sessions go on, and the runtime stays yours to close. */
  close(): Promise<void> {
    return this.#disconnect();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function refuse(fault: string | undefined): void {
  if (fault) throw new ReinsError('invalid_options', fault);
}
