import type { Unresumed } from '../../../machines/charts/agent-messages.js';
import {
  type AgentEvent,
  type AgentEventData,
  type Connection,
  type Conversation,
  messageOf,
  ReinsError,
} from '../../../machines/contract/index.js';
import type { Charge } from '../../../store/budget-store.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { LeaseTerm, StoredSession } from '../../../store/store.js';
import { ConversationKeeper } from '../conversations/conversation-keeper.js';
import { Copier } from '../conversations/copier.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Boundary } from '../session/reach.js';
import type { Secrets } from '../session/secrets.js';
import { hasDeniedMounts } from '../workspaces/denied-files.js';
import { AgentLaunch, type LaunchListener, type LaunchPlan } from './agent-launch.js';
import { type ConfigParts, CurrentConfig } from './current-config.js';
import { safeEvent } from './safe-event.js';
import { SessionPlace } from './session-place.js';

/** An agent's chatter during its handshake is kept up to this many events. */
const MAX_EARLY_EVENTS = 100;

/** What an agent needs of its session. */
interface SessionAgentParts extends ConfigParts {
  /** How long the claim holds, in a store that machines share. */
  term?: LeaseTerm;
  journal: Pick<Journal, 'append' | 'patch' | 'synced' | 'lastSeq'>;
  secrets: Secrets;
  /** The session that it is forked from, if it is new. */
  parentId?: string;
}

/** What a launch tells the actor that asked for it. */
export type HostCalls = Pick<LaunchListener, 'callTool' | 'beginTurn' | 'lost'>;

/** What outlasts each launch of a session's agent: its options, its workspace and its conversation. */
export class SessionAgent {
  conversation?: Conversation;
  /** Why the latest launch failed. No prompt was sent, so it is never uncertain. */
  launchError?: ReinsError;
  readonly #parts: SessionAgentParts;
  readonly #config: CurrentConfig;
  readonly #place: SessionPlace;
  readonly #keeper?: ConversationKeeper;
  #history: StoredSession['history'] = 'none';
  /** Whether the next launch branches the conversation. */
  #fork = false;
  /** The mark before which it does, if not at the end. */
  #before?: string;
  #launch?: AgentLaunch;
  #opening?: AbortController;
  /** What the agent has said before `session.ready`, which is published first. Undefined from then on. */
  #early?: AgentEvent[];
  #resumed = false;
  /** Whether the latest launch could not resume a conversation that never reached the store. */
  #wasUncopied = false;

  constructor(config: SessionConfig, parts: SessionAgentParts) {
    this.#config = new CurrentConfig(config, parts);
    this.#parts = parts;
    parts.secrets.add(config.credentials);
    this.#place = new SessionPlace({
      ...{ claim: parts.claim, services: parts.services, journal: parts.journal },
      config: () => this.config,
      adopt: (place) => {
        this.#config.value = { ...this.config, options: { ...this.config.options, place } };
      },
      packOptions: () => this.#config.pack(),
    });
    this.#keeper = ConversationKeeper.of(parts, config.options, (code, message) => this.#warn(code, message));
  }

  /** Each launch may bring a stored agent's new credential, and the first brings the place. */
  get config(): SessionConfig {
    return this.#config.value;
  }

  /** Whether there is a conversation to lose. */
  get hasHistory(): boolean {
    return this.#history !== 'none';
  }

  get unresumed(): Unresumed {
    const mayLose = this.#wasUncopied || this.config.options.onResumeFailure === 'fresh';
    return { isLoss: this.#history === 'started', mayLose };
  }

  get boundary(): Boundary | undefined {
    return this.#launch?.boundary;
  }

  get copier(): Copier | undefined {
    return this.#launch?.copier;
  }

  /** The folder that it works in. */
  get cwd(): string {
    const { place, cwd } = this.config.options;
    return place?.cwd ?? cwd;
  }

  get isAwake(): boolean {
    return this.#launch?.isOpen === true;
  }

  /** Whether a later process could continue the conversation. */
  get isResumable(): boolean {
    const known = this.conversation !== undefined || !this.hasHistory;
    return known && this.config.capabilities.resume !== 'unsupported' && this.#launch?.isResumable !== false;
  }

  /** Whether its requests could be answered after its process has ended. */
  get isParkable(): boolean {
    return this.isResumable && this.#parts.services.store.retention !== 'none';
  }

  /** See `Connection.resolveModel`. */
  resolveModel(name: string | undefined): string | undefined {
    return this.#launch?.resolveModel(name);
  }

  /** Sets the conversation that the first launch continues or branches. */
  restore(
    conversation: Conversation | undefined,
    history: StoredSession['history'],
    fork = false,
    before?: string,
  ): void {
    this.conversation = conversation;
    this.#history = history;
    this.#fork = fork;
    this.#before = before;
  }

  /** Launches the agent only to branch a conversation, and gives the branch. The session's own stays as it is. */
  async branch(resume: Conversation, before: string | undefined): Promise<Conversation> {
    const opening = new AbortController();
    this.#opening = opening;
    try {
      this.#pass(await this.#config.refresh());
      const branch = await this.#start({ resume, fork: true, before }, { lost() {} }, opening.signal, false);
      if (!branch) throw new ReinsError('resume_failed', 'The agent did not name its branch of the conversation.');
      return branch;
    } catch (cause) {
      throw this.#parts.secrets.failure(cause, 'The conversation could not be branched').with({ uncertain: false });
    } finally {
      if (this.#opening === opening) await this.release();
    }
  }

  /** Has the next launch continue a branch, or with none begin anew. */
  moveTo(branch: Conversation | undefined): void {
    const { journal } = this.#parts;
    this.restore(branch, branch ? 'started' : 'none');
    journal.patch({ conversation: branch ?? null });
    if (branch) journal.append(null, { type: 'session.updated', data: { nativeId: branch.nativeId } });
  }

  /** Notes that a prompt may reach the agent, or has. */
  notePrompt(history: 'queued' | 'started'): void {
    if (this.#history !== 'started') this.#history = history;
  }

  /** Makes the worktree of a new session, or leaves nothing of it. */
  async makeWorktree(signal: AbortSignal): Promise<void> {
    await this.#place.makeWorktree(signal).catch((cause: unknown) => {
      this.launchError = this.#parts.secrets.failure(cause, 'The worktree could not be made');
      throw this.launchError;
    });
  }

  /** Launches the agent on its conversation, or `afresh` in place of a launch that could not. `release` gives that up. */
  async open(calls: HostCalls, afresh: boolean): Promise<void> {
    const lostBecause = afresh && this.unresumed.isLoss ? this.launchError : undefined;
    const opening = new AbortController();
    this.#opening = opening;
    this.launchError = undefined;
    try {
      await this.#open(calls, afresh, opening.signal);
      const message = `A new conversation was begun, since the old one could not be continued: ${lostBecause?.message}`;
      if (lostBecause) this.#warn('resume_failed', message);
    } catch (cause) {
      const error = this.#parts.secrets.failure(cause, 'The agent could not be started').with({ uncertain: false });
      this.#wasUncopied = error.code === 'resume_failed' && (await this.#isUncopied());
      if (!opening.signal.aborted) this.launchError = error;
      throw error;
    }
  }

  /** Stores how to resume, and publishes `session.ready` and what has waited for it. */
  announceReady(forkedFrom?: string): void {
    const { journal } = this.#parts;
    const { options, adapter } = this.config;
    const conversation = this.conversation;
    const early = this.#early ?? [];
    this.#early = undefined;
    journal.patch({ conversation, place: options.place ?? { cwd: options.cwd }, resumable: this.isResumable });
    this.#config.storeChanges();
    const data = { agent: options.agent, kind: adapter.kind, resumed: this.#resumed };
    const ids = { ...(conversation && { nativeId: conversation.nativeId }), ...(forkedFrom && { forkedFrom }) };
    journal.append(null, { type: 'session.ready', data: { ...data, ...ids } });
    for (const event of early) this.emit(event);
  }

  /** Calls the adapter, unless the agent has been closed. */
  use(call: (connection: Connection) => Promise<void>): Promise<void> {
    const launch = this.#parts.term?.isOver() ? undefined : this.#launch;
    return launch?.use(call) ?? Promise.reject(AgentLaunch.closedError());
  }

  /** Publishes an adapter's event that belongs to no turn. */
  emit(given: AgentEvent, charge?: Charge): void {
    const { type } = given;
    try {
      const event = safeEvent(given, this.#parts.secrets.redact);
      if (!this.#early) this.#parts.journal.append(null, event, charge);
      else if (this.#early.length < MAX_EARLY_EVENTS) this.#early.push(event);
    } catch (error) {
      this.#warn('bad_event', `The adapter's "${type}" event was dropped: ${messageOf(error)}`);
    }
  }

  /** Whether the process could end now with nothing lost. */
  async isDispensable(): Promise<boolean> {
    return this.isResumable && !(await this.#launch?.hasBackgroundWork());
  }

  /** Whether its sandbox shows a denied file. If that cannot be told, it may. */
  async showsDenied(): Promise<boolean> {
    const grown = this.#launch?.denied.map((files) => files.haveGrown().catch(() => true)) ?? [];
    return (await Promise.all(grown)).includes(true);
  }

  /** Whether its process may be out of date by the next prompt. */
  get needsSurvey(): boolean {
    return hasDeniedMounts(this.config) || this.#config.mayHaveChanged;
  }

  /** Whether it is to be launched anew, with another model or credential. */
  async hasNewSettings(): Promise<boolean> {
    const { hasChanged, warning } = await this.#config.compare(this.#canRelaunch);
    this.#pass(warning);
    return hasChanged;
  }

  /** Stores another model, which its next launch has. */
  async setModel(model: string): Promise<void> {
    if (!this.#canRelaunch)
      throw new ReinsError('unsupported', 'This conversation cannot be resumed on another model. Start a new session.');
    await this.#config.change({ model });
  }

  setCheckpoints(checkpoints: boolean): Promise<void> {
    return this.#config.change({ checkpoints });
  }

  /** Ends the agent's processes with no time to wind down. */
  kill(): void {
    this.#launch?.kill();
  }

  /** Ends the agent, and resolves when its processes are gone. */
  async release(): Promise<void> {
    const launch = this.#launch;
    this.#opening?.abort();
    this.#opening = undefined;
    await Promise.all([launch?.close(), this.#place.disconnect()]);
    if (this.#launch === launch && launch?.isResumable) this.#launch = undefined;
  }

  /** Removes the worktree and the home that were made for a start which has failed. */
  async rollBackWorkspace(): Promise<void> {
    await this.#launch?.preparing;
    await this.#place.rollBack();
  }

  get #canRelaunch(): boolean {
    return this.isResumable || !this.hasHistory;
  }

  async #open(calls: HostCalls, afresh: boolean, signal: AbortSignal): Promise<void> {
    if (afresh) await this.#launch?.close();
    const warning = await this.#config.refresh();
    await this.#start(afresh ? {} : this.#plan(), calls, signal);
    await this.#place.disconnect();
    this.#pass(warning);
    await this.#config.packChanges();
  }

  async #isUncopied(): Promise<boolean> {
    if (!this.conversation || this.config.capabilities.storeConversation === 'unsupported') return false;
    return (await this.#keeper?.wasCutOffUncopied(this.conversation.nativeId).catch(() => false)) === true;
  }

  #plan(): LaunchPlan {
    const { adapter, capabilities } = this.config;
    if (!this.hasHistory) return {};
    if (this.conversation && capabilities.resume !== 'unsupported')
      return { resume: this.conversation, fork: this.#fork, before: this.#before };
    throw new ReinsError('resume_failed', `"${adapter.kind}" cannot continue this conversation. Start a new session.`);
  }

  /** The conversation changes only once the agent is open, so that a failed launch loses nothing, and only if it `isOwn`. */
  async #start(
    plan: LaunchPlan,
    calls: HostCalls,
    signal: AbortSignal,
    isOwn = true,
  ): Promise<Conversation | undefined> {
    const { services, secrets, term } = this.#parts;
    if (term?.isOver()) throw AgentLaunch.closedError();
    signal.throwIfAborted();
    let named = plan.fork ? undefined : plan.resume;
    let opened = false;
    const copier = this.#keeper && new Copier(this.#keeper, plan.resume?.nativeId, () => named?.nativeId);
    const launch: AgentLaunch = new AgentLaunch(this.config, services, {
      ...calls,
      copier,
      identify: (conversation) => {
        named = conversation;
        if (opened && this.#launch === launch) this.#identify(conversation);
      },
      emit: (event) => this.emit(event),
      placed: (place) => this.#place.keep(place),
      prepared: (credentials) => secrets.add(credentials),
    });
    this.#launch = launch;
    this.#early = [];
    await launch.open(plan);
    if (!launch.isOpen) return undefined;
    opened = isOwn;
    this.#resumed = plan.resume !== undefined;
    if (isOwn) this.restore(named, this.#resumed ? this.#history : 'none');
    copier?.begin();
    return named;
  }

  #identify(conversation: Conversation): void {
    const { journal } = this.#parts;
    const changed = conversation.nativeId !== this.conversation?.nativeId;
    this.conversation = conversation;
    if (this.#early) return;
    journal.patch({ conversation });
    if (changed) journal.append(null, { type: 'session.updated', data: { nativeId: conversation.nativeId } });
  }

  #pass(warning: AgentEventData['warning'] | undefined): void {
    if (warning) this.#warn(warning.code, warning.message);
  }

  #warn(code: string, message: string): void {
    this.emit({ type: 'warning', data: { code, message } });
  }
}
