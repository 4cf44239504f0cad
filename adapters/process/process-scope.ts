import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import type { Writable } from 'node:stream';
import { messageOf, type OwnedProcess, type ProcessSpec, ReinsError } from '../../machines/contract/index.js';
import { isOutOfDescriptors, withSpares } from './descriptors.js';
import { holdInput } from './input-holder.js';
import { checkLaunch, launchError, type PathOption } from './launch-errors.js';
import { type ChannelOptions, LineChannel } from './line-channel.js';
import { outerMarkers } from './marker.js';
import { safeRoot } from './other-hosts.js';
import type { ProcessEntry } from './process-table.js';
import { SupervisedProcess } from './supervised-process.js';
import { tempRoot } from './temp-root.js';
import { folderPrefix } from './traces.js';
import type { Watchdog } from './watchdog.js';

/** The settings that all the programs of a scope share. */
export interface ProcessScopeOptions extends ChannelOptions {
  /** How long a close may take, from the end of stdin to the kill. */
  closeMs: number;
}

/** How one program runs. */
interface SpawnOptions {
  cwd: string;
  option?: PathOption;
  /** Set if its first child is the init of a PID namespace, which adopts orphans. */
  hasInit?: boolean;
  /** Set if it is no agent, so nothing that it starts is an agent's work. */
  ours?: boolean;
}

/** The local processes and temporary files of one agent connection. */
export class ProcessScope {
  readonly #options: ProcessScopeOptions;
  readonly #watchdog: Watchdog;
  readonly #onClosed: () => void;
  readonly #processes = new Map<SupervisedProcess, SpawnOptions>();
  readonly #folders: { id: number; path: string; made: Promise<void> }[] = [];
  #closing: Promise<void> | undefined;

  constructor(options: ProcessScopeOptions, watchdog: Watchdog, onClosed: () => void) {
    this.#options = options;
    this.#watchdog = watchdog;
    this.#onClosed = onClosed;
  }

  async spawn(spec: ProcessSpec, options: SpawnOptions): Promise<OwnedProcess> {
    this.#checkUsable();
    await checkLaunch(spec, options.cwd, options.option);
    // Nothing is awaited from here until the process is on record, so a close cannot miss it.
    this.#checkUsable();
    this.#watchdog.start();
    const id = this.#watchdog.newId();
    const child = this.#launch(spec, options.cwd, id);
    const { pid } = child;
    if (pid === undefined) throw launchError(spec.command, (await once(child, 'error'))[0]);

    // A pipe that breaks also closes, which is how the channel learns of it.
    for (const pipe of child.stdio) pipe?.on('error', () => {});
    const secretPipe = child.stdio[3] as Writable | undefined;
    secretPipe?.end(`${spec.secret}\n`, () => secretPipe.destroy());
    const channel = new LineChannel(child, spec, this.#options);
    const owned = new SupervisedProcess({ child, pid, channel, watchdog: this.#watchdog, id }, this.#options.closeMs);
    this.#processes.set(owned, options);
    void owned.ended.then(() => owned.close()).then(() => this.#processes.delete(owned));
    if (spec.holdInput) holdInput(child, this.#watchdog);
    return owned;
  }

  async tempDir(): Promise<string> {
    this.#checkUsable();
    this.#watchdog.start();
    const refuse = (error: unknown): never => {
      throw ReinsError.wrap(error, 'launch_failed', 'Could not make a temporary folder. Check TMPDIR');
    };
    const root = await safeRoot(tempRoot()).catch(refuse);
    this.#checkUsable();
    // The name is chosen here, not by `mkdtemp`, so that the watchdog knows it before the folder exists.
    const path = folderPrefix(root, this.#watchdog.marker) + randomUUID().slice(0, 8);
    const id = this.#watchdog.newId();
    this.#watchdog.guard(id, { folder: path });
    const made = mkdir(path, { mode: 0o700 });
    this.#folders.push({ id, path, made });
    await made.catch(refuse);
    this.#checkUsable();
    return path;
  }

  removeAtEnd(path: string): void {
    this.#checkUsable();
    this.#watchdog.start();
    const id = this.#watchdog.newId();
    this.#watchdog.guard(id, { folder: path });
    this.#folders.push({ id, path, made: Promise.resolve() });
  }

  /** Whether a command has left a process running that `isNew`. */
  async hasLeftovers(isNew: (entry: ProcessEntry) => boolean): Promise<boolean> {
    const checks = [...this.#processes].map(
      ([owned, { ours, hasInit }]) => !ours && owned.hasLeftovers(isNew, hasInit),
    );
    return (await Promise.all(checks)).includes(true);
  }

  /**
   * Resolves, and never rejects, when every process and descendant is gone and the temporary files are removed.
   * It may be called again. A `spawn` or `tempDir` that it overtakes rejects and leaves nothing behind.
   */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  /** Kills every process and descendant now, also if a close is giving them time. */
  kill(): void {
    for (const owned of this.#processes.keys()) owned.kill();
  }

  async #close(): Promise<void> {
    await Promise.all([...this.#processes.keys()].map((owned) => owned.close()));
    for (const { id, path, made } of this.#folders) {
      await made.then(
        () => removeFolder(path),
        () => {},
      );
      this.#watchdog.release(id);
    }
    this.#onClosed();
  }

  /** The channel and the watchdog do all that execa would, and loading it would delay every program's first agent. */
  #launch({ command, args, env, secret }: ProcessSpec, cwd: string, id: number): ChildProcessWithoutNullStreams {
    try {
      return spawn(command, args, {
        cwd,
        env: { ...env, ...outerMarkers(), [this.#watchdog.marker]: String(id) },
        stdio: secret === undefined ? 'pipe' : ['pipe', 'pipe', 'pipe', 'pipe'],
        detached: true,
      });
    } catch (error) {
      throw launchError(command, error);
    }
  }

  #checkUsable(): void {
    if (process.platform === 'win32') {
      throw new ReinsError('unsupported', 'Reins cannot own processes on Windows. Run it under WSL.');
    }
    if (this.#closing) {
      throw new ReinsError('session_closed', "The agent's connection has closed. Start or open a session to go on.");
    }
  }
}

async function removeFolder(path: string): Promise<void> {
  const options = { recursive: true, force: true };
  const removing = rm(path, options).catch((error: unknown) => {
    if (!isOutOfDescriptors(error)) throw error;
    withSpares(() => rmSync(path, options));
  });
  await removing.catch((error: unknown) => {
    process.emitWarning(`The temporary folder ${path} could not be removed: ${messageOf(error)}`, 'ReinsWarning');
  });
}
