import { realpath } from 'node:fs/promises';
import { secretsIn } from '../../adapters/environment.js';
import { tableTime } from '../../adapters/process/process-table.js';
import type { ProcessScope, ProcessSupervisor } from '../../adapters/process/supervisor.js';
import type { AgentHost, AgentTurn, Connection, Conversation } from '../../machines/adapter.js';
import { ReinsError } from '../../machines/errors.js';
import { deferred } from '../deferred.js';
import type { McpServerOptions } from '../options/mcp-servers.js';
import type { SessionConfig } from '../options/session-config.js';
import { stageSkills } from './stage-skills.js';

/** What an agent reports outside its turns. A link that takes no prompt needs only `lost`. */
export interface LinkListener extends Partial<Pick<AgentHost, 'identify' | 'emit' | 'callTool' | 'beginTurn'>> {
  lost(error: ReinsError): void;
  /** The real paths of the folders that hold the session's skills. */
  skillsAt?(folders: string[]): void;
}

/** The conversation that a launch continues or branches, if any. */
export interface LaunchPlan {
  resume?: Conversation;
  fork?: boolean;
}

/** Stands in for a turn whose link has closed. */
const NO_TURN: AgentTurn = {
  prompt: '',
  parts: [],
  permissions: 'read-only',
  emit() {},
  ask: () => () => {},
  end() {},
};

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
  /** What ran before this, such as an MCP server, comes back with the next launch. */
  #openedAt = 0;
  #closed?: Promise<void>;

  constructor(config: SessionConfig, supervisor: ProcessSupervisor, listener: LinkListener) {
    const { settings, options, credentials } = config;
    this.#config = config;
    this.#listener = listener;
    this.#scope = supervisor.scope({
      cwd: settings.cwd,
      closeMs: settings.timeouts.close,
      maxFrameBytes: options.maxFrameBytes,
      secrets: [
        ...credentials,
        ...secretsIn([settings.env, Object.values(options.mcpServers ?? {}).map(secretPartOf)]),
      ],
    });
  }

  static closedError(): ReinsError {
    return new ReinsError('crashed', 'The agent was closed before it could be told.', { uncertain: true });
  }

  get isOpen(): boolean {
    return this.#connection !== undefined && !this.#abort.signal.aborted;
  }

  get isResumable(): boolean {
    return this.#connection?.resumable !== false;
  }

  /** Whether closing would end work. If that cannot be told, it may. */
  async hasBackgroundWork(): Promise<boolean> {
    try {
      return this.#connection?.hasBackgroundWork?.() === true || (await this.#scope.hasLeftovers(this.#openedAt));
    } catch {
      return true;
    }
  }

  /** Opens the agent. A loss that is reported meanwhile fails it, whatever the adapter's `open` then does. */
  async open({ resume, fork = false }: LaunchPlan): Promise<void> {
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
      fork,
      skillsFolder: await this.#stageSkills(),
      spawn: (spec) => this.#scope.spawn(spec),
      tempDir: () => this.#scope.tempDir(),
      identify: whileOpen((conversation) => this.#listener.identify?.(conversation)),
      emit: whileOpen((event) => this.#listener.emit?.(event)),
      callTool: async (call) =>
        (!signal.aborted && this.#listener.callTool?.(call)) || { text: 'The session has ended.', isError: true },
      beginTurn: () => (!signal.aborted && this.#listener.beginTurn?.()) || NO_TURN,
      lost: whileOpen((error) => (this.#connection ? this.#listener.lost(error) : opening.reject(error))),
    };
    signal.throwIfAborted();
    const opened = adapter.open(settings, host).then(async (connection) => {
      this.#connection = connection;
      this.#openedAt = tableTime();
      if (signal.aborted) await this.#sayGoodbye();
    });
    await Promise.race([opening.promise, opened]);
  }

  /** Calls the adapter, unless the link has closed. */
  async use<Result>(call: (connection: Connection) => Promise<Result>): Promise<Result> {
    if (!this.#connection || !this.isOpen) throw AgentLink.closedError();
    return call(this.#connection);
  }

  /** Ends the agent, once. Resolves when its processes are gone and its adapter has finished closing. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #stageSkills(): Promise<string | undefined> {
    const { skills, skillBundles } = this.#config.settings;
    const staged =
      skills.length > 0 ? await stageSkills(await realpath(await this.#scope.tempDir()), skills) : undefined;
    this.#listener.skillsAt?.([...skills.map(({ folder }) => folder), ...skillBundles, ...(staged ? [staged] : [])]);
    return staged;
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

/** A command's name stays readable in an error, which is often about just that. */
function secretPartOf(server: McpServerOptions): unknown {
  return 'url' in server ? [server.url, server.headers] : [server.args, server.env];
}
