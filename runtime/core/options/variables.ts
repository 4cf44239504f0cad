import { existsSync } from 'node:fs';
import { delimiter, isAbsolute } from 'node:path';

/** `$${`, or `${NAME}` with any default. Editors write `${env:NAME}`, and `${input:id}` for what they would ask. */
const REFERENCE = /\$\$\{|\$\{(?:env:)?(input:[\w-]+|[A-Za-z_]\w*)(?::-((?:\$\{[^{}]*\}|[^}])*))?\}/g;

/** Fills `${NAME}` and `${NAME:-default}` from an environment, and keeps account of what it took and missed. */
export class Variables {
  readonly unset = new Set<string>();
  /** The values taken, less paths such as `HOME`: to redact those would garble every file name that an agent shows. */
  readonly secrets: string[] = [];
  readonly #env: ReadonlyMap<string, string | undefined>;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = new Map(Object.entries(env));
  }

  /** A value is never expanded in its turn. As in a shell, a default also replaces an empty one. */
  expand(text: string): string {
    return text.replace(REFERENCE, (_, name: string | undefined, fallback: string | undefined) => {
      if (name === undefined) return '${';
      const value = this.#env.get(name);
      if (!value && fallback !== undefined) return this.expand(fallback);
      if (value === undefined) this.unset.add(name);
      else if (!value.split(delimiter).some((path) => isAbsolute(path) && existsSync(path))) this.secrets.push(value);
      return value ?? '';
    });
  }
}

/** Text that expands to the given text. */
export function escapeVariables(text: string): string {
  return text.replaceAll('${', () => '$${');
}
