import type { Executor } from '../../../adapters/executors/executor.js';
import type { ProcessScope } from '../../../adapters/process/process-scope.js';
import type { AgentHost, AgentTurn, Connection, Conversation } from '../../../machines/contract/index.js';
import { ReinsError } from '../../../machines/contract/index.js';
import { deferred } from '../async/deferred.js';
import { untilAborted } from '../async/on-abort.js';
import type { WorkingLaunch } from '../budgets/own-work.js';
import type { Copier } from '../conversations/copier.js';
import type { SessionConfig } from '../options/session-config.js';
import type { Boundary } from '../session/reach.js';
import type { Services } from '../session/services.js';
import { scopeFor } from '../workspaces/connect.js';
import { type DeniedFiles, watchMissing } from '../workspaces/denied-files.js';
import { withOwnFilesIgnored } from '../workspaces/future-repository.js';
import { withLoginHint } from '../workspaces/login-hint.js';
import type { KeepPlacement } from '../workspaces/make-workspace.js';
import { withoutDiffWindows } from '../workspaces/no-diff-windows.js';
import { withoutPinentry } from '../workspaces/no-pinentry.js';
import { prepareLaunch } from '../workspaces/prepare-launch.js';
import { stageSkills } from './stage-skills.js';

/** What an agent reports outside its turns. A launch that takes no prompt needs only `lost`. */
export interface LaunchListener extends Partial<Pick<AgentHost, 'identify' | 'emit' | 'callTool'>> {
  lost(error: ReinsError): void;
  beginTurn?(launch: WorkingLaunch): AgentTurn;
  /** The session has been given a place, which is made once this resolves. Without it, what a launch makes ends with it. */
  placed?: KeepPlacement;
  /** Present if the store keeps a copy of the conversation. */
  copier?: Copier;
  /** The agent is about to start with these credentials. */
  prepared?(credentials: string[]): void;
}

/** The conversation that a launch continues or branches, if any. */
export interface LaunchPlan {
  resume?: Conversation;
  fork?: boolean;
  before?: string;
}

/** What only an agent's commands need. */
const FOR_COMMANDS = [withOwnFilesIgnored, withoutPinentry, withoutDiffWindows];

/** Stands in for a turn whose launch has closed. */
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
 * reports after `close` is passed on, so a message from an old connection cannot reach a newer one. The exception is
 * the state in which it leaves its conversation.
 */
export class AgentLaunch {
  /** Resolves when its place is no longer being made. */
  preparing?: Promise<unknown>;
  /** What lies inside for its agent. */
  boundary?: Boundary;
  /** What each of its sandboxes closes because of rules. */
  denied: Pick<DeniedFiles, 'haveGrown'>[] = [];
  readonly #config: SessionConfig;
  readonly #services: Services;
  readonly #scope: ProcessScope;
  readonly #listener: LaunchListener;
  readonly #abort = new AbortController();
  /** Aborts first. The adapter may still be needed for a last copy of the conversation. */
  readonly #closing = new AbortController();
  #connection?: Connection;
  #executor?: Executor;
  #closed?: Promise<void>;
  /** Whether the adapter has finished closing. */
  #isOver = false;

  constructor(config: SessionConfig, services: Services, listener: LaunchListener) {
    this.#config = config;
    this.#services = services;
    this.#listener = listener;
    this.#scope = scopeFor(config, services);
  }

  static closedError(): ReinsError {
    return new ReinsError('crashed', 'The agent was closed before it could be told.', { uncertain: true });
  }

  get copier(): Copier | undefined {
    return this.#listener.copier;
  }

  get isOpen(): boolean {
    return this.#connection !== undefined && !this.#closing.signal.aborted;
  }

  get isResumable(): boolean {
    return this.#connection?.resumable !== false;
  }

  /** See `Executor.catchUp`. */
  get catchUp(): Executor['catchUp'] {
    return this.#executor?.catchUp;
  }

  get needsRestart(): boolean {
    return this.isOpen && this.#connection?.needsRestart === true;
  }

  resolveModel(name: string | undefined): string | undefined {
    return this.#connection?.resolveModel?.(name);
  }

  /** Whether closing would end work. If that cannot be told, it may. */
  async hasBackgroundWork(): Promise<boolean> {
    try {
      return this.#connection?.hasBackgroundWork?.() === true || (await this.#executor?.hasLeftovers()) === true;
    } catch {
      return true;
    }
  }

  /** Opens the agent. A loss that is reported meanwhile fails it, whatever the adapter's `open` then does. */
  async open({ resume, fork = false, before }: LaunchPlan): Promise<void> {
    const { adapter } = this.#config;
    const { signal } = this.#closing;
    const { placed, copier } = this.#listener;
    // A close does not wait for a store that is slow to record the place.
    const keep: KeepPlacement | undefined = placed && ((place) => untilAborted(signal, () => placed(place)));
    const needsHome = async (): Promise<boolean> => resume !== undefined && !(await copier?.canRestore());
    const preparing = prepareLaunch(this.#config, this.#services, this.#scope, keep, needsHome);
    this.preparing = preparing.catch(() => {});
    const { executor, settings: prepared, secrets, homes, denied } = await preparing;
    const { files } = executor;
    const { privatePaths, skills, skillBundles } = prepared;
    this.#executor = executor;
    this.denied = [
      denied ?? [],
      adapter.closesIfPresent ? await watchMissing(files, adapter.closesIfPresent(prepared)) : [],
    ].flat();
    let settings = prepared;
    for (const adjust of adapter.runsNoCommands ? [] : FOR_COMMANDS) settings = await adjust(executor, settings);
    const skillsFolder = skills.length > 0 ? await stageSkills(executor, skills) : undefined;
    const readable = [...skills.map(({ folder }) => folder), ...skillBundles, skillsFolder ?? []].flat();
    signal.throwIfAborted();
    const { settingsNames } = this.#services.registry;
    const hostTools = settings.tools.map(({ name }) => name);
    const boundary = { files, workspace: settings.cwd, homes, readable, privatePaths, settingsNames, hostTools };
    this.boundary = boundary;
    this.#listener.prepared?.(secrets);
    const opening = deferred();
    const subject = `conversation:${adapter.kind}`;
    const host: AgentHost = {
      signal: this.#abort.signal,
      resume,
      fork,
      before,
      skillsFolder,
      files,
      spawn: (spec) => executor.spawn(spec, settings.cwd),
      tempDir: () => executor.tempDir(),
      share: (folder) => executor.share(folder),
      reachPort: (port) => executor.reachPort(port),
      offerPort: (port) => executor.offerPort(port),
      identify: (conversation) => void (!this.#isOver && this.#listener.identify?.(conversation)),
      keepConversation: async (saved) => copier?.keep(saved, files, settings.maxFrameBytes, this.#config.options),
      seal: (value) => this.#services.sealer.seal(subject, value),
      unseal: (sealed) => this.#services.sealer.unseal(subject, sealed, adapter.kind),
      emit: (event) => void (!signal.aborted && this.#listener.emit?.(event)),
      callTool: async (call) =>
        (!signal.aborted && this.#listener.callTool?.(call)) || { text: 'The session has ended.', isError: true },
      beginTurn: () => (!signal.aborted && this.#listener.beginTurn?.({ signal, lost: host.lost })) || NO_TURN,
      lost: (error) => void (!signal.aborted && (this.#connection ? this.#listener.lost : opening.reject)(error)),
    };
    void executor.lost?.then(host.lost);
    const opened = adapter.open(settings, host).then(async (connection) => {
      this.#connection = connection;
      const { workspace: own } = connection;
      const place = own && { files: own.files, workspace: own.path, readable: [] };
      this.boundary = { ...boundary, ...place, isSavedOutput: connection.isSavedOutput?.bind(connection) };
      await (signal.aborted ? this.#closeConnection() : executor.noteOpened());
    });
    // The prices take tens of milliseconds to load, in which the agent starts.
    const priced = adapter.reportsNoCost && this.#services.budgets.prices.load();
    await Promise.race([opening.promise, Promise.all([opened, priced])]).catch((error: unknown) => {
      throw withLoginHint(error, this.#config, settings);
    });
    // From here the session may be handed over, and its place must outlast the launch.
    if (!signal.aborted) await executor.undoIfCutOff?.('');
  }

  /** Calls the adapter, unless the launch has closed. */
  async use<Result>(call: (connection: Connection) => Promise<Result>): Promise<Result> {
    if (!this.#connection || !this.isOpen) throw AgentLaunch.closedError();
    return call(this.#connection);
  }

  /** Ends the agent, once. Resolves when its processes are gone and its adapter has finished closing. */
  close(): Promise<void> {
    this.#closed ??= this.copier?.finishAround(() => this.#close()) ?? this.#close();
    this.#closing.abort();
    return this.#closed;
  }

  /** Kills its processes now. It has still to be closed. */
  kill(): void {
    this.#scope.kill();
    this.copier?.abandon();
  }

  async #close(): Promise<void> {
    const disconnected = this.#closeConnection().then(() => {
      this.#isOver = true;
    });
    this.#closing.abort();
    this.#abort.abort();
    const ended = this.#executor?.close().then(() => this.#scope.close()) ?? this.#scope.close();
    await Promise.all([disconnected, ended, this.preparing]);
    this.boundary = undefined;
  }

  async #closeConnection(): Promise<void> {
    try {
      await this.#connection?.close?.();
    } catch {
      // The processes are ended whatever the adapter makes of it.
    }
  }
}
