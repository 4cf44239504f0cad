import type { Observer, Operator, Subscription } from 'rxjs';
// RxJS's main entry loads every operator, which is slow. These are the same classes that it exports.
import { Observable } from 'rxjs/internal/Observable';
import { Subscriber } from 'rxjs/internal/Subscriber';
import { isolate, warn } from './isolate.js';

type Handlers<T> = Partial<Observer<T>> | ((value: T) => void) | null;

/**
 * RxJS rethrows what a subscriber throws as an uncaught exception, which would end the host and every session in it.
 * This observable, and each one piped from it, reports that as a process warning and carries on.
 */
export class IsolatedObservable<T> extends Observable<T> {
  /** `pipe` builds each stage with this, which is how the isolation reaches the end of the chain. */
  override lift<R>(operator?: Operator<T, R>): Observable<R> {
    return Object.assign(new IsolatedObservable<R>(), { source: this, operator });
  }

  override subscribe(
    handlers?: Handlers<T>,
    error?: ((error: unknown) => void) | null,
    complete?: (() => void) | null,
  ): Subscription {
    // An operator's own subscriber sends what it throws down the chain as an error.
    if (handlers instanceof Subscriber) return super.subscribe(handlers);
    const observer = typeof handlers === 'object' && handlers !== null ? handlers : { next: handlers, error, complete };
    return super.subscribe({
      next: (value) => isolate(() => observer.next?.(value)),
      error: (failure) => isolate(() => (observer.error ?? warn).call(observer, failure)),
      complete: () => isolate(() => observer.complete?.()),
    });
  }
}
