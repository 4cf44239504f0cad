import { randomUUID } from 'node:crypto';
import type { Adapter } from '../machines/adapter.js';
import { ReinsError } from '../machines/errors.js';
import { noSuchSession, sessionExists, sessionOwned } from '../store/errors.js';
import type { Sealer } from '../store/sealer.js';
import type { StoredSession } from '../store/store.js';
import { resolveConfig, type SessionConfig } from './options/session-config.js';
import {
  type AgentOptions,
  mergeOptions,
  type SessionOptions,
  type SessionOverrides,
} from './options/session-options.js';
import { packOptions, unpackOptions } from './options/stored-options.js';
import type { Services } from './session/services.js';
import { SessionDriver } from './session/session-driver.js';
import type { StartPlan } from './session/startup-driver.js';

/** The sessions that one runtime holds, from the first moment of their start to their end. */
export class LiveSessions {
  readonly #services: Services;
  readonly #sealer: Sealer;
  readonly #drivers = new Map<string, SessionDriver>();
  #closed = false;

  constructor(services: Services, sealer: Sealer) {
    this.#services = services;
    this.#sealer = sealer;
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

  /** Starts a new session. `fallbacks` apply where neither the options nor the agent say. */
  async start(options: SessionOptions, fallbacks: AgentOptions = {}): Promise<SessionDriver> {
    const { adapter, defaults } = this.#services.registry.agent(options.agent);
    const config = await resolveConfig(adapter, mergeOptions(mergeOptions(fallbacks, defaults), options));
    return this.#launch(options.id ?? randomUUID(), config, 'create');
  }

  /** Takes a stored session. `fallbacks` supply what is never stored. */
  async open(id: string, overrides: SessionOverrides, fallbacks: AgentOptions = {}): Promise<SessionDriver> {
    const { registry } = this.#services;
    const stored = await this.stored(id);
    if (stored ? stored.info.live : this.#drivers.has(id)) throw sessionOwned(id);
    if (!stored) throw noSuchSession(id);
    const onRequest = registry.handlerOf(stored.info.agent) ?? fallbacks.onRequest;
    const options = mergeOptions({ ...(await this.optionsOf(stored)), onRequest }, overrides);
    return this.#launch(id, await resolveConfig(registry.adapter(stored.info.kind), options), 'reopen');
  }

  /** A session's row, read once its last owner is out of the way: dead, or done ending its agent. */
  async stored(id: string): Promise<StoredSession | undefined> {
    const { store } = this.#services;
    const driver = this.#drivers.get(id);
    if (driver?.actor.getSnapshot().context.end) await driver.ended;
    await store.recover();
    return store.session(id);
  }

  /** The adapter of a stored session, or else of the agent that would start one. */
  adapterOf(agent: string, stored: StoredSession | undefined): Adapter {
    const { registry } = this.#services;
    return stored ? registry.adapter(stored.info.kind) : registry.agent(agent).adapter;
  }

  /** The options that a stored session last ran with. */
  optionsOf(stored: StoredSession): Promise<SessionOptions> {
    return unpackOptions(stored, this.#sealer);
  }

  /** Interrupts and closes every session, waiting for each up to its `shutdown` timeout. */
  async close(): Promise<void> {
    const { clock } = this.#services;
    this.#closed = true;
    const closing = [...this.#drivers.values()].map(async (driver) => {
      let timer: unknown;
      const late = new Promise((resolve) => {
        timer = clock.setTimeout(() => resolve(undefined), driver.config.settings.timeouts.shutdown);
      });
      if (!hasStarted(driver)) driver.error ??= runtimeClosed();
      driver.tell({ type: 'close', force: true });
      await Promise.race([driver.ended, late]);
      clock.clearTimeout(timer);
    });
    await Promise.all(closing);
  }

  async #launch(id: string, config: SessionConfig, mode: StartPlan['mode']): Promise<SessionDriver> {
    const { signal } = config.options;
    const options = await packOptions(id, config.options, this.#sealer);
    if (this.#closed) throw runtimeClosed();
    if (this.#drivers.has(id)) throw mode === 'create' ? sessionExists(id) : sessionOwned(id);
    if (signal?.aborted)
      throw new ReinsError('cancelled', 'The signal had aborted, so nothing was started.', { cause: signal.reason });

    const driver = new SessionDriver(id, config, this.#services, { mode, options });
    this.#drivers.set(id, driver);
    const forgotten = driver.ended.then(() => this.#drivers.delete(id));
    const giveUp = (): void => void driver.tell({ type: 'close', force: true });
    signal?.addEventListener('abort', giveUp);
    try {
      driver.actor.start();
      await Promise.race([driver.startup.offered.promise, driver.startup.finished.promise]);
      driver.tell({ type: 'ack' });
      await driver.startup.finished.promise;
    } catch (error) {
      await forgotten;
      throw error;
    } finally {
      signal?.removeEventListener('abort', giveUp);
    }
    // Only now, so that observers see nothing of a start that was rolled back.
    driver.feed.tap((event) => this.#services.broadcast.push(event));
    return driver;
  }
}

/** The error for a call on a runtime that is closed. */
export function runtimeClosed(): ReinsError {
  return new ReinsError('runtime_closed', 'The runtime is closed. Make a new one with createRuntime().');
}

function hasStarted({ actor }: SessionDriver): boolean {
  const snapshot = actor.getSnapshot();
  return !snapshot.matches({ live: 'starting' }) && !snapshot.matches('abandoned');
}
