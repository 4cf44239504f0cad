import { Observable, type Observer, type Operator, Subscriber, type Subscription } from 'rxjs';
import { messageOf } from '../../machines/errors.js';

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

/** Runs a caller's callback, and turns its throw or its rejection into a process warning. */
export function isolate(callback: () => unknown): void {
  try {
    const result = callback();
    if (result instanceof Promise) result.catch(warn);
  } catch (error) {
    warn(error);
  }
}

function warn(error: unknown): void {
  process.emitWarning(`A subscriber did not handle an error: ${messageOf(error)}`, { code: 'REINS_SUBSCRIBER' });
}
