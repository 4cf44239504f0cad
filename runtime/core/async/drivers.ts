import {
  type ActorOptions,
  type AnyStateMachine,
  createActor,
  type EventFromLogic,
  fromPromise,
  type PromiseActorLogic,
  type SnapshotFrom,
  waitFor,
} from 'xstate';
import { onAbort } from './on-abort.js';

type Scope = { system: object };

/** A chart that runs for one call. */
interface ChartRun<Machine extends AnyStateMachine> {
  /** Sends an event once a signal has aborted, if the chart still runs. */
  tellOn(signal: AbortSignal | undefined, event: EventFromLogic<Machine>): void;
  /** `error` is what the latest attempt threw, or the reason of the first signal if none did. */
  ended: Promise<{ end: SnapshotFrom<Machine>; error: unknown }>;
}

/**
 * Finds the driver of an actor system. A chart can thus be provided with its effects once for all its actors, and no
 * prompt, secret or function passes through context or input.
 */
export class Drivers<Driver> {
  readonly #bySystem = new WeakMap<object, Driver>();
  readonly #errors = new WeakMap<object, unknown>();

  set({ system }: Scope, driver: Driver): void {
    this.#bySystem.set(system, driver);
  }

  of({ system }: Scope): Driver {
    return this.#bySystem.get(system) as Driver;
  }

  /** Starts a chart under a driver. */
  run<Machine extends AnyStateMachine>(
    machine: Machine,
    driver: Driver,
    options: ActorOptions<Machine>,
  ): ChartRun<Machine> {
    const actor = createActor<AnyStateMachine>(machine, options as never);
    this.set(actor, driver);
    const { system } = actor;
    const ended = waitFor(actor.start(), ({ status }) => status === 'done').then((end) => ({
      end,
      error: this.#errors.get(system),
    }));
    const tellOn: ChartRun<Machine>['tellOn'] = (signal, event) => {
      const tell = (): void => {
        if (actor.getSnapshot().status !== 'active') return;
        if (!this.#errors.has(system)) this.#errors.set(system, signal?.reason);
        actor.send(event);
      };
      const stopListening = onAbort(signal, tell);
      ended.then(stopListening, stopListening);
      if (signal?.aborted) tell();
    };
    return { tellOn, ended } as ChartRun<Machine>;
  }

  /** An invoked step whose error goes to the caller of `run`. */
  attempt<Output = void>(
    effect: (driver: Driver, signal: AbortSignal) => Promise<Output>,
  ): PromiseActorLogic<Output, undefined> {
    return fromPromise<Output, undefined>(async (scope) => {
      try {
        return await effect(this.of(scope), scope.signal);
      } catch (error) {
        if (!scope.signal.aborted) this.#errors.set(scope.system, error);
        throw error;
      }
    });
  }

  /** An invoked step. Its signal aborts if the chart leaves the state that invokes it before it has settled. */
  step<Output = void>(
    effect: (driver: Driver, signal: AbortSignal) => Promise<Output>,
  ): PromiseActorLogic<Output, undefined> {
    return fromPromise<Output, undefined>((scope) => effect(this.of(scope), scope.signal));
  }
}
