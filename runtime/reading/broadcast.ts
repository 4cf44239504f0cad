import type { Observable, Subscriber } from 'rxjs';
import type { ReinsEvent } from '../../machines/events.js';
import { isolatedObservable } from './isolated-observable.js';

/** The live events of all the sessions of a runtime. */
export class Broadcast {
  readonly #subscribers = new Set<Subscriber<ReinsEvent>>();
  #queue: ReinsEvent[] = [];
  #warned = false;
  #closed = false;

  observe(): Observable<ReinsEvent> {
    return isolatedObservable((subscriber) => {
      if (this.#closed) return subscriber.complete();
      this.#subscribers.add(subscriber);
      return () => this.#subscribers.delete(subscriber);
    });
  }

  /** Subscribers run in a later microtask, so one that calls back into the runtime meets no half-made transition. */
  push(event: ReinsEvent): void {
    if (this.#subscribers.size > 0 && this.#queue.push(event) === 1) queueMicrotask(() => this.#drain());
  }

  /** Warns, once, that a request waits where nothing would notice it. */
  warnIfUnheard(sessionId: string): void {
    if (this.#subscribers.size > 0 || this.#warned) return;
    this.#warned = true;
    process.emitWarning(
      `Session "${sessionId}" waits for a response, and nothing is listening. ` +
        'Pass onRequest, or answer listRequests() with respond().',
      { code: 'REINS_UNHEARD_REQUEST' },
    );
  }

  close(): void {
    this.#drain();
    this.#closed = true;
    for (const subscriber of this.#subscribers) subscriber.complete();
  }

  #drain(): void {
    const events = this.#queue;
    this.#queue = [];
    for (const event of events) for (const subscriber of [...this.#subscribers]) subscriber.next(event);
  }
}
