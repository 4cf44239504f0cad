import type { Observable } from 'rxjs';
import type { ModelInfo } from '../machines/abilities.js';
import { ReinsError } from '../machines/errors.js';
import type { ReinsEvent } from '../machines/events.js';
import type { Request, Response } from '../machines/requests.js';
import { noSuchSession, sessionOwned } from '../store/errors.js';
import type { RequestFilter, SessionFilter, SessionInfo } from '../store/store.js';
import { listModels } from './list-models.js';
import { listRequests, listSessions } from './listings.js';
import { type LiveSessions, runtimeClosed } from './live-sessions.js';
import { identifier, parse } from './options/parse.js';
import type { Prompt } from './options/prompt.js';
import {
  type AgentOptions,
  agentOptions,
  type SessionOptions,
  type SessionOverrides,
  sessionOptions,
  sessionOverrides,
} from './options/session-options.js';
import { liveSource } from './reading/live-source.js';
import { StoredSource } from './reading/stored-source.js';
import { type RunOptions, type RunResult, run } from './run.js';
import type { Services } from './session/services.js';
import { Session } from './session.js';
import { SessionView } from './session-view.js';
import type { Turn } from './turn.js';
import { settledError } from './turns/request-driver.js';

/** Runs agents and keeps their sessions. Make one with `createRuntime`. */
export class Runtime implements AsyncDisposable {
  readonly #services: Services;
  readonly #sessions: LiveSessions;
  readonly #ownsStore: boolean;
  #closing?: Promise<void>;

  constructor(services: Services, sessions: LiveSessions, ownsStore: boolean) {
    this.#services = services;
    this.#sessions = sessions;
    this.#ownsStore = ownsStore;
  }

  /** Starts an agent in a new session. If this fails, nothing is left running or stored. */
  async startSession(options: SessionOptions): Promise<Session> {
    return new Session(await this.#open.start(parse(sessionOptions, options, 'session options')), this.#sessions);
  }

  /** Takes a closed or retired session, and continues its conversation with its stored options. */
  async openSession(id: string, overrides: SessionOverrides = {}): Promise<Session> {
    return new Session(
      await this.#open.open(sessionId(id), parse(sessionOverrides, overrides, 'overrides')),
      this.#sessions,
    );
  }

  /** The reading half of a session, whoever holds it. It starts nothing. */
  async viewSession(id: string): Promise<SessionView> {
    const live = this.#open.find(sessionId(id));
    if (live) return new SessionView(liveSource(live));
    const stored = await this.#sessions.stored(id);
    if (!stored) throw noSuchSession(id);
    return new SessionView(new StoredSource(this.#services.store, stored));
  }

  /** Sessions, most recently updated first. */
  async listSessions(filter: SessionFilter = {}): Promise<SessionInfo[]> {
    return listSessions(this.#services.store, this.#open.all(), filter);
  }

  /** Deletes a session with its turns, requests and events. Fails with `session_owned` while a runtime holds it. */
  async deleteSession(id: string): Promise<void> {
    await this.#open.stored(sessionId(id));
    if (this.#sessions.find(id)) throw sessionOwned(id);
    await this.#services.store.remove(id);
  }

  /** Runs one turn, and closes its session. Throws unless the turn completes. */
  async run<Output = unknown>(prompt: Prompt, options: RunOptions<Output>): Promise<RunResult<Output>> {
    return run(this.#open, prompt, options);
  }

  /** The models that an agent offers with these options. It starts the agent, and makes no session or model call. */
  async listModels(options: AgentOptions & { agent: string }): Promise<ModelInfo[]> {
    const given = parse(agentOptions.extend({ agent: identifier }), options, 'options');
    return listModels(await this.#open.configOf(given), this.#services);
  }

  /** Requests; the pending ones unless the filter has a `status`. */
  async listRequests(filter: RequestFilter = {}): Promise<Request[]> {
    return listRequests(this.#services.store, this.#open.all(), filter);
  }

  /** Answers a pending request. Resolves once the agent has the response and it is stored. */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const id = parse(identifier, requestId, 'request id');
    for (const driver of this.#open.all()) {
      const pending = driver.turn?.requests.get(id);
      if (pending?.request) {
        const { turnId } = pending.request;
        await pending.respond(response);
        return { turn: await new SessionView(liveSource(driver)).turn(turnId) };
      }
      const status = driver.turns.statusOf(id);
      if (status) throw settledError(id, status);
    }
    await this.#services.store.recover();
    const [stored] = await this.#services.store.requests({ id });
    if (!stored)
      throw new ReinsError('not_found', `There is no request "${id}". listRequests() shows the pending ones.`);
    throw stored.status === 'pending' ? sessionOwned(stored.sessionId) : settledError(id, stored.status);
  }

  /** The events of all this runtime's sessions from now on. It completes when the runtime closes. */
  observe(): Observable<ReinsEvent> {
    return this.#services.broadcast.observe();
  }

  /** Interrupts running turns and ends every process. The sessions stay in the store. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The sessions, for a call that a closed runtime refuses. */
  get #open(): LiveSessions {
    if (this.#closing) throw runtimeClosed();
    return this.#sessions;
  }

  async #close(): Promise<void> {
    const { supervisor, writer, broadcast, store } = this.#services;
    await this.#sessions.close();
    await supervisor.close();
    await writer.close();
    broadcast.close();
    if (this.#ownsStore) await store.close();
  }
}

function sessionId(id: string): string {
  return parse(identifier, id, 'session id');
}
