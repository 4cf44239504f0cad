import type { Conversation } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { StoredSession } from '../../store/store.js';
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
  #reportLoss?: () => void;

  constructor(session: SessionDriver) {
    this.#session = session;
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
    try {
      await this.#launch(this.#plan(fork));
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
  }

  /** Stores how to resume, and publishes `session.ready` and what has waited for it. */
  announceReady(forkedFrom?: string): void {
    const { config, journal } = this.#session;
    const { conversation } = this;
    const early = this.#early ?? [];
    this.#early = undefined;
    journal.patch({ conversation, resumable: this.isResumable });
    const data = { agent: config.options.agent, kind: config.adapter.kind, resumed: this.#resumed };
    const ids = { ...(conversation && { nativeId: conversation.nativeId }), ...(forkedFrom && { forkedFrom }) };
    journal.append(null, { type: 'session.ready', data: { ...data, ...ids } });
    for (const event of early) this.emit(event);
  }

  /** Calls the adapter, unless the agent has been closed. */
  use: AgentLink['use'] = (call) => this.#link?.use(call) ?? Promise.reject(AgentLink.closedError());

  /** Whether the process could end now with nothing lost. */
  async isDispensable(): Promise<boolean> {
    return this.isResumable && !(await this.#link?.hasBackgroundWork());
  }

  /** Resolves when the agent's processes are gone. */
  async release(): Promise<void> {
    const link = this.#link;
    await link?.close();
    if (this.#link === link && link?.isResumable) this.#link = undefined;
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
    const link: AgentLink = new AgentLink(session.config, session.services.supervisor, {
      identify: (conversation) => {
        named = conversation;
        if (link.isOpen) this.#identify(conversation);
      },
      emit: (event) => this.emit(event),
      callTool: (call) => callTool(session, call),
      beginTurn: () => agentTurn(session),
      skillsAt: (folders) => session.permissions.allowReading(folders),
      lost: (error) => this.lose(session.failure(error, 'The agent was lost')),
    });
    this.#link = link;
    this.#early = [];
    await link.open(plan);
    if (!link.isOpen) return;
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
