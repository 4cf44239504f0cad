import { basename, dirname, join } from 'node:path';
import type { Files } from '../../machines/contract/index.js';
import type { Frame } from './frames.js';

/** The list is stored with the conversation, so only the latest files are remembered. */
const MAX_FILES = 500;

/** The files in which opencode has saved a conversation's output. They lie among those of all its other conversations. */
export class SavedOutput {
  readonly #files: Files;
  readonly #store: (paths: string[]) => void;
  #paths: string[];
  /** Every command has a file, which the model hears of only if the output is long or comes later. */
  #ofCommands: string[] = [];

  constructor(files: Files, paths: string[], store: (paths: string[]) => void) {
    this.#files = files;
    this.#paths = paths;
    this.#store = store;
  }

  /** Notes what a frame tells of. A path in a result's text proves nothing by itself, as a command may have printed it. */
  follow({ type, data }: Frame): void {
    if (type === 'shell.created' && data.info.file)
      this.#ofCommands = [...this.#ofCommands, data.info.file].slice(-MAX_FILES);
    if (type === 'session.tool.failed') this.#add(this.#namedIn(data.error.message));
    if (type !== 'session.tool.success') return;
    this.#add([data.metadata?.outputPath ?? [], ...data.content.map(({ text = '' }) => this.#namedIn(text))].flat());
  }

  /** Whether a real path is one of the files. */
  async has(path: string): Promise<boolean> {
    const saved = this.#paths.find((one) => basename(one) === basename(path));
    return saved !== undefined && join(await this.#files.realPath(dirname(saved)), basename(saved)) === path;
  }

  #namedIn(text: string): string[] {
    return this.#ofCommands.filter((path) => text.includes(path));
  }

  #add(paths: string[]): void {
    const added = paths.filter((path) => !this.#paths.includes(path));
    if (added.length === 0) return;
    this.#paths = [...this.#paths, ...added].slice(-MAX_FILES);
    this.#store(this.#paths);
  }
}
