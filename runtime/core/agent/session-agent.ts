import type { Unresumed } from '../../../machines/charts/agent-messages.js';
import { type AgentEvent, type Connection, type Conversation, ReinsError } from '../../../machines/contract/index.js';
import type { Charge } from '../../../store/budget-store.js';
import type { Journal } from '../../../store/journal/journal.js';
import type { LeaseTerm } from '../../../store/store.js';
import { ConversationKeeper } from '../conversations/conversation-keeper.js';
import { Copier } from '../conversations/copier.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Boundary } from '../session/reach.js';
import type { Secrets } from '../session/secrets.js';
import { hasDeniedMounts } from '../workspaces/denied-files.js';
import { AgentLaunch, type LaunchListener, type LaunchPlan } from './agent-launch.js';
import { type ConfigParts, CurrentConfig } from './current-config.js';
import { SessionHistory } from './session-history.js';
import { SessionOutput } from './session-output.js';
import { SessionPlace } from './session-place.js';

/** What an agent needs of its session. */
interface SessionAgentParts extends ConfigParts {
  /** How long the claim holds, in a store that machines share. */
  term?: LeaseTerm;
  journal: Pick<Journal, 'append' | 'patch' | 'synced' | 'lastSeq'>;
  secrets: Secrets;
  /** The session that it is forked from, if it is new. */
  parentId?: string;
  /** See `StartPlan.restatesTask`. */
  restatesTask?: boolean | undefined;
}

/** What a launch tells the actor that asked for it. */
export type HostCalls = Pick<LaunchListener, 'callTool' | 'beginTurn' | 'lost'>;

/** The conversation that one launch has named, and who hears of a later name. */
interface Named {
  conversation?: Conversation;
  onChange?(conversation: Conversation): void;
}

/** What outlasts each launch of a session's agent: its options, its workspace and its conversation. */
export class SessionAgent {
  readonly history = new SessionHistory();
  /** Why the latest launch failed. No prompt was sent, so it is never uncertain. */
  launchError?: ReinsError;
  readonly #parts: SessionAgentParts;
  readonly #config: CurrentConfig;
  readonly #place: SessionPlace;
  readonly #output: SessionOutput;
  readonly #keeper?: ConversationKeeper;
  #launch?: AgentLaunch;
  #opening?: AbortController;
  #resumed = false;
  /** Whether the latest launch could not resume a conversation that never reached the store, and whose task is given again. */
  #wasUncopied = false;

  constructor(config: SessionConfig, parts: SessionAgentParts) {
    this.#config = new CurrentConfig(config, parts);
    this.#parts = parts;
    this.#output = new SessionOutput(parts.journal, parts.secrets);
    parts.secrets.add(config.credentials);
    this.#place = new SessionPlace({
      ...{ claim: parts.claim, services: parts.services, journal: parts.journal },
      config: () => this.config,
      adopt: (place) => {
        this.#config.value = { ...this.config, options: { ...this.config.options, place } };
      },
      packOptions: () => this.#config.pack(),
    });
    this.#keeper = ConversationKeeper.of(parts, config.options, (code, message) =>
      this.#output.warn({ code, message }),
    );
  }

  /** Each launch may bring a stored agent's new credential, and the first brings the place. */
  get config(): SessionConfig {
    return this.#config.value;
  }

  get conversation(): Conversation | undefined {
    return this.history.conversation;
  }

  /** Whether there is a conversation to lose. */
  get hasHistory(): boolean {
    return this.history.exists;
  }

  get unresumed(): Unresumed {
    const mayLose = this.#wasUncopied || this.config.options.onResumeFailure === 'fresh';
    return { isLoss: this.history.hasStarted, mayLose };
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
    return (
      this.history.isNamed && this.config.capabilities.resume !== 'unsupported' && this.#launch?.isResumable !== false
    );
  }

  /** Whether its requests could be answered after its process has ended. */
  get isParkable(): boolean {
    return this.isResumable && this.#parts.services.store.retention !== 'none';
  }

  /** See `Connection.resolveModel`. */
  resolveModel(name: string | undefined): string | undefined {
    return this.#launch?.resolveModel(name);
  }

  /** Launches the agent only to branch a conversation, and gives the branch. The session's own stays as it is. */
  async branch(resume: Conversation, before: string | undefined): Promise<Conversation> {
    const opening = new AbortController();
    this.#opening = opening;
    try {
      this.#output.warn(await this.#config.refresh());
      const named = await this.#start({ resume, fork: true, before }, { lost() {} }, opening.signal);
      const branch = named?.conversation;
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
    this.history.restore(branch, branch ? 'started' : 'none');
    journal.patch({ conversation: branch ?? null });
    if (branch) journal.append(null, { type: 'session.updated', data: { nativeId: branch.nativeId } });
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
      if (lostBecause) this.#output.warn({ code: 'resume_failed', message });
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
    journal.patch({ conversation, place: options.place ?? { cwd: options.cwd }, resumable: this.isResumable });
    this.#config.storeChanges();
    const data = { agent: options.agent, kind: adapter.kind, resumed: this.#resumed };
    const ids = { ...(conversation && { nativeId: conversation.nativeId }), ...(forkedFrom && { forkedFrom }) };
    this.#output.ready({ ...data, ...ids });
  }

  /** Calls the adapter, unless the agent has been closed. */
  use(call: (connection: Connection) => Promise<void>): Promise<void> {
    const launch = this.#parts.term?.isOver() ? undefined : this.#launch;
    return launch?.use(call) ?? Promise.reject(AgentLaunch.closedError());
  }

  /** Publishes an adapter's event that belongs to no turn. */
  emit(event: AgentEvent, charge?: Charge): void {
    this.#output.emit(event, charge);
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

  /** See `Executor.catchUp`. */
  get catchUp(): (() => Promise<boolean>) | undefined {
    return this.#launch?.catchUp;
  }

  /** Whether its process may be out of date by the next prompt. */
  get needsSurvey(): boolean {
    return hasDeniedMounts(this.config) || this.#config.mayHaveChanged || this.needsRestart || !!this.catchUp;
  }

  /** Whether its adapter wants a new process for the next turn, and one could continue the conversation. */
  get needsRestart(): boolean {
    return this.#launch?.needsRestart === true && this.isResumable;
  }

  /** Whether it is to be launched anew, with another model or credential. */
  async hasNewSettings(): Promise<boolean> {
    const { hasChanged, warning } = await this.#config.compare(this.#canRelaunch);
    this.#output.warn(warning);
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
    const plan = afresh ? {} : this.history.plan(this.config);
    const named = await this.#start(plan, calls, signal);
    if (named) this.#adopt(named, plan);
    await this.#place.disconnect();
    this.#output.warn(warning);
    await this.#config.packChanges();
  }

  async #isUncopied(): Promise<boolean> {
    if (!this.#parts.restatesTask) return false;
    if (!this.conversation || this.config.capabilities.storeConversation === 'unsupported') return false;
    return (await this.#keeper?.wasCutOffUncopied(this.conversation.nativeId).catch(() => false)) === true;
  }

  /** Gives the conversation of a launch that is open, and nothing for one that was closed meanwhile. */
  async #start(plan: LaunchPlan, calls: HostCalls, signal: AbortSignal): Promise<Named | undefined> {
    const { services, secrets, term } = this.#parts;
    if (term?.isOver()) throw AgentLaunch.closedError();
    signal.throwIfAborted();
    const named: Named = { conversation: plan.fork ? undefined : plan.resume };
    const copier = this.#keeper && new Copier(this.#keeper, plan.resume?.nativeId, () => named.conversation?.nativeId);
    const launch: AgentLaunch = new AgentLaunch(this.config, services, {
      ...calls,
      copier,
      identify: (conversation) => {
        named.conversation = conversation;
        if (this.#launch === launch) named.onChange?.(conversation);
      },
      emit: (event) => this.emit(event),
      placed: (place) => this.#place.keep(place),
      prepared: (credentials) => secrets.add(credentials),
    });
    this.#launch = launch;
    this.#output.hold();
    await launch.open(plan);
    if (!launch.isOpen) return undefined;
    copier?.begin();
    return named;
  }

  /** The session's conversation changes only once the agent is open, so that a failed launch loses nothing. */
  #adopt(named: Named, plan: LaunchPlan): void {
    this.#resumed = plan.resume !== undefined;
    this.history.adopt(named.conversation, plan);
    named.onChange = (conversation) => this.#identify(conversation);
  }

  #identify(conversation: Conversation): void {
    const { journal } = this.#parts;
    const changed = conversation.nativeId !== this.conversation?.nativeId;
    this.history.conversation = conversation;
    if (this.#output.isHolding) return;
    journal.patch({ conversation });
    if (changed) journal.append(null, { type: 'session.updated', data: { nativeId: conversation.nativeId } });
  }
}
