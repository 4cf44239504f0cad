import type { Redact } from '../../../adapters/shared/redact.js';

/** Text is held back once this much of it matches the start of a secret. Less is everyday text. */
const MIN_MATCH = 4;

/** Redacts secrets from one stream of text, even when they are split across its pieces. */
export class DeltaRedactor {
  readonly #secrets: readonly string[];
  readonly #redact: Redact;
  /** The end of the text so far, where it could be the start of a secret. */
  #tail = '';
  /** How much of the tail has been let out already. */
  #shown = 0;

  constructor(secrets: readonly string[], redact: Redact) {
    this.#secrets = secrets;
    this.#redact = redact;
  }

  /** Takes the next piece, and returns the text that may be shown now. */
  push(piece: string): string {
    if (this.#secrets.length === 0) return piece;
    const text = this.#redact(this.#tail + piece);
    const from = text.startsWith(this.#tail.slice(0, this.#shown)) ? this.#shown : 0;
    let start = text.length;
    for (const secret of this.#secrets) start = Math.min(start, startOfPrefix(text, secret));
    const until = text.length - start < MIN_MATCH ? text.length : Math.max(start, from);
    this.#tail = text.slice(start);
    this.#shown = until - start;
    return text.slice(from, until);
  }

  /** Ends the stream, and returns what was held back. */
  flush(): string {
    const held = this.#tail.slice(this.#shown);
    this.#tail = '';
    this.#shown = 0;
    return held;
  }
}

/** Where the longest end of `text` that begins `secret` starts; `text.length` if there is none. */
function startOfPrefix(text: string, secret: string): number {
  const first = secret.charAt(0);
  let index = text.indexOf(first, Math.max(0, text.length - secret.length + 1));
  while (index !== -1 && !secret.startsWith(text.slice(index))) index = text.indexOf(first, index + 1);
  return index === -1 ? text.length : index;
}
