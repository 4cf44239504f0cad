import { type Actor, createActor, toPromise } from 'xstate';
import { catchUpMachine } from '../../../machines/charts/catch-up-machine.js';
import type { Clock } from '../../../machines/contract/index.js';
import { Drivers } from '../async/drivers.js';

interface CatchUpParts {
  clock: Clock;
  deadlineMs: number;
  /** Resolves once the turn knows what the store had when its latest step was stored. It never rejects. */
  read(): Promise<void>;
}

const drivers = new Drivers<CatchUpParts>();

const wiredCatchUp = catchUpMachine.provide({
  actors: { read: drivers.step(({ read }) => read()) },
});

/** A turn's waits to learn what others have spent. `catchUpMachine` decides when each is over. */
export class CatchUp {
  readonly #parts: CatchUpParts;
  #actor?: Actor<typeof catchUpMachine>;

  constructor(parts: CatchUpParts) {
    this.#parts = parts;
  }

  /** Present while the wait after the latest step lasts. */
  get pending(): Promise<unknown> | undefined {
    return this.#actor?.getSnapshot().status === 'active' ? toPromise(this.#actor) : undefined;
  }

  noteStep(): void {
    const { clock, deadlineMs } = this.#parts;
    this.#actor = createActor(wiredCatchUp, { clock, input: { deadlineMs } });
    drivers.set(this.#actor, this.#parts);
    this.#actor.start();
  }
}
