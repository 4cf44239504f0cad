import { resolve } from 'node:path';
import type { Observable } from 'rxjs';
import type { ModelInfo } from '../machines/abilities.js';
import type { ReinsEvent } from '../machines/events.js';
import type { Request, Response } from '../machines/requests.js';
import { noSuchSession, sessionOwned } from '../store/errors.js';
import type { RequestFilter, SessionFilter, SessionInfo } from '../store/store.js';
import { Agents } from './agents/agents.js';
import { listModels } from './consult.js';
import { type Diagnosis, diagnose } from './diagnose.js';
import { Dispatcher } from './dispatcher.js';
import { listRequests, listSessions } from './listings.js';
import { LiveSessions, runtimeClosed } from './live-sessions.js';
import type { Errand, Place } from './mailbox.js';
import { storePath } from './open-store.js';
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
import { discardFarHomesOf, discardTemporaryFarHomes } from './places/far-homes.js';
import { Worktree } from './places/worktree.js';
import { liveSource } from './reading/live-source.js';
import { StoredSource } from './reading/stored-source.js';
import { respond } from './requests/respond.js';
import { type Pruner, prune, type Retention, retention } from './retention.js';
import { type RunOptions, type RunResult, run } from './run.js';
import { restoreSchema } from './schema/compile-schema.js';
import type { Services } from './session/services.js';
import { Session, sendTurn } from './session.js';
import { SessionView } from './session-view.js';
import type { Turn } from './turn.js';

const consultOptions = agentOptions.extend(sessionOptions.pick({ agent: true, signal: true }).shape);

/** What `createRuntime` makes a runtime of. */
interface RuntimeParts {
  services: Services;
  pruner: Pruner;
  ownsStore: boolean;
}

/** Runs agents and keeps their sessions. Make one with `createRuntime`. */
export class Runtime implements AsyncDisposable {
  /** The stored agents, and the kinds that there are. */
  readonly agents: Agents;
  readonly #services: Services;
  readonly #sessions: LiveSessions;
  readonly #pruner: Pruner;
  readonly #ownsStore: boolean;
  #closing?: Promise<void>;

  constructor({ services, pruner, ownsStore }: RuntimeParts) {
    // Nobody else can reach an in-memory store that this runtime opened.
    const isShared = services.store.retention === 'disk' || !ownsStore;
    this.#services = services;
    this.agents = new Agents(() => this.#open.services);
    this.#pruner = pruner;
    this.#ownsStore = ownsStore;
    this.#sessions = new LiveSessions(services, (count, ended) => {
      const isReachable = isShared && services.store.retention !== 'none' && count > 0;
      services.mailbox.listen(isReachable ? (id, errand) => this.#runErrand(id, errand) : undefined);
      if (ended && !this.#closing) pruner.request();
    });
  }

  /** Starts an agent in a new session. If this fails, nothing is left running or stored. */
  async startSession<Name extends string>(options: SessionOptions<Name>): Promise<Session> {
    return new Session(await this.#open.start(parse(sessionOptions, options, 'session options')), this.#sessions);
  }

  /** Takes a closed or retired session, and continues its conversation with its stored options. */
  async openSession(id: string, overrides: SessionOverrides = {}): Promise<Session> {
    return new Session(
      await this.#open.open(sessionId(id), parse(sessionOverrides, overrides, 'overrides')),
      this.#sessions,
    );
  }

  /** A session that this runtime holds, whichever of its callers started it. It opens nothing. */
  async heldSession(id: string): Promise<Session | undefined> {
    await this.#open.whenStarted(sessionId(id));
    const driver = this.#sessions.find(id);
    if (!driver || driver.isEnding) return undefined;
    driver.tell({ type: 'adopt' });
    return new Session(driver, this.#sessions);
  }

  /** The reading half of a session, whoever holds it. It starts nothing. */
  async viewSession(id: string): Promise<SessionView> {
    const live = this.#open.find(sessionId(id));
    if (live) return new SessionView(liveSource(live));
    const stored = await this.#sessions.stored(id);
    if (!stored) throw noSuchSession(id);
    return new SessionView(new StoredSource(this.#services, stored));
  }

  /** Sessions, most recently updated first. */
  async listSessions(filter: SessionFilter = {}): Promise<SessionInfo[]> {
    return listSessions(this.#services.store, this.#open.all(), filter);
  }

  /** The most recently updated session of a thread. */
  async latestSession(threadId: string): Promise<SessionInfo | undefined> {
    return (await this.listSessions({ threadId: parse(identifier, threadId, 'thread id'), limit: 1 }))[0];
  }

  /** The git worktree of a session, whoever holds it. Fails with `not_found` if it has none. */
  async worktree(id: string): Promise<Worktree> {
    return Worktree.of(sessionId(id), () => this.#open);
  }

  /** Deletes old sessions now, frees their space, and gives their ids. */
  async prune(policy: Retention): Promise<string[]> {
    const { services } = this.#open;
    await services.store.recover();
    return prune(services, parse(retention, policy, 'retention'));
  }

  /** Deletes a session with its turns, requests and events. Fails with `session_owned` while a runtime holds it. */
  async deleteSession(id: string): Promise<void> {
    await this.#open.stored(sessionId(id));
    if (this.#sessions.find(id)) throw sessionOwned(id);
    await discardFarHomesOf([await this.#services.store.remove(id)], this.#services);
  }

  /** Copies a SQLite store, as it is at one moment, to a new private file that opens as a store. Sessions go on meanwhile. */
  async backup(path: string): Promise<void> {
    await this.#open.services.store.backup(resolve(parse(storePath, path, 'backup path')));
  }

  /** Runs one turn, and closes its session. Throws unless the turn completes. */
  async run<Output = unknown, Name extends string = string>(
    prompt: Prompt,
    options: RunOptions<Output, Name>,
  ): Promise<RunResult<Output>> {
    return run(this.#open, prompt, options);
  }

  /** The models that an agent offers with these options. It starts the agent, and makes no session or model call. */
  async listModels(options: AgentOptions & Pick<SessionOptions, 'agent' | 'signal'>): Promise<ModelInfo[]> {
    const given = parse(consultOptions, options, 'options');
    const config = await this.#open.configOf(given);
    return listModels(config, this.#services, [this.#sessions.closing, given.signal]);
  }

  /** Whether an agent could start with these options, and who would pay. It makes no session, conversation or model call. */
  async diagnose(options: AgentOptions & Pick<SessionOptions, 'agent' | 'signal'>): Promise<Diagnosis> {
    return diagnose(this.#open, parse(consultOptions, options, 'options'));
  }

  /** Requests; the pending and the parked ones unless the filter has a `status`. */
  async listRequests(filter: RequestFilter = {}): Promise<Request[]> {
    return listRequests(this.#services.store, this.#open.all(), filter);
  }

  /**
   * Answers a request, whoever holds its session, and resolves with the turn that got the response. For a parked
   * request that is a new turn, which continues the interrupted one.
   */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const { sessionId, turnId } = await respond(this.#open, parse(identifier, requestId, 'request id'), response);
    return { turn: await (await this.viewSession(sessionId)).turn(turnId) };
  }

  /** The events of all this runtime's sessions from now on. It completes when the runtime closes. */
  observe(): Observable<ReinsEvent> {
    return this.#services.liveEvents.observe();
  }

  /** Drives sessions that other runtimes on this store hold. `place` has one of them open a session that none holds. */
  dispatcher(place: Place): Dispatcher {
    return new Dispatcher(() => this.#open, this.#services.mailbox, place);
  }

  /**
   * Opens no more sessions, and closes each once its running turn has ended. Queued turns stay in the store for the
   * next owner. Call `close` afterwards, or sooner to stop waiting.
   */
  drain(): Promise<void> {
    return this.#sessions.drain();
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

  #runErrand(sessionId: string, errand: Errand): Promise<unknown> | undefined {
    const driver = this.#sessions.find(sessionId);
    if (!driver || driver.isEnding) return undefined;
    if (errand.type === 'respond') return respond(this.#sessions, errand.requestId, errand.response);
    if (errand.type === 'close') return new Session(driver, this.#sessions).close({ force: errand.force });
    if (errand.type === 'send') {
      const { turnId: id, input, whenBusy } = errand;
      const prepare = async () => ({
        id,
        input,
        whenBusy,
        schema: input.outputSchema && restoreSchema(input.outputSchema),
      });
      return sendTurn(driver, prepare()).then(() => true);
    }
    const found = new SessionView(liveSource(driver)).turn(errand.turnId);
    return found.then((turn): Promise<unknown> => (errand.type === 'cancel' ? turn.cancel() : turn.steer(errand.text)));
  }

  async #close(): Promise<void> {
    const { supervisor, writer, liveEvents, mailbox, store } = this.#services;
    await this.#sessions.close();
    mailbox.listen(undefined);
    await this.#pruner.idle;
    await discardTemporaryFarHomes(this.#services);
    await supervisor.close();
    await writer.close();
    liveEvents.close();
    if (this.#ownsStore) await store.close();
  }
}

function sessionId(id: string): string {
  return parse(identifier, id, 'session id');
}
