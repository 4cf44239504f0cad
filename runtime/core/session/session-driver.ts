import { randomUUID } from 'node:crypto';
import { type Actor, createActor } from 'xstate';
import { type SessionEnd, type SessionEvent, turnInputOf } from '../../../machines/charts/session-setup.js';
import { type TurnMachineOutput, verdictOf } from '../../../machines/charts/turn-verdict.js';
import type { PermissionMode, ReinsEvent, TurnInput } from '../../../machines/contract/index.js';
import { isTerminal, type ReinsError } from '../../../machines/contract/index.js';
import { Journal } from '../../../store/journal/journal.js';
import type { Claim, StoredSession, StoredTurn } from '../../../store/store.js';
import { SessionAgent } from '../agent/session-agent.js';
import { unrefWhile } from '../async/clock.js';
import { deferred } from '../async/deferred.js';
import { onAbort } from '../async/on-abort.js';
import type { OwnWork } from '../budgets/own-work.js';
import { accountsOf } from '../budgets/turn-budgets.js';
import type { SessionSlots } from '../capacity/session-slots.js';
import { Checkpoints } from '../checkpoints/checkpoints.js';
import { Rewinds } from '../checkpoints/rewinds.js';
import { Feed } from '../events/feed.js';
import type { SessionConfig } from '../options/session-config.js';
import { restoreSchema } from '../schema/compile-schema.js';
import type { SessionTrace } from '../telemetry/session-trace.js';
import { TurnCache } from '../turns/turn-cache.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { leaseLost, sessionClosed, sessionRetired } from '../turns/turn-error.js';
import { TurnQueue } from '../turns/turn-queue.js';
import { Permissions } from './permissions.js';
import { Secrets } from './secrets.js';
import type { Services } from './services.js';
import { type StartPlan, StartupDriver } from './startup-driver.js';
import { type SessionParts, sessionParts, wiredSession } from './wiring.js';

/** Puts one session's parts together under its machine, and turns what happens outside the machine into its events. */
export class SessionDriver implements SessionParts {
  readonly id: string;
  readonly services: Services;
  readonly createdAt: number;
  readonly closedByRun: boolean;
  readonly claim: Claim;
  readonly secrets = new Secrets();
  readonly journal: Journal;
  readonly feed: Feed;
  readonly turns: TurnCache;
  readonly agent: Readonly<SessionAgent>;
  readonly queue: Readonly<TurnQueue>;
  readonly slots: SessionSlots;
  readonly startup: StartupDriver;
  readonly checkpoints: Checkpoints;
  readonly rewinds: Rewinds;
  readonly callSite: SessionParts['callSite'];
  readonly trace?: SessionTrace;
  readonly actor: Actor<typeof wiredSession>;
  /** Why the session is ending, unless that was asked for. The machine hears of it without its text. */
  error?: ReinsError;
  readonly #permissions: Permissions;
  /** The session's mode, if a later owner would not find it in the store. */
  readonly #unstoredMode?: PermissionMode;
  readonly #ended = deferred();

  constructor(id: string, config: SessionConfig, services: Services, plan: StartPlan) {
    const { options, settings } = config;
    const { store, writer, clock, supervisor, capacity, reachedLimits } = services;
    const inspect = services.inspection?.inspectOwn;
    const { timeouts, permissions: mode } = settings;
    const { storedMode = mode, borrowed } = plan;
    const { secrets } = this;
    const unstoredMode = storedMode === mode ? undefined : mode;
    const traces = { ...supervisor.traces, callKey: services.ownerCalls.publicKey, mode: unstoredMode };
    const claim = { sessionId: id, token: randomUUID(), traces };
    const term = store.lease?.term();
    const journal = new Journal({
      ...{ claim, store, writer, clock, timeouts, inspect },
      listener: {
        publish: (event, bytes) => this.#publish(event, bytes),
        degraded: (error, stalled) => this.#degraded(error, stalled),
        lost: (error) => this.tell({ type: 'lost', unwritable: true }, error),
      },
    });
    const parentId = plan.source?.sessionId;
    const agent = new SessionAgent(config, {
      claim,
      term,
      services,
      journal,
      secrets,
      storedMode,
      parentId,
      restatesTask: plan.restatesTask,
    });
    this.id = id;
    this.services = services;
    this.createdAt = clock.now();
    this.closedByRun = plan.closedByRun === true;
    this.claim = claim;
    this.journal = journal;
    this.agent = agent;
    this.#permissions = new Permissions(settings.rules, (grants) => journal.patch({ grants }));
    this.callSite = { sessionId: id, clock, term };
    this.#unstoredMode = unstoredMode;
    this.feed = new Feed(options.eventBufferSize, (after, turn) => journal.read(after, turn));
    this.turns = new TurnCache(options.completedTurnCacheSize);
    this.slots = capacity.slotsFor(options.agent, () => this.tell({ type: 'sleep' }));
    this.checkpoints = new Checkpoints({ id, services, term, journal, agent });
    this.rewinds = new Rewinds({ id, services, journal, agent, checkpoints: this.checkpoints, slots: this.slots });
    this.queue = new TurnQueue({
      ...{ sessionId: id, clock, journal, secrets, cache: this.turns, permissions: this.#permissions },
      ...{ store, inspect, reachedLimits },
      get config() {
        return agent.config;
      },
      budgets: {
        service: services.budgets,
        accounts: accountsOf(id, options),
        resolveModel: (name) => agent.resolveModel(name),
      },
      isReady: () => agent.isAwake && this.slots.hasRoomForTurn,
      needsSurvey: () => agent.needsSurvey,
      offer: (event) => this.tell(this.rewinds.isDue ? { type: 'rewind' } : event),
      inputOf: (offer) => turnInputOf(this.actor.getSnapshot().context, offer),
      circumstances: () => ({ loss: sessionRetired(id, this.error), failure: journal.failure }),
    });
    this.startup = new StartupDriver(plan, {
      ...{ claim, createdAt: this.createdAt, store, sealer: services.sealer, journal, agent },
      reopen: (stored, waiting) => this.#reopen(stored, waiting),
    });
    const traced = { id, agent: options.agent, kind: config.adapter.kind, model: options.model };
    this.trace = services.Trace && new services.Trace(traced, clock.monotonic);

    const anonymous = options.id === undefined && options.resume === undefined;
    const failStop = options.storeFailure === 'stop';
    const input = {
      timeouts,
      idleMs: capacity.idleMs,
      failStop,
      anonymous,
      leased: term && true,
      borrowed: borrowed || undefined,
    };
    const isIdle = (): boolean => this.actor.getSnapshot().hasTag('idle');
    this.actor = createActor(wiredSession, { id: `session:${id}`, input, clock: unrefWhile(clock, isIdle), inspect });
    sessionParts.set(this.actor, this);
    this.actor.subscribe({ complete: () => this.#finish(), error: (error) => void this.#crash(error) });
    void this.ended.then(onAbort(term?.signal, () => this.tell({ type: 'lease.lost' }, leaseLost(id))));
  }

  get config(): SessionConfig {
    return this.agent.config;
  }

  /** The end that the machine has reached or is on its way to. One that has thrown is retired. */
  get end(): SessionEnd | null {
    const { status, context } = this.actor.getSnapshot();
    return status === 'error' ? 'retired' : (context.end ?? (status === 'done' ? 'retired' : null));
  }

  get isEnding(): boolean {
    return this.end !== null;
  }

  /** Resolves when the machine has reached a final state. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  /** Sends the machine an event. `loss` is the error behind one that ends the session. */
  tell(event: SessionEvent, loss?: ReinsError): void {
    if (loss) this.noteLoss(loss);
    if (this.actor.getSnapshot().status === 'active') this.actor.send(event);
  }

  /** Runs a caller's calls one after another, in the order in which they were made. */
  inOrder<Result>(call: () => Promise<Result>): Promise<Result> {
    return this.services.calls.inOrder(this.claim.token, call);
  }

  /** Throws if the session takes no more calls. */
  refuseEnded(): void {
    if (this.end === 'closed') throw sessionClosed(this.id);
    if (this.end === 'retired') throw sessionRetired(this.id, this.error);
  }

  /** Queues a new turn. */
  accept: TurnQueue['add'] = (id, input: TurnInput, more) =>
    this.queue.add(id, this.#unstoredMode ? { ...input, runPermissions: this.#unstoredMode } : input, more);

  beginTurn(work: OwnWork): TurnDriver | undefined {
    if (this.queue.first || this.rewinds.isDue || !this.actor.getSnapshot().hasTag('takesAgentWork')) return undefined;
    return this.accept(randomUUID(), work.takeInput(), { budgets: work.budgets }).driver;
  }

  noteLoss(error: ReinsError): void {
    this.error ??= error;
  }

  endTurn(effect: 'finish' | 'revise', verdict: TurnMachineOutput): void {
    const { conversation, launchError } = this.agent;
    const circumstances = {
      nativeId: conversation?.nativeId,
      loss: this.error,
      failure: this.journal.failure,
      launchError,
    };
    this.slots.freeTurn();
    this.checkpoints.ended(verdict);
    if (verdict.status === 'postponed') return void this.queue.postpone();
    const error = this.queue.current?.[effect](verdict, circumstances);
    if (verdict.retire && error) this.noteLoss(error);
  }

  /** The handler gets a request once everybody can see it. */
  announceRequest(id: string): void {
    const turn = this.queue.current as TurnDriver;
    const { onRequest } = this.config.options;
    turn.requests.announce(id);
    void this.journal.synced().then(() => {
      if (!turn.requests.has(id)) return;
      if (onRequest) turn.requests.offer(id, onRequest, (message) => turn.warn('request_handler', message));
      else if (!this.feed.hasReaders) this.services.liveEvents.warnIfUnheard(this.id);
    });
  }

  /** Once that is stored, the session lets go of what the store can give back. */
  announceAsleep(): void {
    this.slots.free();
    this.queue.forget();
    this.journal.append(null, { type: 'session.asleep', data: {} });
    void this.journal.synced().then(() => {
      this.journal.rest();
      if (this.services.store.retention === 'none' || this.journal.failure) return;
      this.feed.forget();
      this.turns.forget();
    });
  }

  announceEnd(end: SessionEnd): void {
    if (end === 'closed') this.journal.append(null, { type: 'session.closed', data: { reason: end } });
    else this.journal.append(null, { type: 'session.retired', data: { error: (this.error as ReinsError).toJSON() } });
  }

  #reopen({ grants, lastSeq }: StoredSession, waiting: StoredTurn[]): Promise<void> {
    this.#permissions.restore(grants);
    this.journal.continueFrom(lastSeq);
    this.feed.continueFrom(lastSeq);
    for (const turn of waiting) {
      const { outputSchema } = turn.input;
      this.queue.restore({ ...turn, named: false, schema: outputSchema && restoreSchema(outputSchema) });
    }
    return this.rewinds.recover();
  }

  #degraded(error: ReinsError, stalled: boolean): void {
    const { current } = this.queue;
    const retractable = current !== undefined && this.journal.isUnwritten(current.accepted.seq);
    this.queue.tellUnstored();
    if (this.config.options.storeFailure === 'stop') this.noteLoss(error);
    this.tell({ type: 'store.failed', stalled, retractable });
  }

  #publish(event: ReinsEvent, bytes: number): void {
    this.agent.copier?.hear(event);
    this.feed.push(event, bytes);
    // Observers get all else once the start has succeeded, which is too late to watch a setup.
    if (event.type === 'setup.output') this.services.liveEvents.push(event);
    if (!isTerminal(event)) return;
    this.turns.end(event);
    if (this.queue.current?.id === event.turnId) this.queue.current.tell({ type: 'stored' });
  }

  #finish(): void {
    this.slots.free();
    this.rewinds.drop();
    this.feed.end();
    this.#ended.resolve();
  }

  /** A machine that has thrown stops no children and runs no actions, so their work is done here. */
  async #crash(cause: unknown): Promise<void> {
    const error = this.secrets.failure(cause, 'Reins failed, which is a bug to report');
    this.noteLoss(error);
    await this.agent.release();
    this.startup.finished.reject(error);
    const turn = this.queue.current;
    const state = turn?.actor?.getSnapshot();
    if (turn && (state?.hasTag('open') || state?.matches('ending'))) {
      for (const { id } of turn.requests.pending) turn.settleRequest(id, 'turn_ended');
      this.endTurn('finish', verdictOf({ context: { cause: 'lost', stop: null, asleep: false } }));
    }
    this.queue.tellAll({ type: 'lost' });
    this.announceEnd('retired');
    await this.journal.synced();
    this.#finish();
  }
}
