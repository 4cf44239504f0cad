import { createHash } from 'node:crypto';
import type { Grant } from './guards.js';

/** Puts a prefix before the names that an owner chooses, so that two owners' names never meet. */
export class OwnNames {
  readonly #prefix: string;

  constructor({ owner }: Grant) {
    this.#prefix = owner === undefined ? '' : `${createHash('sha256').update(owner).digest('hex').slice(0, 24)}:`;
  }

  /** The runtime's name for one of the caller's. */
  keyOf(name: string): string {
    return this.#prefix + name;
  }

  /** The caller's name for one of the runtime's. */
  nameOf(key: string): string {
    return key.startsWith(this.#prefix) ? key.slice(this.#prefix.length) : key;
  }
}
