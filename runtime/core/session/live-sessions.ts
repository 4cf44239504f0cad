import { randomUUID } from 'node:crypto';
import { type Adapter, isDelta, ReinsError } from '../../../machines/contract/index.js';
import { noSuchSession, refuseAsk, sessionExists, sessionOwned } from '../../../store/errors.js';
import type { StoredSession } from '../../../store/store.js';
import { onAbort } from '../async/on-abort.js';
import { Serializer } from '../async/serializer.js';
import { refuseUnlisted } from '../checkpoints/refuse-unlisted.js';
import { refuseOptions, resolveConfig, type SessionConfig } from '../options/session-config.js';
import type { AgentOptions, ForkOptions, SessionOptions, SessionOverrides } from '../options/session-options.js';
import { mergeOptions } from '../options/session-options.js';
import { type KeptOptions, packOptions, unpackOptions } from '../options/stored-options.js';
import { overriding } from '../stored-agents/credential-refresh.js';
import { abortedBefore } from '../turns/turn-error.js';
import { requireWorkspace } from '../workspaces/missing-folder.js';
import { moveWorkspace } from '../workspaces/move-workspace.js';
import { findWorktree } from '../worktrees/find-worktree.js';
import { joinWorktree } from '../worktrees/join-worktree.js';
import { Fleets } from './fleets.js';
import type { Services } from './services.js';
import { SessionDriver } from './session-driver.js';
import type { StartPlan } from './startup-driver.js';

/** How the runtime itself opens a session. */
export interface OpenManner extends Pick<StartPlan, 'borrowed' | 'closedByRun' | 'restatesTask'> {
  /** They supply what is never stored. */
  fallbacks?: AgentOptions;
  /** Whether an override of the mode is left out of the store. */
  keepStoredMode?: boolean;
}

/** The sessions that one runtime holds, from the first moment of their start to their end. */
export class LiveSessions {
  readonly services: Services;
  readonly #drivers = new Map<string, SessionDriver>();
  readonly #onChange: (count: number, ended: boolean) => void;
  readonly #closing = new AbortController();
  /** The `run`s of each session, which each open and close it, and so cannot share its queue. */
  readonly runs = new Serializer();
  /** The calls that make, change or run something in a worktree. */
  readonly worktreeCalls = new Serializer();
  readonly fleets = new Fleets();

  /** `onChange` is told how many sessions are held, and whether one has just ended. */
  constructor(services: Services, onChange: (count: number, ended: boolean) => void) {
    this.#onChange = onChange;
    this.services = services;
  }

  /** Aborts, with `runtime_closed`, when the runtime begins to close. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** The sessions whose start has finished. */
  all(): SessionDriver[] {
    return [...this.#drivers.values()].filter(hasStarted);
  }

  /** A session whose start has finished. */
  find(id: string): SessionDriver | undefined {
    const driver = this.#drivers.get(id);
    return driver && hasStarted(driver) ? driver : undefined;
  }

  /** Gives a caller a session that is held and not ending. If it was borrowed, it then stays open. */
  adopt(id: string): SessionDriver | undefined {
    const driver = this.find(id);
    driver?.tell({ type: 'adopt' });
    return driver?.isEnding ? undefined : driver;
  }

  /** Resolves once no start of this session is under way here. */
  async whenStarted(id: string): Promise<void> {
    await Promise.allSettled([this.#drivers.get(id)?.startup.finished.promise]);
  }

  /** Starts a new session. `fallbacks` apply where neither the options nor the agent say. */
  async start(options: SessionOptions, { fallbacks, ...manner }: OpenManner = {}): Promise<SessionDriver> {
    const { id = randomUUID(), resume, fork = false } = options;
    if (fork && resume === undefined)
      throw new ReinsError('invalid_options', 'Invalid session options: "fork" needs "resume".');
    const source = resume === undefined ? undefined : { conversation: { nativeId: resume }, fork };
    return this.#launch(id, await this.configOf(options, fallbacks), { mode: 'create', source, ...manner });
  }

  /** What a new session with these options would run with. */
  async configOf(options: SessionOptions, fallbacks: AgentOptions = {}): Promise<SessionConfig> {
    const { registry, directory } = this.services;
    const { adapter, defaults } = await directory.resolve(options.agent);
    const { budget, ...rest } = defaults;
    const agentBudget = budget && { budget, owner: rest.owner };
    const given = overriding(mergeOptions(fallbacks, { ...rest, agentBudget }), options);
    refuseOptions(adapter, given);
    const shared = given.workspace?.type === 'worktree' ? given.workspace.id : undefined;
    const site = shared === undefined ? undefined : (await findWorktree(shared, this)).site;
    return resolveConfig(adapter, site ? await joinWorktree(given, options.cwd, site) : given, registry);
  }

  /** The defaults that an agent has now, if it still exists. */
  async defaultsOf(agent: string): Promise<AgentOptions> {
    return (await this.services.directory.find(agent))?.defaults ?? {};
  }

  /** Starts a session on a branch of another's conversation. One that has had no turn has nothing to branch. */
  async fork(parent: SessionDriver, { at, ...overrides }: ForkOptions): Promise<SessionDriver> {
    const { adapter, options } = parent.config;
    const { conversation, before } = await parent.checkpoints.pointBefore(at);
    const { id: _id, signal: _signal, resume: _resume, fork: _fork, ...inherited } = options;
    if (options.copyLogin) {
      throw new ReinsError('unsupported', 'A fork shares its home, so a session with "copyLogin" cannot have one.');
    }
    refuseOptions(adapter, overrides);
    const own = { ...overrides, agent: options.agent, resume: conversation?.nativeId };
    const config = await resolveConfig(adapter, overriding(inherited, own), this.services.registry);
    const source = conversation && { conversation, fork: true, before, sessionId: parent.id };
    return this.#launch(overrides.id ?? randomUUID(), config, { mode: 'create', source });
  }

  /** Takes a stored session. */
  async open(id: string, overrides: SessionOverrides, manner: OpenManner = {}): Promise<SessionDriver> {
    const { fallbacks = {}, borrowed = false, closedByRun, restatesTask, keepStoredMode = false } = manner;
    const isAdoption = !borrowed && Object.keys(overrides).length === 0;
    const own = isAdoption && this.find(id)?.actor.getSnapshot().context.borrowed && this.adopt(id);
    if (own) return own;
    const { registry } = this.services;
    const stored = await this.stored(id);
    refuseAsk(stored?.info);
    if (stored ? stored.info.live : this.#drivers.has(id)) throw sessionOwned(id, stored?.info.heldBy);
    if (!stored) throw noSuchSession(id);
    const onRequest = registry.agent(stored.info.agent)?.defaults.onRequest ?? fallbacks.onRequest;
    const before = await this.optionsOf(stored);
    const adapter = registry.adapter(stored.info.kind);
    refuseOptions(adapter, overrides);
    const { cwd, ...changes } = overrides;
    const moved = cwd === undefined ? before : await moveWorkspace(before, adapter, cwd, this.services);
    const options = overriding({ ...moved, onRequest }, { ...changes, agent: before.agent });
    await requireWorkspace(options);
    const config = await resolveConfig(adapter, options, registry);
    const storedMode = keepStoredMode ? before.permissions : undefined;
    return this.#launch(id, config, { mode: 'reopen', storedMode, borrowed, closedByRun, restatesTask });
  }

  /** Opens a session for work of the runtime's own, which goes ahead of its queue. Gives nothing if another got there first. */
  borrow(id: string): Promise<SessionDriver | undefined> {
    return this.open(id, {}, { borrowed: true }).catch(async (error: ReinsError) => {
      if (error.code === 'session_owned' && (this.#drivers.has(id) || (await this.stored(id))?.info.live))
        return undefined;
      throw error;
    });
  }

  /** A session's row, read once its last owner is out of the way: dead, or done ending its agent. */
  async stored(id: string): Promise<StoredSession | undefined> {
    const { store } = this.services;
    const driver = this.#drivers.get(id);
    if (driver?.isEnding) await driver.ended;
    await store.recover();
    return store.session(id);
  }

  /** The adapter of a stored session, or else of the agent that would start one. */
  async adapterOf(agent: string, stored: StoredSession | undefined): Promise<Adapter> {
    const { registry, directory } = this.services;
    refuseAsk(stored?.info);
    return stored ? registry.adapter(stored.info.kind) : (await directory.resolve(agent)).adapter;
  }

  /** The options that a stored session last ran with. */
  async optionsOf({ info: { id, agent }, options }: StoredSession): Promise<KeptOptions> {
    return { ...(await unpackOptions(id, options, this.services.sealer)), agent, id };
  }

  /** The options of a session, whoever holds it, if there is one. */
  async findOptions(id: string): Promise<KeptOptions | undefined> {
    const stored = await this.stored(id);
    return this.find(id)?.config.options ?? (stored && this.optionsOf(stored));
  }

  /** Takes no more sessions, and tells each that it has to end. */
  endAll(type: 'drain' | 'close'): SessionDriver[] {
    const drivers = [...this.#drivers.values()];
    const keepsQueue = this.services.store.retention === 'disk';
    this.#closing.abort(runtimeClosed());
    for (const driver of drivers) driver.tell({ type, keepsQueue }, hasStarted(driver) ? undefined : runtimeClosed());
    return drivers;
  }

  async #launch(id: string, given: SessionConfig, plan: Omit<StartPlan, 'options'>): Promise<SessionDriver> {
    const { own: fleet } = this.fleets;
    const config = fleet === undefined ? given : { ...given, options: { ...given.options, fleet } };
    const { signal, permissions } = config.options;
    const options = await packOptions(
      id,
      { ...config.options, permissions: plan.storedMode ?? permissions },
      this.services.sealer,
    );
    this.closing.throwIfAborted();
    if (this.#drivers.has(id)) throw plan.mode === 'create' ? sessionExists(id) : sessionOwned(id);
    if (this.#drivers.size >= this.services.capacity.sessions) {
      const message = `This runtime holds ${this.#drivers.size} sessions, which is all that limits.sessions allows. Close one first.`;
      throw new ReinsError('session_limit', message);
    }
    refuseUnlisted(config.options, this.services.store);
    if (signal?.aborted) throw abortedBefore('started', signal);

    const driver = new SessionDriver(id, config, this.services, { ...plan, options });
    this.#onChange(this.#drivers.set(id, driver).size, false);
    const forgotten = driver.ended.then(() => {
      this.#drivers.delete(id);
      this.#onChange(this.#drivers.size, true);
    });
    const stopListening = onAbort(signal, () => driver.tell({ type: 'close' }));
    try {
      driver.actor.start();
      await driver.startup.finished.promise;
    } catch (error) {
      await forgotten;
      throw error;
    } finally {
      stopListening();
    }
    // Only now, so that observers see nothing of a start that was rolled back.
    driver.feed.tap((event) => {
      if (driver.trace && !isDelta(event)) driver.trace.take(event);
      if (event.type !== 'setup.output') this.services.liveEvents.push(event);
    });
    if (!plan.borrowed) await driver.rewinds.settled();
    return driver;
  }
}

/** The error for a call on a runtime that is closed. */
export function runtimeClosed(): ReinsError {
  return new ReinsError('runtime_closed', 'The runtime is closed. Make a new one with createRuntime().');
}

function hasStarted({ actor }: SessionDriver): boolean {
  return !actor.getSnapshot().hasTag('unstarted');
}
