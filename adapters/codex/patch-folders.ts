import { dirname } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import type { Change } from './frames.js';

/**
 * The new folders of a turn's approved patches. Codex applies a patch in its sandbox, with leave to write in the folder
 * of each file. That leave is void for a folder that does not exist, so we make it first.
 */
export class PatchFolders {
  readonly #files: Files;
  /** What was made for each patch that has not been applied, by its item's id. */
  readonly #unused = new Map<string, Promise<string[]>>();

  constructor(files: Files) {
    this.#files = files;
  }

  /** Never rejects: without its folder the patch fails, and Codex tells the model. */
  async make(itemId: string, changes: Change[]): Promise<void> {
    const targets = changes.flatMap(({ path, kind }) => kind.move_path ?? (kind.type === 'add' ? path : []));
    const folders = [...new Set(targets.map((path) => dirname(path)))];
    const made = Promise.all(folders.map((folder) => this.#make(folder).catch(() => []))).then((all) => all.flat());
    // Codex asks again for a patch that failed in the sandbox.
    const all = Promise.all([this.#unused.get(itemId) ?? [], made]).then((both) => both.flat());
    this.#unused.set(itemId, all);
    await all;
  }

  /** Leaves the folders of a patch that has been applied. */
  keep(itemId: string): void {
    this.#unused.delete(itemId);
  }

  /** Removes the folders of the other patches, unless something has been put in them. */
  async removeUnused(): Promise<void> {
    const made = (await Promise.all(this.#unused.values())).flat();
    this.#unused.clear();
    const innerFirst = [...new Set(made)].sort((a, b) => b.length - a.length);
    for (const folder of innerFirst) await this.#files.removeIfEmpty(folder).catch(() => {});
  }

  async #make(folder: string): Promise<string[]> {
    const missing: string[] = [];
    for (let path = folder; path !== dirname(path) && !(await this.#files.typeOf(path)); path = dirname(path)) {
      missing.push(path);
    }
    // A failure may have made some of them.
    if (missing.length > 0) await this.#files.makeFolder(folder, 0o777).catch(() => {});
    return missing;
  }
}
