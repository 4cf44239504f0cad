import { ApplicationFailure } from '@temporalio/client';
import { type ErrorInfo, ReinsError } from '../index.js';
import type { TemporalSettings } from './options.js';
import { FAILURE_TYPE } from './protocol.js';

/** What another attempt, on this worker or another, may get past. An agent that fails to start is not tried again. */
const PASSING = ['session_owned', 'session_limit', 'session_closed', 'runtime_closed', 'store', 'temporal'];

/** An error as an activity throws it. Its causes stay behind, as nothing has taken the credentials out of them. */
export function toFailure(error: unknown): unknown {
  if (!(error instanceof ReinsError)) return error;
  const passing = error.retryable && error.code === 'timeout' && error.turnId !== undefined;
  const nonRetryable = !passing && !PASSING.includes(error.code);
  const category = nonRetryable ? undefined : 'BENIGN';
  const { message } = error;
  return ApplicationFailure.create({ message, type: FAILURE_TYPE, nonRetryable, category, details: [error.toJSON()] });
}

/** The error that an activity threw, or else one that says what became of Temporal. */
export function fromFailure(error: unknown, { address, namespace, taskQueue }: TemporalSettings): ReinsError {
  let root = error;
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (cause instanceof ApplicationFailure && cause.type === FAILURE_TYPE) {
      return ReinsError.fromJSON(cause.details?.[0] as ErrorInfo);
    }
    root = cause;
  }
  const message =
    `Temporal failed: ${root instanceof Error ? root.message.replace(/\.$/, '') : root}. Check that it runs at ${address} with the namespace ` +
    `"${namespace}", and that a worker serves the task queue "${taskQueue}".`;
  return new ReinsError('temporal', message, { cause: error });
}
