import { type AnyActorRef, type Observer, toObserver } from 'xstate';
import type { HeldEffects } from './held-effects.js';

/** How a workflow's actor has ended. */
export type Ending = { error: unknown } | { error?: never };

/** The subscribers of a workflow's actor. They hear of a snapshot once it is committed, and of the end once the claim is free. */
export class Subscribers {
  readonly #observers = new Set<Observer<unknown>>();
  readonly #id: string;
  #ending?: Ending;

  /** Takes over the actor's `subscribe`. */
  constructor(actor: AnyActorRef, effects: HeldEffects) {
    this.#id = actor.id;
    const next = (snapshot: unknown): void => {
      // One who subscribes before the commit may have seen a later snapshot already.
      for (const observer of [...this.#observers])
        effects.hold(() => this.#observers.has(observer) && this.isolate(() => observer.next?.(snapshot)));
    };
    actor.subscribe({ next, error: () => {} });
    actor.subscribe = (...handlers: Parameters<typeof toObserver<unknown>>) => {
      const observer = toObserver(...handlers);
      if (this.#ending) this.#tell(observer, this.#ending);
      else this.#observers.add(observer);
      return { unsubscribe: () => void this.#observers.delete(observer) };
    };
  }

  /** A failure that nobody listens for is a warning. XState would throw it, and so end every other workflow of the process. */
  end(ending: Ending, isHandled: boolean): void {
    const observers = [...this.#observers];
    this.#ending = ending;
    this.#observers.clear();
    if ('error' in ending && !isHandled && !observers.some(({ error }) => error)) this.#warn(ending.error);
    for (const observer of observers) this.#tell(observer, ending);
  }

  #tell(observer: Observer<unknown>, ending: Ending): void {
    this.isolate(() => ('error' in ending ? observer.error?.(ending.error) : observer.complete?.()));
  }

  /** Calls a listener, whose throw is then a warning. */
  isolate(call: () => void): void {
    try {
      call();
    } catch (error) {
      this.#warn(error);
    }
  }

  #warn(error: unknown): void {
    process.emitWarning(`Nothing has handled an error of workflow "${this.#id}": ${error}`, { code: 'REINS_WORKFLOW' });
  }
}
