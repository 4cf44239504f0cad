import { isDeepStrictEqual } from 'node:util';
import type { Conversation } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { StoredOptions, StoredSession } from '../../store/store.js';
import { changedRoute, envFrom } from '../agents/following.js';
import { isRemote } from '../options/place-options.js';
import { defaultAuth, resolveConfig } from '../options/session-config.js';
import type { Place } from '../options/stored-options.js';
import { markOfStart, needsUndoing, unmakePlace } from '../places/unmake.js';
import { callTool } from '../tools/call-tool.js';
import { agentTurn } from '../turns/agent-turn.js';
import { AgentLink, type LaunchPlan } from './agent-link.js';
import type { SessionDriver } from './session-driver.js';

/** An agent's chatter during its handshake is kept up to this many events. */
const MAX_EARLY_EVENTS = 100;

/** A session's agent across its launches, and the conversation that they continue. */
export class AgentDriver {
  conversation?: Conversation;
  /** Whether there is a conversation to lose. */
  history: StoredSession['history'] = 'none';
  readonly #session: SessionDriver;
  #link?: AgentLink;
  /** What the agent has said before `session.ready`, which is published first. Undefined from then on. */
  #early?: AgentEvent[];
  #resumed = false;
  /** Whether its place was made for this session, and not found or inherited. */
  #madePlace = false;
  /** The options to store, if the latest launch has changed them. */
  #changedOptions?: StoredOptions;
  #reportLoss?: () => void;

  constructor(session: SessionDriver) {
    this.#session = session;
  }

  /** The folder that it works in. */
  get cwd(): string {
    const { place, cwd } = this.#session.config.options;
    return place?.cwd ?? cwd;
  }

  /** Whether the agent is open. */
  get isAwake(): boolean {
    return this.#link?.isOpen === true;
  }

  /** Whether a later process could continue the conversation. */
  get isResumable(): boolean {
    const known = this.conversation !== undefined || this.history === 'none';
    return known && this.#session.config.capabilities.resume !== 'unsupported' && this.#link?.isResumable !== false;
  }

  /** The body of the invoked `agent` actor: the agent reports to it while it runs, and is ended when it stops. */
  attach(reportLoss: () => void): () => void {
    this.#reportLoss = reportLoss;
    return () => {
      this.#reportLoss = undefined;
      void this.#link?.close();
    };
  }

  /** Launches the agent on its conversation. No prompt is sent, so no error is uncertain. */
  async open(signal: AbortSignal, fork = false): Promise<void> {
    const session = this.#session;
    const explain = (cause: unknown): ReinsError =>
      session.failure(cause, 'The agent could not be started').with({ uncertain: false });
    const before = session.config;
    try {
      const message = await this.#refreshAuth();
      if (session.term?.isOver()) throw AgentLink.closedError();
      signal.throwIfAborted();
      await this.#launch(this.#plan(fork));
      if (message) this.emit({ type: 'warning', data: { code: 'credential_kept', message } });
    } catch (cause) {
      const error = explain(cause);
      // If no turn is known to have reached the agent and it has no such conversation, nothing is lost.
      const isLoss = this.history === 'started';
      if (error.code !== 'resume_failed' || (isLoss && session.config.options.onResumeFailure !== 'fresh')) throw error;
      await this.#link?.close();
      signal.throwIfAborted();
      await this.#launch({}).catch((again) => Promise.reject(explain(again)));
      const message = `A new conversation was begun, since the old one could not be continued: ${error.message}`;
      if (isLoss) this.emit({ type: 'warning', data: { code: 'resume_failed', message } });
    }
    if (session.config !== before) this.#changedOptions = await session.startup.packOptions();
  }

  /** Stores how to resume, and publishes `session.ready` and what has waited for it. */
  announceReady(forkedFrom?: string): void {
    const { config, journal } = this.#session;
    const { conversation } = this;
    const early = this.#early ?? [];
    this.#early = undefined;
    journal.patch({ conversation, place: config.options.place, resumable: this.isResumable });
    if (this.#changedOptions) journal.patch({ options: this.#changedOptions });
    this.#changedOptions = undefined;
    const data = { agent: config.options.agent, kind: config.adapter.kind, resumed: this.#resumed };
    const ids = { ...(conversation && { nativeId: conversation.nativeId }), ...(forkedFrom && { forkedFrom }) };
    journal.append(null, { type: 'session.ready', data: { ...data, ...ids } });
    for (const event of early) this.emit(event);
  }

  /** Calls the adapter, unless the agent has been closed. */
  use: AgentLink['use'] = (call) =>
    this.#link && !this.#session.term?.isOver() ? this.#link.use(call) : Promise.reject(AgentLink.closedError());

  /** Ends the agent's processes with no time to wind down. */
  kill(): void {
    this.#link?.kill();
  }

  /** Whether the process could end now with nothing lost. */
  async isDispensable(): Promise<boolean> {
    return this.isResumable && !(await this.#link?.hasBackgroundWork());
  }

  /** Resolves when the agent's processes are gone. */
  async release(): Promise<void> {
    const link = this.#link;
    await link?.close();
    if (this.#link !== link) return;
    this.#session.permissions.territory = undefined;
    if (link?.isResumable) this.#link = undefined;
  }

  /** Removes the worktree and the home that were made for a start which has failed. */
  async unmakePlace(): Promise<void> {
    await this.#link?.entering;
    if (this.#madePlace) await unmakePlace(this.#session.config.options, this.#session.services);
  }

  /** Retires the session because its agent cannot be used. */
  lose(error: ReinsError): void {
    this.#session.noteLoss(error);
    this.#reportLoss?.();
  }

  /** Publishes an adapter's event that belongs to no turn. */
  emit({ type, ...payload }: AgentEvent): void {
    try {
      const event = { type, ...this.#session.redact(payload) } as AgentEvent;
      if (!this.#early) this.#session.journal.append(null, event);
      else if (this.#early.length < MAX_EARLY_EVENTS) this.#early.push(event);
    } catch (error) {
      const message = `The adapter's "${type}" event was dropped: ${messageOf(error)}`;
      this.emit({ type: 'warning', data: { code: 'bad_event', message } });
    }
  }

  /**
   * A stored agent that has been removed leaves the session with the credential that it last had. So does one whose
   * new credential is for somewhere else, and then this gives the warning.
   */
  async #refreshAuth(): Promise<string | undefined> {
    const session = this.#session;
    const { adapter, options, capabilities } = session.config;
    const { directory, registry } = session.services;
    const agent = options.storedAgent?.lendsAuth && (await directory.byId(options.storedAgent.id));
    if (!agent) return undefined;
    const fresh = { auth: agent.auth ?? defaultAuth(capabilities), env: envFrom(agent, options) };
    if (isDeepStrictEqual(fresh, { auth: options.auth, env: options.env })) return undefined;
    const moved = changedRoute(agent, options);
    if (moved) return `The session keeps its old credential, since the agent's new one goes with another "${moved}".`;
    session.config = await resolveConfig(adapter, { ...options, ...fresh }, registry);
    return undefined;
  }

  /** What is about to be made is stored first, so that recovery can undo it if the host dies. */
  async #keepPlace(planned: Place): Promise<void> {
    const session = this.#session;
    const { config, services, claim, journal } = session;
    const madeBy = isRemote(config.options.executor) ? undefined : markOfStart(services.store, claim.token);
    const options = { ...config.options, place: { ...planned, madeBy } };
    this.#madePlace = true;
    session.config = { ...config, options };
    if (!madeBy || !needsUndoing(options)) return;
    journal.patch({ options: await session.startup.packOptions() });
    await journal.synced();
  }

  #plan(fork: boolean): LaunchPlan {
    const { adapter, capabilities } = this.#session.config;
    if (this.history === 'none') return {};
    if (this.conversation && capabilities.resume !== 'unsupported') return { resume: this.conversation, fork };
    throw new ReinsError('resume_failed', `"${adapter.kind}" cannot continue this conversation. Start a new session.`);
  }

  /** The conversation changes only once the agent is open, so that a failed launch loses nothing. */
  async #launch(plan: LaunchPlan): Promise<void> {
    const session = this.#session;
    let named = plan.fork ? undefined : plan.resume;
    let opened = false;
    const link: AgentLink = new AgentLink(session.config, session.services, {
      identify: (conversation) => {
        named = conversation;
        if (opened && this.#link === link) this.#identify(conversation);
      },
      emit: (event) => this.emit(event),
      callTool: (call) => callTool(session, call),
      beginTurn: () => agentTurn(session),
      placed: (place) => this.#keepPlace(place),
      entered: (territory, secrets) => {
        session.permissions.territory = territory;
        session.keepSecret(secrets);
      },
      lost: (error) => this.lose(session.failure(error, 'The agent was lost')),
    });
    this.#link = link;
    this.#early = [];
    await link.open(plan);
    if (!link.isOpen) return;
    opened = true;
    this.conversation = named;
    this.#resumed = plan.resume !== undefined;
    if (!this.#resumed) this.history = 'none';
  }

  #identify(conversation: Conversation): void {
    const { journal } = this.#session;
    const changed = conversation.nativeId !== this.conversation?.nativeId;
    this.conversation = conversation;
    if (this.#early) return;
    journal.patch({ conversation });
    if (changed) journal.append(null, { type: 'session.updated', data: { nativeId: conversation.nativeId } });
  }
}
