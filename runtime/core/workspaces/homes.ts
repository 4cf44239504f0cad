import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { realpath, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { Executor } from '../../../adapters/executors/executor.js';
import { stateDirOf } from '../../../adapters/executors/state-dir.js';
import type { ProcessSupervisor } from '../../../adapters/process/supervisor.js';
import { messageOf } from '../../../machines/contract/index.js';
import { GitExclusion } from '../../../store/git-exclusion.js';
import type { Store } from '../../../store/store.js';
import type { ExecutorOptions } from '../options/workspace-options.js';

/** A home on another machine. */
export interface RemoteHome {
  executor: ExecutorOptions;
  /** Its path here, or there. See `homeOn`. */
  home: string;
}

/** Where a runtime keeps the home folders that it makes. They last as long as its store. */
export class Homes {
  readonly stateDir: string;
  readonly #temporaryRemote = new Map<string, RemoteHome>();
  readonly #store: Store;
  readonly #supervisor: ProcessSupervisor;
  #temporary?: Promise<string>;
  #exclusion?: GitExclusion;

  constructor(stateDir: string | undefined, store: Store, supervisor: ProcessSupervisor) {
    this.stateDir = resolve(stateDir ?? stateDirOf(process.env, homedir()));
    this.#store = store;
    this.#supervisor = supervisor;
  }

  /** Has git ignore the homes and worktrees, if the state folder lies in a repository. */
  keepOutOfGit(): void {
    if (!this.#exclusion && existsSync(this.stateDir)) {
      const real = realpathSync(this.stateDir);
      this.#exclusion = new GitExclusion([join(real, 'homes'), join(real, 'worktrees')]);
    }
    this.#exclusion?.ensure();
  }

  /** The path of a home of this name. It is not made. */
  async pathOf(name: string): Promise<string> {
    if (this.#store.retention === 'disk') return join(this.stateDir, 'homes', storeFolderOf(this.#store), name);
    this.#temporary ??= this.#supervisor
      .scope({ closeMs: 0, maxFrameBytes: 0, secrets: [] })
      .tempDir()
      .then((path) => realpath(path));
    return join(await this.#temporary, storeFolderOf(this.#store), name);
  }

  /**
   * The path of a folder of notes on what to remove once the store no longer needs it. Each address of a server has its
   * own, as an older snapshot at another address would seem to need none of what has been made since.
   */
  notesOf(name: string): Promise<string> {
    const { address } = this.#store;
    return this.pathOf(address ? `${name}-${shortHash(address)}` : name);
  }

  /** The path that a home has on the machine of a remote executor. It is not made. */
  remotePathOf(machine: Pick<Executor, 'stateDir'>, remote: RemoteHome): string {
    if (this.#store.retention !== 'disk') this.#temporaryRemote.set(keyOf(remote), remote);
    return homeOn(machine, remote.home);
  }

  /** The homes on other machines that end with the runtime, as its store is not on disk. */
  get temporaryRemote(): RemoteHome[] {
    return [...this.#temporaryRemote.values()];
  }

  /** Notes that a home on another machine is gone. */
  forgetRemote(remote: RemoteHome): void {
    this.#temporaryRemote.delete(keyOf(remote));
  }
}

function keyOf({ executor, home }: RemoteHome): string {
  return JSON.stringify([executor, basename(home)]);
}

/** A home has the same folder and name on every machine. */
export function homeOn({ stateDir }: Pick<Executor, 'stateDir'>, home: string): string {
  return join(stateDir, 'homes', basename(dirname(home)), basename(home));
}

/** Whether a home was made for this store. A copy of a store must not remove the homes of its original. */
export function isMadeFor(store: Store, home: string): boolean {
  return basename(dirname(home)) === storeFolderOf(store);
}

/** Removes a home on this machine, if it was made for this store. */
export async function discardHome(home: string, store: Store): Promise<void> {
  if (!isMadeFor(store, home)) return;
  await rm(home, { recursive: true, force: true }).catch((error: unknown) => {
    process.emitWarning(`The home folder ${home} could not be removed: ${messageOf(error)}`, 'ReinsWarning');
  });
}

/** The name of the folder that holds one store's homes. */
export function storeFolderOf({ identity = '' }: Store): string {
  return shortHash(identity);
}

function shortHash(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}
