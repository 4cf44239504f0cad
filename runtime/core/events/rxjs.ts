import type * as RxJS from 'rxjs';
import type { Observable, Observer, Operator, Subscription } from 'rxjs';
import { isolate, warn } from './isolate.js';
import parts from './rxjs-parts.cjs';

type Handlers<T> = Partial<Observer<T>> | ((value: T) => void) | null;

let Isolated: typeof Observable | undefined;

/** A class of RxJS, loaded alone and only by a program that observes. It is the same one that the slow main entry exports. */
export function part<Name extends 'Observable' | 'Subject' | 'Subscriber'>(name: Name): (typeof RxJS)[Name] {
  return parts[name]() as (typeof RxJS)[Name];
}

/**
 * RxJS rethrows what a subscriber throws as an uncaught exception, which would end the host and every session in it.
 * This observable, and each one piped from it, reports that as a process warning and carries on.
 */
export function isolatedObservable<T>(subscribe: ConstructorParameters<typeof Observable<T>>[0]): Observable<T> {
  Isolated ??= class IsolatedObservable<T> extends part('Observable')<T> {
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
      if (handlers instanceof part('Subscriber')) return super.subscribe(handlers);
      const observer =
        typeof handlers === 'object' && handlers !== null ? handlers : { next: handlers, error, complete };
      return super.subscribe({
        next: (value) => isolate(() => observer.next?.(value)),
        error: (failure) => isolate(() => (observer.error ?? warn).call(observer, failure)),
        complete: () => isolate(() => observer.complete?.()),
      });
    }
  };
  return new Isolated(subscribe);
}
