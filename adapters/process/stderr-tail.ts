import { stripVTControlCharacters } from 'node:util';
import { redactor, secretForms } from '../shared/redact.js';

/** How many characters of stderr an error quotes. */
const QUOTED = 2_000;

/** The end of a program's stderr, in bounded memory. */
export class StderrTail {
  readonly #secrets: readonly string[];
  readonly #longestSecret: number;
  #raw = '';
  #clipped = false;

  constructor(secrets: readonly string[]) {
    // Secrets are sought in the cleaned text, where a colour code cannot hide one.
    this.#secrets = secretForms(secretForms(secrets).map(printable));
    this.#longestSecret = this.#secrets[0]?.length ?? 0;
  }

  push(text: string): void {
    // The margin is for escape sequences, and for the start that `read` must drop.
    const kept = 4 * (QUOTED + this.#longestSecret);
    this.#raw += text;
    if (this.#raw.length <= kept) return;
    this.#raw = this.#raw.slice(-kept);
    this.#clipped = true;
  }

  /** The tail with no terminal escape, no secret and no part of one. */
  read(): string {
    const text = printable(this.#raw);
    // Clipping may have left the second half of a secret at the start, where it cannot be recognised.
    const start = this.#outsideSecrets(text, Math.max(text.length - QUOTED, this.#clipped ? this.#longestSecret : 0));
    const tail = redactor(this.#secrets)(text.slice(start)).trim();
    return start > 0 ? `…${tail}` : tail;
  }

  /** The first place from `index` on at which a cut splits no secret. */
  #outsideSecrets(text: string, index: number): number {
    for (const secret of this.#secrets) {
      const found = text.indexOf(secret, index - secret.length + 1);
      if (found !== -1 && found < index) return this.#outsideSecrets(text, found + secret.length);
    }
    return index;
  }
}

function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');
}
