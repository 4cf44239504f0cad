import { randomUUID } from 'node:crypto';
import { type Actor, createActor } from 'xstate';
import { type Redact, redactor } from '../../adapters/redact.js';
import { ReinsError } from '../../machines/errors.js';
import { isTerminal, type ReinsEvent } from '../../machines/events.js';
import type { ApprovalAsk } from '../../machines/requests.js';
import type { SessionEnd, SessionEvent } from '../../machines/session-machine.js';
import { Journal } from '../../store/journal.js';
import type { Claim, LeaseTerm } from '../../store/store.js';
import { unrefWhile } from '../clock.js';
import { deferred } from '../deferred.js';
import { onAbort } from '../on-abort.js';
import type { SessionConfig } from '../options/session-config.js';
import { Feed } from '../reading/feed.js';
import type { SessionTrace } from '../telemetry/session-trace.js';
import { sessionRetired } from '../turns/send.js';
import { TurnBook } from '../turns/turn-book.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { TurnQueue } from '../turns/turn-queue.js';
import { AgentDriver } from './agent-driver.js';
import { forfeit } from './forfeit.js';
import { Permissions, type Reach } from './permissions.js';
import type { Services } from './services.js';
import { SleepDriver } from './sleep-driver.js';
import { type StartPlan, StartupDriver } from './startup-driver.js';
import { drivers, wiredSession } from './wiring.js';

/** Joins one session's machine to its agent, its journal and its readers. The machine decides; this carries out. */
export class SessionDriver {
  readonly id: string;
  /** Each launch may bring a stored agent's new credential, and the first brings the place. */
  config: SessionConfig;
  readonly services: Services;
  readonly createdAt: number;
  readonly claim: Claim;
  /** How long the claim holds, in a store that machines share. */
  readonly term?: LeaseTerm;
  /** Every credential that its agent has been given. */
  readonly credentials: string[] = [];
  readonly redact: Redact = (value) => this.#redact(value);
  readonly journal: Journal;
  readonly feed: Feed;
  readonly turns: TurnBook;
  readonly permissions: Permissions;
  readonly startup: StartupDriver;
  readonly sleep: SleepDriver;
  readonly agent = new AgentDriver(this);
  readonly queue = new TurnQueue(this);
  readonly trace?: SessionTrace;
  readonly actor: Actor<typeof wiredSession>;
  /** The turn that the machine runs, or ran last. */
  turn?: TurnDriver;
  /** Why the session is retired, which the machine hears of without its text. */
  error?: ReinsError;
  /** Whether the runtime opened it for work of its own. Nobody has a handle, so it is closed when that is done. */
  borrowed = false;
  readonly #ended = deferred();
  #redact: Redact = (value) => value;
  #calls: Promise<unknown> = Promise.resolve();

  constructor(id: string, config: SessionConfig, services: Services, plan: StartPlan) {
    const { options, settings, credentials } = config;
    const { store, writer, clock, inspect, supervisor, capacity } = services;
    const { timeouts } = settings;
    this.id = id;
    this.config = config;
    this.services = services;
    this.createdAt = clock.now();
    this.claim = { sessionId: id, token: randomUUID(), traces: supervisor.traces };
    this.term = store.lease?.term();
    void this.ended.then(onAbort(this.term?.signal, () => forfeit(this)));
    this.keepSecret(credentials);
    this.journal = new Journal({
      ...{ claim: this.claim, store, writer, clock, timeouts, inspect },
      listener: {
        publish: (event, bytes) => this.#publish(event, bytes),
        degraded: (error, stalled) => this.#degraded(error, stalled),
        lost: (error) => {
          this.noteLoss(error);
          this.tell({ type: 'lost' });
        },
      },
    });
    this.feed = new Feed(options.eventBufferSize, (after) => this.journal.read(after));
    this.turns = new TurnBook(options.completedTurnCacheSize);
    this.permissions = new Permissions(services.registry.settingsNames);
    this.startup = new StartupDriver(this, plan);
    this.sleep = new SleepDriver(this);
    const traced = { id, agent: options.agent, kind: config.adapter.kind, model: options.model };
    this.trace = services.Trace && new services.Trace(traced, clock.monotonic);
    const anonymous = options.id === undefined && options.resume === undefined;
    const input = { timeouts, idleMs: capacity.idleMs, failStop: options.storeFailure === 'stop', anonymous };
    const isIdle = (): boolean => this.actor.getSnapshot().matches({ live: 'idle' });
    this.actor = createActor(wiredSession, { id: `session:${id}`, input, clock: unrefWhile(clock, isIdle), inspect });
    drivers.set(this.actor.system, this);
    this.actor.subscribe({
      next: () => this.#moved(),
      complete: () => this.#finish(),
      error: (error) => void this.#crash(error),
    });
  }

  /** Resolves when the machine has reached a final state. */
  get ended(): Promise<void> {
    return this.#ended.promise;
  }

  /** The turn that runs, or else the first that waits. */
  get activeTurn(): TurnDriver | undefined {
    return this.turn?.isOpen ? this.turn : this.queue.first;
  }

  /** Runs a caller's calls one after another, in the order in which they were made. */
  inOrder<Result>(call: () => Promise<Result>): Promise<Result> {
    const result = this.#calls.then(call);
    this.#calls = Promise.allSettled([result]).then(() => {});
    return result;
  }

  /** Sends an event if the machine would take it, and says whether it did. */
  tell(event: SessionEvent): boolean {
    const snapshot = this.actor.getSnapshot();
    const accepted = snapshot.status === 'active' && snapshot.can(event);
    if (accepted) this.actor.send(event);
    return accepted;
  }

  /** Makes an error of whatever an adapter threw. One that it did not classify may have had any effect. */
  failure(cause: unknown, doing: string): ReinsError {
    const error = ReinsError.wrap(cause, 'protocol', doing, { uncertain: true });
    const message = this.redact(error.message);
    return message === error.message ? error : ReinsError.fromJSON({ ...error.toJSON(), message });
  }

  /** Keeps the words for a loss that the machine is about to hear of. */
  noteLoss(error: ReinsError): void {
    this.error ??= error;
    if (this.turn) this.turn.error = error;
  }

  /** Has credentials redacted from now on. */
  keepSecret(credentials: readonly string[]): void {
    this.credentials.push(...credentials.filter((secret) => !this.credentials.includes(secret)));
    this.#redact = redactor(this.credentials);
  }

  /** Allows an action for the rest of the session. */
  grant(ask: ApprovalAsk, reach: Reach): void {
    this.permissions.grant(ask, reach);
    this.journal.patch({ grants: this.permissions.grants });
  }

  /** Lets the queue run that a continuation was to go ahead of. */
  unpause(): void {
    this.queue.paused = false;
    this.#moved();
  }

  announceEnd(end: SessionEnd): void {
    const error = this.error as ReinsError;
    this.queue.end(end === 'retired' ? sessionRetired(this.id, error) : undefined);
    this.journal.append(
      null,
      end === 'closed'
        ? { type: 'session.closed', data: { reason: 'closed' } }
        : { type: 'session.retired', data: { error: error.toJSON() } },
    );
  }

  /** Those who wait for a process come before this session's next turn. */
  #moved(): void {
    this.sleep.takeStance();
    this.queue.advance();
    if (this.borrowed && !this.queue.paused && !this.activeTurn) this.tell({ type: 'close', force: false });
  }

  #degraded(error: ReinsError, stalled: boolean): void {
    const failStop = this.config.options.storeFailure === 'stop';
    if (failStop) {
      this.noteLoss(error);
      // Under this policy nobody may act on a success that a restart would not find.
      const failed = { status: 'failed', error: error.with({ uncertain: true }).toJSON() } as const;
      this.journal.amend((event) =>
        event.type === 'turn.completed' ? { ...event, type: 'turn.failed', data: { ...event.data, ...failed } } : event,
      );
    }
    this.queue.refuseUnstored(error, failStop);
    if (this.turn?.actor?.getSnapshot().matches({ active: { unsent: 'queued' } })) this.turn.error = error;
    this.tell({ type: 'store.failed', stalled });
  }

  #publish(event: ReinsEvent, bytes: number): void {
    this.feed.push(event, bytes);
    if (isTerminal(event)) this.turns.end(event);
    else if (event.type === 'request.created') queueMicrotask(() => this.#offer(event.data.id));
    else if (event.type === 'session.asleep') this.sleep.shed();
  }

  #offer(requestId: string): void {
    const request = this.turn?.requests.get(requestId);
    const { onRequest } = this.config.options;
    if (!request) return;
    if (onRequest) void request.consult(onRequest);
    else if (!this.feed.hasReaders) this.services.broadcast.warnIfUnheard(this.id);
  }

  #finish(): void {
    this.sleep.seat.free();
    this.feed.end();
    this.#ended.resolve();
  }

  /** A machine that has thrown stops no children and runs no actions, so their work is done here. */
  async #crash(cause: unknown): Promise<void> {
    const error = this.failure(cause, 'Reins failed, which is a bug to report');
    this.noteLoss(error);
    await this.agent.release();
    this.startup.finished.reject(error);
    const { turn } = this;
    if (turn?.actor && turn.actor.getSnapshot().status !== 'done') {
      for (const request of turn.requests.values()) request.settle('turn_ended');
      turn.finish({ status: 'failed', cause: 'lost', stop: null, retire: true, asleep: false });
    }
    this.announceEnd('retired');
    await this.journal.synced();
    this.#finish();
  }
}
