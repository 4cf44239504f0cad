import { createHash } from 'node:crypto';
import { realpath, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { stateDirOf } from '../../adapters/executors/state-dir.js';
import type { ProcessSupervisor } from '../../adapters/process/supervisor.js';
import { messageOf } from '../../machines/errors.js';
import type { Store } from '../../store/store.js';

/** Where a runtime keeps the home folders that it makes on this machine. They last as long as its store. */
export class Homes {
  readonly stateDir: string;
  readonly #store: Store;
  readonly #supervisor: ProcessSupervisor;
  #temporary?: Promise<string>;

  constructor(stateDir: string | undefined, store: Store, supervisor: ProcessSupervisor) {
    this.stateDir = resolve(stateDir ?? stateDirOf(process.env, homedir()));
    this.#store = store;
    this.#supervisor = supervisor;
  }

  /** The path of a home of this name. It is not made. */
  async pathOf(name: string): Promise<string> {
    if (this.#store.retention === 'disk') return join(this.stateDir, 'homes', shelfOf(this.#store), name);
    this.#temporary ??= this.#supervisor
      .scope({ closeMs: 0, maxFrameBytes: 0, secrets: [] })
      .tempDir()
      .then((path) => realpath(path));
    return join(await this.#temporary, shelfOf(this.#store), name);
  }
}

/** Removes a home that was made for this store. A copy of a store must not remove the homes of its original. */
export async function discardHome(home: string, store: Store): Promise<void> {
  if (basename(dirname(home)) !== shelfOf(store)) return;
  await rm(home, { recursive: true, force: true }).catch((error: unknown) => {
    process.emitWarning(`The home folder ${home} could not be removed: ${messageOf(error)}`, 'ReinsWarning');
  });
}

/** The name of the folder that holds one store's homes. */
export function shelfOf({ identity = '' }: Store): string {
  return createHash('sha256').update(identity).digest('hex').slice(0, 12);
}
