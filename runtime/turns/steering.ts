import { ReinsError } from '../../machines/errors.js';
import { type Deferred, deferred } from '../deferred.js';

/** A turn's steers, in order. Its machine takes one at a time, and only while the agent works. */
export class Steering {
  /** The delivery in flight. It never rejects. */
  inFlight?: Promise<void>;
  readonly #waiting: { text: string; done: Deferred<void> }[] = [];

  get hasNext(): boolean {
    return this.#waiting.length > 0;
  }

  /** Resolves when the agent has taken the text. */
  add(text: string): Promise<void> {
    const done = deferred();
    this.#waiting.push({ text, done });
    return done.promise;
  }

  /** Sends the first. The caller hears the agent's own verdict. */
  deliver(send: (text: string) => Promise<void>): Promise<void> {
    const next = this.#waiting[0];
    if (!next) return Promise.resolve();
    const delivery = send(next.text).finally(() => {
      this.#waiting.shift();
      this.inFlight = undefined;
    });
    this.inFlight = delivery.then(next.done.resolve, next.done.reject);
    return delivery;
  }

  /** Fails those that the turn has ended before. */
  end(): void {
    for (const [index, { done }] of this.#waiting.splice(0).entries()) {
      done.reject(notRunning().with({ uncertain: index === 0 && this.inFlight !== undefined }));
    }
  }
}

/** The error of a steer that comes too late. */
export function notRunning(): ReinsError {
  return new ReinsError('turn_not_running', 'The turn ended before the agent took the steer. Send it as a new prompt.');
}
