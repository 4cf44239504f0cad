import { resolve } from 'node:path';
import type { Observable } from 'rxjs';
import type { AnyActorRef } from 'xstate';
import type { Coalescer } from '../../adapters/shared/coalescer.js';
import {
  ASK_KIND,
  type ModelInfo,
  ReinsError,
  type ReinsEvent,
  type Request,
  type Response,
} from '../../machines/contract/index.js';
import { noSuchSession, sessionOwned } from '../../store/errors.js';
import type { RequestFilter, SessionFilter, SessionInfo } from '../../store/store.js';
import type { WorkflowFilter, WorkflowInfo } from '../../store/workflow-store.js';
import { listModels } from '../core/agent/query-agent.js';
import { liveSource } from '../core/events/live-source.js';
import { StoredSource } from '../core/events/stored-source.js';
import type { AskOptions } from '../core/options/ask-options.js';
import { identifier, parse } from '../core/options/parse.js';
import type { Prompt } from '../core/options/prompt.js';
import { type PlacedRun, placedRun } from '../core/options/run-opening.js';
import type { AgentOptions, SessionOptions, SessionOverrides } from '../core/options/session-options.js';
import { agentOptions, sessionOptions, sessionOverrides } from '../core/options/session-options.js';
import type { WorktreeOptions } from '../core/options/worktree-options.js';
import type { PostedAsk } from '../core/requests/asks.js';
import { respond } from '../core/requests/respond.js';
import type { Fleets } from '../core/session/fleets.js';
import { listRequests, listSessions } from '../core/session/listings.js';
import { LiveSessions, runtimeClosed } from '../core/session/live-sessions.js';
import type { Place } from '../core/session/owner-calls.js';
import { discardFilesOf, prune, type Retention, retention } from '../core/session/retention.js';
import type { Services } from '../core/session/services.js';
import { findWorktree } from '../core/worktrees/find-worktree.js';
import { Agents } from './agents.js';
import { Budgets } from './budgets.js';
import { type Diagnosis, diagnose } from './diagnose.js';
import { Dispatcher } from './dispatcher.js';
import { type Lock, takeLock } from './lock.js';
import { storePath } from './open-store.js';
import { cancelRun } from './run/cancel-run.js';
import { holdRun } from './run/hold-run.js';
import { type RunOptions, run } from './run/run.js';
import type { RunResult } from './run/run-turn.js';
import { RuntimeDriver } from './runtime-driver.js';
import { Session } from './session.js';
import { SessionView } from './session-view.js';
import { takeOwnerCall } from './take-owner-call.js';
import type { Turn } from './turn.js';
import { type UsageQuery, type UsageTotal, usageTotals } from './usage-totals.js';
import { HeldWorkflows } from './workflows/held-workflows.js';
import type { WorkflowClaim } from './workflows/workflow-claim.js';
import { listWorkflows, WorkflowView } from './workflows/workflow-view.js';
import { listWorktrees, makeWorktree, Worktree, type WorktreeSummary } from './worktree.js';

const queryOptions = agentOptions.extend(sessionOptions.pick({ agent: true, signal: true }).shape);

/** What `createRuntime` makes a runtime of. */
interface RuntimeParts {
  services: Services;
  pruner: Coalescer;
  ownsStore: boolean;
}

/** Runs agents and keeps their sessions. Make one with `createRuntime`. */
export class Runtime implements AsyncDisposable {
  /** The stored agents, and the kinds that there are. */
  readonly agents: Agents;
  /** The budgets that have an id. */
  readonly budgets = new Budgets(() => this.#open.services.budgets);
  /** For a scheduler: the fleets that this runtime is a worker or a client of. */
  readonly fleets: Pick<Fleets, 'work' | 'connect'>;
  readonly #services: Services;
  readonly #sessions: LiveSessions;
  readonly #workflows: HeldWorkflows;
  readonly #driver: RuntimeDriver;

  constructor({ services, pruner, ownsStore }: RuntimeParts) {
    // Nobody else can reach an in-memory store that this runtime opened.
    const isShared = services.store.retention === 'disk' || !ownsStore;
    this.#services = services;
    this.agents = new Agents(() => this.#open.services);
    this.#sessions = new LiveSessions(services, (count, ended) => {
      const isReachable = isShared && services.store.retention !== 'none' && count > 0;
      services.ownerCalls.listen(isReachable ? (id, call) => takeOwnerCall(this.#sessions, id, call) : undefined);
      if (ended && !this.#driver.refusesCalls) void pruner.request();
    });
    this.fleets = this.#sessions.fleets;
    this.#workflows = new HeldWorkflows(this.#sessions);
    this.#driver = new RuntimeDriver({ sessions: this.#sessions, workflows: this.#workflows, pruner, ownsStore });
  }

  /**
   * Starts an agent in a new session. If this fails, nothing is left running or stored.
   *
   * @example
   * ```ts
   * const session = await runtime.startSession({ agent: 'claude', cwd: 'my-project', permissions: 'allow-edits' });
   * ```
   */
  async startSession<Name extends string>(options: SessionOptions<Name>): Promise<Session> {
    return new Session(await this.#open.start(parse(sessionOptions, options, 'session options')), this.#sessions);
  }

  /**
   * Takes a closed or retired session, and continues its conversation with its stored options. It fails with
   * `resume_failed` if the agent cannot continue that.
   *
   * @example
   * ```ts
   * const session = await runtime.openSession('issue-42', { permissions: 'read-only' });
   * ```
   */
  async openSession(id: string, overrides: SessionOverrides = {}): Promise<Session> {
    return new Session(
      await this.#open.open(sessionId(id), parse(sessionOverrides, overrides, 'overrides')),
      this.#sessions,
    );
  }

  /** Gives a session if this runtime holds it, whoever started it, and otherwise `undefined`. It opens nothing. */
  async heldSession(id: string): Promise<Session | undefined> {
    await this.#open.whenStarted(sessionId(id));
    const driver = this.#sessions.adopt(id);
    return driver && new Session(driver, this.#sessions);
  }

  /** Whether this runtime holds a session. Unlike `heldSession`, it keeps none open that would close by itself. */
  async holds(id: string): Promise<boolean> {
    await this.#open.whenStarted(sessionId(id));
    return this.#sessions.find(id)?.isEnding === false;
  }

  /** Starts or opens the session of a dispatcher's `run`, with what its `place` was given. It closes after its turn. */
  async holdRun(run: PlacedRun): Promise<void> {
    await holdRun(this.#open, parse(placedRun, run, 'run'));
  }

  /**
   * Gives a view from which to read a session, whoever holds it. It starts nothing.
   *
   * @example
   * ```ts
   * const view = await runtime.viewSession('issue-42');
   * console.log(await view.transcript());
   * ```
   */
  async viewSession(id: string): Promise<SessionView> {
    const live = this.#open.find(sessionId(id));
    if (live) return new SessionView(liveSource(live));
    const stored = await this.#sessions.stored(id);
    if (!stored) throw noSuchSession(id);
    return new SessionView(new StoredSource(this.#services, stored));
  }

  /**
   * Lists sessions, most recently active first, each with its mode, its model and its total `usage`.
   *
   * @example
   * ```ts
   * const waiting = await runtime.listSessions({ needsInput: true, limit: 20 });
   * ```
   */
  async listSessions(filter: SessionFilter = {}): Promise<SessionInfo[]> {
    return listSessions(this.#services.store, this.#open.all(), filter);
  }

  /** Totals of tokens and dollars, which outlast their sessions. On a plan login, dollars are what the API would have charged. */
  async usage(query: UsageQuery = {}): Promise<UsageTotal[]> {
    return usageTotals(this.#open.services.budgets, query);
  }

  /** The most recently active session of a thread. */
  async latestSession(threadId: string): Promise<SessionInfo | undefined> {
    return (await this.listSessions({ threadId: parse(identifier, threadId, 'thread id'), limit: 1 }))[0];
  }

  /** Waits until no other call on this store has a name, and takes it. It fails with `timeout` after two minutes. */
  async lock(name: string): Promise<Lock> {
    return takeLock(() => this.#open.services.store, name);
  }

  /**
   * Makes a git worktree with no session, which any sessions can share by its id. The store keeps it until you remove
   * it, so with `store: false` this fails with `unsupported`. If the call fails, nothing is left of the worktree.
   *
   * @example
   * ```ts
   * const { id } = await runtime.createWorktree({ branch: 'fix-login', copy: ['.env'], setup: ['npm ci'] });
   * await runtime.startSession({ agent: 'claude', workspace: { type: 'worktree', id } });
   * ```
   */
  async createWorktree(options: WorktreeOptions = {}): Promise<Worktree> {
    return makeWorktree(options, () => this.#open);
  }

  /** The worktree of `createWorktree` with this id, or else that of the session with it. Fails with `not_found`. */
  async worktree(id: string): Promise<Worktree> {
    return new Worktree(await findWorktree(parse(identifier, id, 'id'), this.#open), () => this.#open);
  }

  /** The worktrees of `createWorktree` that have not been removed, newest first. */
  async listWorktrees(): Promise<WorktreeSummary[]> {
    return listWorktrees(this.#open);
  }

  /** Deletes old sessions now, frees their space, and gives their ids. */
  async prune(policy: Retention): Promise<string[]> {
    const { services } = this.#open;
    await services.store.recover();
    const ids = await prune(services, parse(retention, policy, 'retention'));
    for (const id of ids) services.finishedRuns?.free(id);
    return ids;
  }

  /**
   * Deletes a session with its turns, requests, events and the store's copy of its conversation. The agent's own
   * transcript stays, unless it is in a home that Reins made. It fails with `session_owned` while a runtime holds the
   * session.
   */
  async deleteSession(id: string): Promise<void> {
    const { kind, needsInput } = (await this.#open.stored(sessionId(id)))?.info ?? {};
    if (kind === ASK_KIND && needsInput) {
      const message = `Session "${id}" holds a program's question that still waits. Answer or cancel it first.`;
      throw new ReinsError('turn_in_progress', message, { sessionId: id });
    }
    if (this.#sessions.find(id)) throw sessionOwned(id);
    await discardFilesOf([await this.#services.store.remove(id)], this.#services);
    this.#services.finishedRuns?.free(id);
  }

  /**
   * Copies a SQLite store, as it is at one moment, to a new private file that opens as a store. Sessions go on meanwhile.
   * It fails with `conflict` if the path exists, and with `unsupported` under `store: false` or on PostgreSQL.
   */
  async backup(path: string): Promise<void> {
    await this.#open.services.store.backup(resolve(parse(storePath, path, 'backup path')));
  }

  /**
   * Runs one turn, and closes its session. Throws unless the turn completes.
   *
   * @example
   * ```ts
   * import { z } from 'zod';
   *
   * const { output } = await runtime.run('Which test framework does this project use?', {
   *   agent: 'claude',
   *   output: z.object({ framework: z.string() }),
   * });
   * console.log(output.framework);
   * ```
   */
  async run<Output = unknown, Name extends string = string>(
    prompt: Prompt,
    options: RunOptions<Output, Name>,
  ): Promise<RunResult<Output>> {
    return run(this.#open, prompt, options);
  }

  /** Cancels the turn that a `run` began, or the one that has taken it up, and dismisses its parked requests. */
  async cancelRun(sessionId: string, turnId: string): Promise<void> {
    const step = {
      sessionId: parse(identifier, sessionId, 'session id'),
      turnId: parse(identifier, turnId, 'turn id'),
    };
    await cancelRun(this.#open, step);
  }

  /** Puts a question of your own to a person. It is listed and answered like an agent's request. */
  async ask(options: AskOptions): Promise<PostedAsk> {
    return this.#services.asks.post(options, this.#open.closing);
  }

  /** The stored workflows, most recently updated first. */
  async listWorkflows(filter: WorkflowFilter = {}): Promise<WorkflowInfo[]> {
    return listWorkflows(this.#openWorkflows, filter);
  }

  /** A stored workflow, to read, watch, send an event or cancel, whoever runs it. Fails with `not_found`. */
  async workflow(id: string): Promise<WorkflowView> {
    const view = new WorkflowView(parse(identifier, id, 'workflow id'), () => this.#openWorkflows);
    await view.info();
    return view;
  }

  /** Makes this runtime the one owner of a workflow's id, as `startWorkflow` does. Fails with `workflow_owned`. */
  async claimWorkflow(id: string): Promise<WorkflowClaim> {
    return this.#openWorkflows.claim(parse(identifier, id, 'workflow id'));
  }

  /** The models that an agent offers with these options. It starts the agent, and makes no session or model call. */
  async listModels(options: AgentOptions & Pick<SessionOptions, 'agent' | 'signal'>): Promise<ModelInfo[]> {
    const given = parse(queryOptions, options, 'options');
    const config = await this.#open.configOf(given);
    return listModels(config, this.#services, [this.#sessions.closing, given.signal]);
  }

  /** Whether an agent could start with these options, and who would pay. It makes no session, conversation or model call. */
  async diagnose(options: AgentOptions & Pick<SessionOptions, 'agent' | 'signal'>): Promise<Diagnosis> {
    return diagnose(this.#open, parse(queryOptions, options, 'options'));
  }

  /** Requests; the pending and the parked ones unless the filter has a `status`. */
  async listRequests(filter: RequestFilter = {}): Promise<Request[]> {
    return listRequests(this.#services.store, this.#open.all(), filter);
  }

  /**
   * Answers a request, whoever holds its session, and resolves with the turn that got the response. For a parked
   * request that is a new turn, which continues the interrupted one. On a cluster's client, a worker runs that turn if
   * the session is the cluster's.
   *
   * @example
   * ```ts
   * for (const request of await runtime.listRequests()) {
   *   if (request.kind === 'approval') await runtime.respond(request.id, { type: 'deny' });
   * }
   * ```
   */
  async respond(requestId: string, response: Response): Promise<{ turn: Turn }> {
    const { sessionId, turnId } = await respond(this.#open, parse(identifier, requestId, 'request id'), response);
    return { turn: await (await this.viewSession(sessionId)).turn(turnId) };
  }

  /** The events of all this runtime's sessions from now on. It completes when the runtime closes. */
  observe(): Observable<ReinsEvent> {
    return this.#services.liveEvents.observe();
  }

  /**
   * Has the inspector show a session beneath an actor of yours, as `fromTurn` does. It holds for a session that opens
   * before the returned function is called. With no inspector it returns nothing.
   */
  inspectBeneath(actor: AnyActorRef, sessionId: string): (() => void) | undefined {
    return this.#services.inspection?.link(sessionId, actor);
  }

  /** Drives sessions that other runtimes on this store hold. `place` has one of them open a session that none holds. */
  dispatcher(place: Place): Dispatcher {
    return new Dispatcher(() => this.#open, place);
  }

  /**
   * Suspends the workflows, opens no more sessions, and closes each session once its running turn has ended. Queued
   * turns stay in the store for the next owner. Call `close` afterwards, or sooner to stop waiting.
   */
  drain(): Promise<void> {
    return this.#driver.drain();
  }

  /**
   * Suspends the workflows, interrupts running turns and ends every process. The workflows and sessions stay in the
   * store. `await using` calls this.
   */
  close(): Promise<void> {
    return this.#driver.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** The sessions, for a call that a closed runtime refuses. */
  get #open(): LiveSessions {
    if (this.#driver.refusesCalls) throw runtimeClosed();
    return this.#sessions;
  }

  get #openWorkflows(): HeldWorkflows {
    if (this.#driver.refusesCalls) throw runtimeClosed();
    return this.#workflows;
  }
}

function sessionId(id: string): string {
  return parse(identifier, id, 'session id');
}
