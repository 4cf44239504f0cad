import { type Observable, Subject } from 'rxjs';
import type { ReinsEvent } from '../../machines/events.js';
import { IsolatedObservable } from './isolated-observable.js';

/** The live events of all the sessions of a runtime. */
export class Broadcast {
  readonly #subject = new Subject<ReinsEvent>();
  #queue: ReinsEvent[] = [];
  #warned = false;

  observe(): Observable<ReinsEvent> {
    return new IsolatedObservable((subscriber) => this.#subject.subscribe(subscriber));
  }

  /** Subscribers run in a later microtask, so one that calls back into the runtime meets no half-made transition. */
  push(event: ReinsEvent): void {
    if (this.#subject.observed && this.#queue.push(event) === 1) queueMicrotask(() => this.#drain());
  }

  /** Warns, once, that a request waits where nothing would notice it. */
  warnIfUnheard(sessionId: string): void {
    if (this.#subject.observed || this.#warned) return;
    this.#warned = true;
    process.emitWarning(
      `Session "${sessionId}" waits for a response, and nothing is listening. ` +
        'Pass onRequest, or answer listRequests() with respond().',
      { code: 'REINS_UNHEARD_REQUEST' },
    );
  }

  close(): void {
    this.#drain();
    this.#subject.complete();
  }

  #drain(): void {
    const events = this.#queue;
    this.#queue = [];
    for (const event of events) this.#subject.next(event);
  }
}
