import type { Observable, Subject } from 'rxjs';
import type { ReinsEvent } from '../../../machines/contract/index.js';
import { isolatedObservable, part } from './rxjs.js';

/** The live events of all the sessions of a runtime. */
export class LiveEvents {
  #subject?: Subject<ReinsEvent>;
  readonly #batch: ReinsEvent[] = [];
  #warned = false;
  #closed = false;

  observe(): Observable<ReinsEvent> {
    this.#subject ??= new (part('Subject'))<ReinsEvent>();
    if (this.#closed) this.#subject.complete();
    return isolatedObservable((subscriber) => this.#subject?.subscribe(subscriber));
  }

  /**
   * Subscribers are the caller's code, so they run once the publisher has returned. `observeOn` would do the same
   * with a scheduled task for each delta.
   */
  push(event: ReinsEvent): void {
    if (this.#subject?.observed && this.#batch.push(event) === 1) queueMicrotask(() => this.#deliver());
  }

  /** Warns, once, that a request waits where nothing would notice it. */
  warnIfUnheard(sessionId: string): void {
    if (this.#subject?.observed || this.#warned) return;
    this.#warned = true;
    process.emitWarning(
      `Session "${sessionId}" waits for a response, and nothing is listening. ` +
        'Pass onRequest, or answer listRequests() with respond().',
      { code: 'REINS_UNHEARD_REQUEST' },
    );
  }

  close(): void {
    this.#deliver();
    this.#closed = true;
    this.#subject?.complete();
  }

  #deliver(): void {
    for (const event of this.#batch.splice(0)) this.#subject?.next(event);
  }
}
