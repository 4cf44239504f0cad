import type { CommandResult } from '../../../machines/charts/command-machine.js';
import type { Postponement, ReinsError } from '../../../machines/contract/index.js';
import { type Deferred, deferred } from '../async/deferred.js';
import type { SteerOptions } from '../options/steer-options.js';
import { notRunning, waitsForLimit } from './turn-error.js';

interface Steer extends SteerOptions {
  text: string;
  done: Deferred<void>;
  error?: ReinsError;
}

/** A turn's steers, in order. Its machine takes one at a time, and only while the agent works. */
export class Steers {
  /** The text of those that the agent has taken. */
  readonly taken: string[] = [];
  /** The ids of those that had one. */
  readonly takenIds: string[] = [];
  #waiting: Steer[] = [];
  #sent?: Steer;
  #hasEnded = false;

  get hasNext(): boolean {
    return this.#waiting.length > 0;
  }

  /** Takes on what an earlier owner's agent had taken. */
  restore({ steers = [], steerIds = [] }: Postponement): void {
    this.taken.push(...steers);
    this.takenIds.push(...steerIds);
  }

  /** Resolves when the agent has taken the text. A repeat of an id shares the fate of the first, unless that was refused. */
  add(text: string, { id, onUsageLimit }: SteerOptions): Promise<void> {
    if (id !== undefined) {
      if (this.takenIds.includes(id)) return Promise.resolve();
      const first = [this.#sent, ...this.#waiting].find((steer) => steer?.id === id);
      if (first) return first.done.promise;
    }
    if (this.#hasEnded) return Promise.reject(notRunning());
    const done = deferred();
    this.#waiting.push({ text, id, onUsageLimit, done });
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
  settle(result: CommandResult): Pick<Steer, 'text' | 'id' | 'error'> {
    const steer = this.#sent as Steer;
    if (result === 'acknowledged') {
      this.taken.push(steer.text);
      if (steer.id !== undefined) this.takenIds.push(steer.id);
      steer.done.resolve();
    } else if (steer.error) steer.done.reject(steer.error);
    if (result !== 'uncertain') this.#sent = undefined;
    return steer;
  }

  /** Fails those that are not to wait with the turn for a usage limit. */
  postpone(): void {
    for (const { onUsageLimit, done } of this.#waiting) if (onUsageLimit === 'fail') done.reject(waitsForLimit());
    this.#waiting = this.#waiting.filter(({ onUsageLimit }) => onUsageLimit !== 'fail');
  }

  /** Fails those that the turn has ended before. */
  end(): void {
    this.#hasEnded = true;
    this.#sent?.done.reject(notRunning().with({ uncertain: true }));
    for (const { done } of this.#waiting.splice(0)) done.reject(notRunning());
  }
}
