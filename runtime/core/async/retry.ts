import { retryMachine } from '../../../machines/charts/retry-machine.js';
import { systemClock } from './clock.js';
import { Drivers } from './drivers.js';

/** When a change is tried again. */
export interface RetryPolicy {
  retries: number;
  /** Whether an error means that another process was in the way. */
  isContended(error: unknown): boolean;
  /** The length of the first pause, of the second and so on. */
  pauseMs(count: number): number;
}

const drivers = new Drivers<RetryPolicy & { change(): Promise<void> }>();

const wiredRetry = retryMachine.provide({
  actors: {
    change: drivers.step(({ change, isContended }) =>
      change().catch((error: unknown) => Promise.reject({ isContended: isContended(error) })),
    ),
  },
  delays: { pause: (scope) => drivers.of(scope.self).pauseMs(scope.context.pauses) },
});

/** Makes a change under `retryMachine`, and settles as its last try did. Other processes know no simulated clock. */
export async function retry<Result>(change: () => Promise<Result>, policy: RetryPolicy): Promise<Result> {
  let last!: Promise<Result>;
  const once = async (): Promise<void> => {
    last = Promise.resolve().then(change);
    await last;
  };
  const input = { retries: policy.retries };
  await drivers.run(wiredRetry, { ...policy, change: once }, { clock: systemClock, input }).ended;
  return last;
}
