import type { AnyEventObject } from 'xstate';
import { type RetryInput, retryMachine } from '../charts/retry-machine.js';
import type { ChartProof } from './chart-proof.js';
import { done, each } from './samples.js';

/** No retry, and several. */
export const RETRY_INPUTS: RetryInput[] = [{ retries: 0 }, { retries: 3 }];

/** Every way in which a try can end. */
export const RETRY_STEP_ENDS: AnyEventObject[] = [
  ...done('change', [undefined]),
  ...each('xstate.error.actor.change', 'error', [{ isContended: true }, { isContended: false }]),
];

/** What holds for a change that is retried. The ledger counts down the retries with each try that another process was in the way of. */
export const retryProof: ChartProof<number> = {
  machine: retryMachine,
  starts: RETRY_INPUTS.map((input) => ({ input, ledger: input.retries })),
  events: () => RETRY_STEP_ENDS,
  record: (was, { event }) => was - Number(event.error?.isContended === true),
  rules: {
    'it is tried at once, and again after each pause': ({ trigger, started }) =>
      started('change') === (trigger === 'xstate.init' || trigger === 'after'),
    'it pauses exactly when another process is in the way and a retry is left': ({ was, now, hasTimer }) =>
      hasTimer === (now < was && now >= 0),
    'it ends as its last try did': ({ trigger, snapshot, hasTimer }) =>
      (snapshot.status === 'done' && snapshot.value) ===
      (trigger === 'change done' ? 'changed' : trigger === 'change error' && !hasTimer && 'failed'),
  },
};
