import { secretsIn } from '../../adapters/environment.js';
import type { ProcessScope, ProcessSupervisor } from '../../adapters/process/supervisor.js';
import type { AgentHost, Connection, Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import { deferred } from '../deferred.js';
import type { SessionConfig } from '../options/session-config.js';

/** What an agent reports outside its turns. */
export interface LinkListener {
  identify(conversation: Conversation): void;
  emit(event: AgentEvent): void;
  lost(error: ReinsError): void;
}

/**
 * One launch of an agent: the adapter's connection and the processes that it started. Nothing that the adapter
 * reports after `close` is passed on, so a message from an old connection cannot reach a newer one.
 */
export class AgentLink {
  readonly #config: SessionConfig;
  readonly #scope: ProcessScope;
  readonly #listener: LinkListener;
  readonly #abort = new AbortController();
  #connection?: Connection;
  #closed?: Promise<void>;

  constructor(config: SessionConfig, supervisor: ProcessSupervisor, listener: LinkListener) {
    const { settings, options, credentials } = config;
    this.#config = config;
    this.#listener = listener;
    this.#scope = supervisor.scope({
      cwd: settings.cwd,
      closeMs: settings.timeouts.close,
      maxFrameBytes: options.maxFrameBytes,
      secrets: [...credentials, ...secretsIn(settings.env)],
    });
  }

  /** Opens the agent. A loss that is reported meanwhile fails it, whatever the adapter's `open` then does. */
  async open(resume: Conversation | undefined): Promise<void> {
    const { adapter, settings } = this.#config;
    const { signal } = this.#abort;
    const opening = deferred();
    const whileOpen =
      <T>(report: (value: T) => void) =>
      (value: T): void => {
        if (!signal.aborted) report(value);
      };
    const host: AgentHost = {
      signal,
      resume,
      spawn: (spec) => this.#scope.spawn(spec),
      tempDir: () => this.#scope.tempDir(),
      identify: whileOpen((conversation) => this.#listener.identify(conversation)),
      emit: whileOpen((event) => this.#listener.emit(event)),
      lost: whileOpen((error) => (this.#connection ? this.#listener.lost(error) : opening.reject(error))),
    };
    signal.throwIfAborted();
    const opened = adapter.open(settings, host).then(async (connection) => {
      this.#connection = connection;
      if (signal.aborted) await this.#sayGoodbye();
    });
    await Promise.race([opening.promise, opened]);
  }

  /** Calls the adapter, unless the link has closed. */
  async use(call: (connection: Connection) => Promise<void>): Promise<void> {
    if (!this.#connection || this.#abort.signal.aborted) {
      throw new ReinsError('crashed', 'The agent was closed before it could be told.', { uncertain: true });
    }
    await call(this.#connection);
  }

  /** Ends the agent, once. Resolves when its processes are gone and its adapter has finished closing. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    // The caller may be a machine in mid-transition, which must not run an adapter's code.
    await undefined;
    const goodbye = this.#sayGoodbye();
    this.#abort.abort();
    await Promise.all([goodbye, this.#scope.close()]);
  }

  async #sayGoodbye(): Promise<void> {
    try {
      await this.#connection?.close?.();
    } catch {
      // The processes are ended whatever the adapter makes of it.
    }
  }
}
