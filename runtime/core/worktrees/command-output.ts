import { stripVTControlCharacters } from 'node:util';
import { redactable } from '../../../adapters/shared/environment.js';
import { type Redact, redactor } from '../../../adapters/shared/redact.js';
import { isolate } from '../events/isolate.js';
import type { OutputListener } from '../options/worktree-options.js';

/** How many characters at the end of the output are kept. */
const MAX_KEPT = 100_000;
const QUOTED = { lines: 20, characters: 4_000 };

/** What a command writes, with no credential in it, and in bounded memory. */
export class CommandOutput {
  readonly #listener?: OutputListener;
  readonly #redact: Redact;
  #kept = '';
  #length = 0;
  #unsent = '';

  constructor(secrets: readonly string[] = [], listener?: OutputListener) {
    // It comes by the line, and a key may have several.
    this.#redact = redactor([...secrets, ...redactable(secrets.flatMap((secret) => secret.split(/\r?\n/)))]);
    this.#listener = listener;
  }

  /** Its end. */
  get text(): string {
    return this.#kept.slice(-MAX_KEPT).replace(/^[\udc00-\udfff]/, '');
  }

  get isTruncated(): boolean {
    return this.#length > MAX_KEPT;
  }

  /** Its last lines, as the end of an error's message. */
  get lastLines(): string {
    const lines = stripVTControlCharacters(this.text).trimEnd().split('\n').slice(-QUOTED.lines);
    const tail = this.#redact(lines.join('\n')).slice(-QUOTED.characters);
    return tail ? `Its output ended with:\n${tail}` : 'It had written nothing.';
  }

  /** The lines that arrive together reach the listener together. */
  add(line: string): void {
    const text = this.#redact(line);
    this.#length += text.length;
    this.#kept += text;
    if (this.#kept.length > 2 * MAX_KEPT) this.#kept = this.text;
    if (!this.#listener || text === '') return;
    if (this.#unsent === '') queueMicrotask(() => this.#send());
    this.#unsent += text;
  }

  #send(): void {
    const text = this.#unsent;
    this.#unsent = '';
    isolate(() => this.#listener?.(text));
  }
}
