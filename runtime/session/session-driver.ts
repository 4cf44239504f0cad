import { randomUUID } from 'node:crypto';
import { type Actor, createActor } from 'xstate';
import { type Redact, redactor } from '../../adapters/redact.js';
import type { Conversation } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import { type AgentEvent, isTerminal, type ReinsEvent } from '../../machines/events.js';
import type { SessionEnd, SessionEvent } from '../../machines/session-machine.js';
import { Journal } from '../../store/journal.js';
import type { Claim, StoredSession } from '../../store/store.js';
import { deferred } from '../deferred.js';
import type { SessionConfig } from '../options/session-config.js';
import { Feed } from '../reading/feed.js';
import { callTool } from '../tools/call-tool.js';
import { agentTurn } from '../turns/agent-turn.js';
import { sessionRetired } from '../turns/send.js';
import { TurnBook } from '../turns/turn-book.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { TurnQueue } from '../turns/turn-queue.js';
import { AgentLink } from './agent-link.js';
import { Permissions } from './permissions.js';
import type { Services } from './services.js';
import { type StartPlan, StartupDriver } from './startup-driver.js';
import { drivers, wiredSession } from './wiring.js';

/** Joins one session's machine to its agent, its journal and its readers. The machine decides; this carries out. */
export class SessionDriver {
  readonly id: string;
  readonly config: SessionConfig;
  readonly services: Services;
  readonly createdAt: number;
  readonly claim: Claim;
  readonly redact: Redact;
  readonly journal: Journal;
  readonly feed: Feed;
  readonly turns: TurnBook;
  readonly queue = new TurnQueue(this);
  readonly permissions: Permissions;
  readonly startup: StartupDriver;
  readonly actor: Actor<typeof wiredSession>;
  link: AgentLink;
  /** The turn that the machine runs, or ran last. */
  turn?: TurnDriver;
  conversation?: Conversation;
  /** Why the session is retired, which the machine hears of without its text. */
  error?: ReinsError;
  readonly #ended = deferred();
  #calls: Promise<unknown> = Promise.resolve();
  #reportLoss?: () => void;

  constructor(id: string, config: SessionConfig, services: Services, plan: StartPlan) {
    const { options, settings, credentials } = config;
    const { store, writer, clock, inspect } = services;
    const { timeouts } = settings;
    this.id = id;
    this.config = config;
    this.services = services;
    this.createdAt = clock.now();
    this.claim = { sessionId: id, token: randomUUID() };
    this.redact = redactor(credentials);
    this.journal = new Journal({
      claim: this.claim,
      store,
      writer,
      clock,
      timeouts,
      inspect,
      listener: {
        publish: (event, bytes) => this.#publish(event, bytes),
        degraded: (error, stalled) => this.#degraded(error, stalled),
        lost: (error) => this.#lose(error, () => this.tell({ type: 'lost' })),
      },
    });
    this.feed = new Feed(options.eventBufferSize, (after) => this.journal.read(after));
    this.turns = new TurnBook(options.completedTurnCacheSize);
    this.permissions = new Permissions(settings.cwd, services.registry.settingsNames);
    this.startup = new StartupDriver(this, plan);
    this.link = this.#newLink();
    const anonymous = options.id === undefined && options.resume === undefined;
    const input = { timeouts, failStop: options.storeFailure === 'stop', anonymous };
    this.actor = createActor(wiredSession, { id: `session:${id}`, input, clock, inspect });
    drivers.set(this.actor.system, this);
    this.actor.subscribe({
      next: () => this.queue.advance(),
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
    this.#calls = result.then(
      () => {},
      () => {},
    );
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

  /** The body of the invoked `agent` actor: the agent reports to it while it runs, and is ended when it stops. */
  attachAgent(reportLoss: () => void): () => void {
    this.#reportLoss = reportLoss;
    return () => {
      this.#reportLoss = undefined;
      void this.link.close();
    };
  }

  /** Replaces a link whose open has failed, unless the start is given up meanwhile. */
  async relink(signal: AbortSignal): Promise<void> {
    await this.link.close();
    signal.throwIfAborted();
    this.link = this.#newLink();
  }

  /** Retires the session because its agent cannot be used. */
  loseAgent(error: ReinsError): void {
    this.#lose(error, this.#reportLoss);
  }

  restore({ conversation, grants, lastSeq }: StoredSession): void {
    this.conversation = conversation;
    this.permissions.restore(grants);
    this.journal.continueFrom(lastSeq);
    this.feed.continueFrom(lastSeq);
  }

  /** Publishes an adapter's event that belongs to no turn. */
  emit({ type, ...payload }: AgentEvent): void {
    try {
      const event = { type, ...this.redact(payload) } as AgentEvent;
      if (this.startup.isEarly) this.startup.hold(event);
      else this.journal.append(null, event);
    } catch (error) {
      const message = `The adapter's "${type}" event was dropped: ${messageOf(error)}`;
      this.emit({ type: 'warning', data: { code: 'bad_event', message } });
    }
  }

  announceEnd(end: SessionEnd): void {
    if (end === 'retired') this.queue.clear('failed', sessionRetired(this.id, this.error));
    else
      this.queue.clear('interrupted', new ReinsError('interrupted', 'The session was closed before the turn began.'));
    this.journal.append(
      null,
      end === 'closed'
        ? { type: 'session.closed', data: { reason: 'closed' } }
        : { type: 'session.retired', data: { error: (this.error as ReinsError).toJSON() } },
    );
  }

  #newLink(): AgentLink {
    return new AgentLink(this.config, this.services.supervisor, {
      identify: (conversation) => this.#identify(conversation),
      emit: (event) => this.emit(event),
      callTool: (call) => callTool(this, call),
      beginTurn: () => agentTurn(this),
      skillsAt: (folders) => this.permissions.allowReading(folders),
      lost: (error) => this.loseAgent(this.failure(error, 'The agent was lost')),
    });
  }

  #identify(conversation: Conversation): void {
    const changed = conversation.nativeId !== this.conversation?.nativeId;
    this.conversation = conversation;
    if (this.startup.isEarly) return;
    this.journal.patch({ conversation });
    if (changed) this.journal.append(null, { type: 'session.updated', data: { nativeId: conversation.nativeId } });
  }

  #lose(error: ReinsError, report: (() => void) | undefined): void {
    this.error ??= error;
    if (this.turn) this.turn.error = error;
    report?.();
  }

  #degraded(error: ReinsError, stalled: boolean): void {
    if (this.config.options.storeFailure === 'stop') {
      this.#lose(error, undefined);
      // Under this policy nobody may act on a success that a restart would not find.
      const failed = { status: 'failed', error: error.with({ uncertain: true }).toJSON() } as const;
      this.journal.amend((event) =>
        event.type === 'turn.completed' ? { ...event, type: 'turn.failed', data: { ...event.data, ...failed } } : event,
      );
    }
    if (this.turn?.actor?.getSnapshot().matches({ active: 'queued' })) this.turn.error = error;
    this.tell({ type: 'store.failed', stalled });
  }

  #publish(event: ReinsEvent, bytes: number): void {
    this.feed.push(event, bytes);
    if (event.type === 'turn.started') this.startup.history = 'started';
    else if (isTerminal(event)) this.turns.end(event);
    else if (event.type === 'request.created') queueMicrotask(() => this.#offer(event.data.id));
  }

  #offer(requestId: string): void {
    const request = this.turn?.requests.get(requestId);
    const { onRequest } = this.config.options;
    if (!request) return;
    if (onRequest) void request.consult(onRequest);
    else if (!this.feed.hasReaders) this.services.broadcast.warnIfUnheard(this.id);
  }

  #finish(): void {
    this.feed.end();
    this.#ended.resolve();
  }

  /** A machine that has thrown stops no children and runs no actions, so their work is done here. */
  async #crash(cause: unknown): Promise<void> {
    const error = this.failure(cause, 'Reins failed, which is a bug to report');
    this.#lose(error, undefined);
    await this.link.close();
    this.startup.finished.reject(error);
    const { turn } = this;
    if (turn?.actor && turn.actor.getSnapshot().status !== 'done') {
      for (const request of turn.requests.values()) request.settle('turn_ended');
      turn.finish({ status: 'failed', cause: 'lost', stop: null, retire: true });
    }
    this.announceEnd('retired');
    await this.journal.synced();
    this.#finish();
  }
}
