import { fromPromise, type PromiseActorLogic } from 'xstate';

type Scope = { system: object };

/**
 * Finds the driver of an actor system. A chart can thus be provided with its effects once for all its actors, and no
 * prompt, secret or function passes through context or input.
 */
export class Drivers<Driver> {
  readonly #bySystem = new WeakMap<object, Driver>();

  set({ system }: Scope, driver: Driver): void {
    this.#bySystem.set(system, driver);
  }

  of({ system }: Scope): Driver {
    return this.#bySystem.get(system) as Driver;
  }

  /** An invoked step. Its signal aborts if the chart leaves the state that invokes it before it has settled. */
  step<Output = void>(
    effect: (driver: Driver, signal: AbortSignal) => Promise<Output>,
  ): PromiseActorLogic<Output, undefined> {
    return fromPromise<Output, undefined>((scope) => effect(this.of(scope), scope.signal));
  }
}
