import { randomUUID } from 'node:crypto';
import { waitFor } from 'xstate';
import type { Adapter } from '../machines/adapter.js';
import { ReinsError } from '../machines/errors.js';
import { isDelta } from '../machines/events.js';
import { noSuchSession, sessionExists, sessionOwned } from '../store/errors.js';
import type { StoredSession } from '../store/store.js';
import { overriding } from './agents/following.js';
import { onAbort } from './on-abort.js';
import { refuseOptions, resolveConfig, type SessionConfig } from './options/session-config.js';
import {
  type AgentOptions,
  type ForkOptions,
  mergeOptions,
  type SessionOptions,
  type SessionOverrides,
} from './options/session-options.js';
import { type KeptOptions, packOptions, unpackOptions } from './options/stored-options.js';
import { requireWorkspace } from './places/out-of-reach.js';
import { RunOrder } from './run-order.js';
import type { Services } from './session/services.js';
import { SessionDriver } from './session/session-driver.js';
import type { StartPlan } from './session/startup-driver.js';

/** How the runtime itself opens a session. */
interface OpenManner {
  /** They supply what is never stored. */
  fallbacks?: AgentOptions;
  borrowed?: boolean;
  /** Whether an override of the mode is left out of the store. */
  keepStoredMode?: boolean;
}

/** The sessions that one runtime holds, from the first moment of their start to their end. */
export class LiveSessions {
  readonly services: Services;
  readonly #drivers = new Map<string, SessionDriver>();
  readonly #onChange: (count: number, ended: boolean) => void;
  readonly #closing = new AbortController();
  readonly runs = new RunOrder(this.#closing.signal);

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

  /** Resolves once no start of this session is under way here. */
  async whenStarted(id: string): Promise<void> {
    await Promise.allSettled([this.#drivers.get(id)?.startup.finished.promise]);
  }

  /** Starts a new session. `fallbacks` apply where neither the options nor the agent say. */
  async start(options: SessionOptions, fallbacks: AgentOptions = {}): Promise<SessionDriver> {
    const { id = randomUUID(), resume, fork = false } = options;
    if (fork && resume === undefined)
      throw new ReinsError('invalid_options', 'Invalid session options: "fork" needs "resume".');
    const source = resume === undefined ? undefined : { conversation: { nativeId: resume }, fork };
    return this.#launch(id, await this.configOf(options, fallbacks), { mode: 'create', source });
  }

  /** What a new session with these options would run with. */
  async configOf(options: SessionOptions, fallbacks: AgentOptions = {}): Promise<SessionConfig> {
    const { registry, directory } = this.services;
    const { adapter, defaults } = await directory.resolve(options.agent);
    const given = overriding(mergeOptions(fallbacks, defaults), options);
    refuseOptions(adapter, given);
    return resolveConfig(adapter, given, registry);
  }

  /** The defaults that an agent has now, if it still exists. */
  async defaultsOf(agent: string): Promise<AgentOptions> {
    return (await this.services.directory.find(agent))?.defaults ?? {};
  }

  /** Starts a session on a branch of another's conversation. One that has had no turn has nothing to branch. */
  async fork(parent: SessionDriver, overrides: ForkOptions): Promise<SessionDriver> {
    const { adapter, options } = parent.config;
    const conversation = parent.agent.history === 'none' ? undefined : parent.agent.conversation;
    const { id: _id, signal: _signal, resume: _resume, fork: _fork, ...inherited } = options;
    if (options.copyLogin) {
      throw new ReinsError('unsupported', 'A fork shares its home, so a session with "copyLogin" cannot have one.');
    }
    refuseOptions(adapter, overrides);
    const own = { ...overrides, agent: options.agent, resume: conversation?.nativeId };
    const config = await resolveConfig(adapter, overriding(inherited, own), this.services.registry);
    const source = conversation && { conversation, fork: true, sessionId: parent.id };
    return this.#launch(overrides.id ?? randomUUID(), config, { mode: 'create', source });
  }

  /** Takes a stored session. */
  async open(id: string, overrides: SessionOverrides, manner: OpenManner = {}): Promise<SessionDriver> {
    const { fallbacks = {}, borrowed = false, keepStoredMode = false } = manner;
    const own = this.find(id);
    if (own?.borrowed && !borrowed && !own.actor.getSnapshot().context.end && Object.keys(overrides).length === 0) {
      own.borrowed = false;
      return own;
    }
    const { registry } = this.services;
    const stored = await this.stored(id);
    if (stored ? stored.info.live : this.#drivers.has(id)) throw sessionOwned(id, stored?.info.heldBy);
    if (!stored) throw noSuchSession(id);
    const onRequest = registry.agent(stored.info.agent)?.defaults.onRequest ?? fallbacks.onRequest;
    const before = await this.optionsOf(stored);
    const options = overriding({ ...before, onRequest }, { ...overrides, agent: before.agent });
    const adapter = registry.adapter(stored.info.kind);
    refuseOptions(adapter, overrides);
    await requireWorkspace(options);
    const config = await resolveConfig(adapter, options, registry);
    return this.#launch(
      id,
      config,
      { mode: 'reopen', storedMode: keepStoredMode ? before.permissions : undefined },
      borrowed,
    );
  }

  /** Opens a session for work of the runtime's own, with its queue paused. Gives nothing if another got there first. */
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
    if (driver?.actor.getSnapshot().context.end) await driver.ended;
    await store.recover();
    return store.session(id);
  }

  /** The adapter of a stored session, or else of the agent that would start one. */
  async adapterOf(agent: string, stored: StoredSession | undefined): Promise<Adapter> {
    const { registry, directory } = this.services;
    return stored ? registry.adapter(stored.info.kind) : (await directory.resolve(agent)).adapter;
  }

  /** The options that a stored session last ran with. */
  async optionsOf({ info: { id, agent }, options }: StoredSession): Promise<KeptOptions> {
    return { ...(await unpackOptions(id, options, this.services.sealer)), agent, id };
  }

  /** Closes every session between two of its turns. */
  async drain(): Promise<void> {
    this.#closing.abort(runtimeClosed());
    const draining = [...this.#drivers.values()].map(async (driver) => {
      driver.queue.paused = true;
      await untilIdle(driver);
      await this.#shutDown(driver);
    });
    await Promise.all(draining);
  }

  /** Interrupts and closes every session, waiting for each up to its `shutdown` timeout. */
  async close(): Promise<void> {
    this.#closing.abort(runtimeClosed());
    await Promise.all([...this.#drivers.values()].map((driver) => this.#shutDown(driver)));
  }

  async #shutDown(driver: SessionDriver): Promise<void> {
    const { clock, store } = this.services;
    let timer: unknown;
    const late = new Promise((resolve) => {
      timer = clock.setTimeout(() => resolve(undefined), driver.config.settings.timeouts.shutdown);
    });
    if (!hasStarted(driver)) driver.error ??= runtimeClosed();
    driver.queue.outlivesSession = store.retention === 'disk';
    driver.tell({ type: 'close', force: true });
    await Promise.race([driver.ended, late]);
    clock.clearTimeout(timer);
  }

  async #launch(
    id: string,
    config: SessionConfig,
    plan: Omit<StartPlan, 'options'>,
    borrowed = false,
  ): Promise<SessionDriver> {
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
    if (signal?.aborted)
      throw new ReinsError('cancelled', 'The signal had aborted, so nothing was started.', { cause: signal.reason });

    const driver = new SessionDriver(id, config, this.services, { ...plan, options });
    driver.borrowed = driver.queue.paused = borrowed;
    this.#onChange(this.#drivers.set(id, driver).size, false);
    const forgotten = driver.ended.then(() => {
      this.#drivers.delete(id);
      this.#onChange(this.#drivers.size, true);
    });
    const stopListening = onAbort(signal, () => driver.tell({ type: 'close', force: true }));
    try {
      driver.actor.start();
      await Promise.race([driver.startup.offered.promise, driver.startup.finished.promise]);
      driver.tell({ type: 'ack' });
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
      this.services.broadcast.push(event);
    });
    return driver;
  }
}

/** The error for a call on a runtime that is closed. */
export function runtimeClosed(): ReinsError {
  return new ReinsError('runtime_closed', 'The runtime is closed. Make a new one with createRuntime().');
}

/** A machine that throws has no turn left to wait for. */
async function untilIdle(driver: SessionDriver): Promise<void> {
  await waitFor(driver.actor, () => !driver.turn?.isOpen).catch(() => {});
}

function hasStarted({ actor }: SessionDriver): boolean {
  const snapshot = actor.getSnapshot();
  return !snapshot.matches({ live: 'starting' }) && !snapshot.matches('abandoned');
}
