import { modesOf, type Repository } from './repository.js';

/** The mode that git gives each path of a tree, folders included. */
export type Entries = Map<string, string>;

/** Git's modes, in the order of the usual ones. A link has no mode of its own. */
const KINDS = ['100644', '100755', '040000'];
const PERMISSIONS = 0o7777;

/** The modes at one checkpoint, as `stat` gives them in hexadecimal. Paths are as git quotes them. */
export class Modes {
  /** They are the same for all of a session's checkpoints. */
  readonly #usual: string[];
  readonly #unusual: Map<string, string>;

  /** Those of each checkpoint. */
  static async at(repository: Repository, checkpoints: string[]): Promise<Modes[]> {
    const objects = [...new Set(checkpoints.map(modesOf))];
    const texts = (await repository.run('read', objects))
      .join('\n')
      .split(/^\w+ blob \d+\n/m)
      .slice(1);
    if (texts.length !== objects.length) throw repository.missing();
    const read = texts.map((text) => {
      const [usual = '', ...lines] = text.split('\n').filter(Boolean);
      return new Modes(usual.split(' '), new Map(lines.map((line) => [line.slice(5), line.slice(0, 4)])));
    });
    return checkpoints.map((checkpoint) => read[objects.indexOf(modesOf(checkpoint))] as Modes);
  }

  private constructor(usual: string[], unusual: Map<string, string>) {
    this.#usual = usual;
    this.#unusual = unusual;
  }

  /** As they are stored. */
  get lines(): string[] {
    return [this.#usual.join(' '), ...[...this.#unusual].map((entry) => entry.reverse().join('\t'))];
  }

  /** The paths that have another mode there, or an unusual one on only one side. */
  differences(other: Modes): string[] {
    const paths = new Set([...this.#unusual.keys(), ...other.#unusual.keys()]);
    return [...paths].filter((path) => this.#unusual.get(path) !== other.#unusual.get(path));
  }

  isUnusual(path: string): boolean {
    return this.#unusual.has(path);
  }

  /** These modes, but for some paths those of another checkpoint. */
  taking(paths: string[], other: Modes): Modes {
    const unusual = new Map(this.#unusual);
    for (const path of paths) {
      const mode = other.#unusual.get(path);
      if (mode) unusual.set(path, mode);
      else unusual.delete(path);
    }
    return new Modes(this.#usual, unusual);
  }

  /** The lines that `SET_MODES` takes, for those of some paths that are files or folders of a tree. */
  settings(paths: string[], entries: Entries): string[] {
    return paths.flatMap((path) => {
      const usual = this.#usual[KINDS.indexOf(entries.get(path) ?? '')];
      if (!usual) return [];
      const mode = Number.parseInt(this.#unusual.get(path) ?? usual, 16) & PERMISSIONS;
      return `${mode.toString(8).padStart(4, '0')}\t${path}`;
    });
  }
}
