import { createRequire } from 'node:module';
import type { Observable, Observer, Operator, Subscriber, Subscription, TeardownLogic } from 'rxjs';
import { isolate, warn } from './isolate.js';

type Handlers<T> = Partial<Observer<T>> | ((value: T) => void) | null;
type Maker = new <T>(subscribe: (subscriber: Subscriber<T>) => TeardownLogic) => Observable<T>;

let Isolated: Maker | undefined;

/**
 * RxJS rethrows what a subscriber throws as an uncaught exception, which would end the host and every session in it.
 * This observable, and each one piped from it, reports that as a process warning and carries on.
 */
export function isolatedObservable<T>(subscribe: (subscriber: Subscriber<T>) => TeardownLogic): Observable<T> {
  // RxJS is slow to load, so only a program that observes pays for it. Node gives `import` the same copy.
  Isolated ??= isolatedClass(createRequire(import.meta.url)('rxjs'));
  return new Isolated(subscribe);
}

function isolatedClass(rxjs: typeof import('rxjs')): Maker {
  return class IsolatedObservable<T> extends rxjs.Observable<T> {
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
      if (handlers instanceof rxjs.Subscriber) return super.subscribe(handlers);
      const observer =
        typeof handlers === 'object' && handlers !== null ? handlers : { next: handlers, error, complete };
      return super.subscribe({
        next: (value) => isolate(() => observer.next?.(value)),
        error: (failure) => isolate(() => (observer.error ?? warn).call(observer, failure)),
        complete: () => isolate(() => observer.complete?.()),
      });
    }
  };
}
