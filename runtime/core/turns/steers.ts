import type { CommandResult } from '../../../machines/charts/command-machine.js';
import type { ReinsError } from '../../../machines/contract/index.js';
import { type Deferred, deferred } from '../async/deferred.js';
import { notRunning } from './turn-error.js';

interface Steer {
  text: string;
  done: Deferred<void>;
  error?: ReinsError;
}

/** A turn's steers, in order. Its machine takes one at a time, and only while the agent works. */
export class Steers {
  /** The text of those that the agent has taken. */
  readonly taken: string[] = [];
  readonly #waiting: Steer[] = [];
  #sent?: Steer;
  #hasEnded = false;

  get hasNext(): boolean {
    return this.#waiting.length > 0;
  }

  /** Resolves when the agent has taken the text. */
  add(text: string): Promise<void> {
    if (this.#hasEnded) return Promise.reject(notRunning());
    const done = deferred();
    this.#waiting.push({ text, done });
    return done.promise;
  }

  /** The text of the first, which is now on its way. */
  take(): string {
    this.#sent = this.#waiting.shift();
    return this.#sent?.text ?? '';
  }

  noteFailure(error: ReinsError): void {
    if (this.#sent) this.#sent.error = error;
  }

  /** Gives the caller of the one on its way the agent's own verdict. Without one, that comes with the turn's end. */
  settle(result: CommandResult): Pick<Steer, 'text' | 'error'> {
    const steer = this.#sent as Steer;
    if (result === 'acknowledged') {
      this.taken.push(steer.text);
      steer.done.resolve();
    } else if (steer.error) steer.done.reject(steer.error);
    if (result !== 'uncertain') this.#sent = undefined;
    return steer;
  }

  /** Fails those that the turn has ended before. */
  end(): void {
    this.#hasEnded = true;
    this.#sent?.done.reject(notRunning().with({ uncertain: true }));
    for (const { done } of this.#waiting.splice(0)) done.reject(notRunning());
  }
}
