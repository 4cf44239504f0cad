import type { z } from 'zod';
import { type ErrorCode, ReinsError } from '../index.js';
import { InvalidInput } from './invalid-input.js';
import { reworded } from './rewording.js';
import type { ErrorBody } from './schemas.js';

/** The codes that only this API has, with their statuses. */
const OWN_STATUS = { unauthorized: 401, forbidden: 403, too_large: 413, internal: 500 } as const;

/** The codes that are not listed are the agent's failures, and so a 502. */
const STATUS: Partial<Record<ErrorCode, number>> = {
  invalid_options: 400,
  invalid_response: 400,
  unsupported: 400,
  unknown_agent: 400,
  not_found: 404,
  conflict: 409,
  cancelled: 409,
  turn_in_progress: 409,
  turn_not_running: 409,
  session_retired: 409,
  session_closed: 409,
  session_owned: 409,
  workflow_owned: 409,
  workflow_ended: 409,
  workflow_changed: 409,
  already_resolved: 409,
  workspace: 409,
  setup_failed: 409,
  unsaved_work: 409,
  request_expired: 410,
  history_unavailable: 410,
  usage_limit: 429,
  rate_limit: 429,
  session_limit: 429,
  seal_key: 500,
  interrupted: 503,
  runtime_closed: 503,
  store: 503,
  temporal: 503,
  timeout: 504,
  session_start_ack_timeout: 504,
};

/** A refusal by the API itself, and not by the runtime. */
export class HttpError extends Error {
  readonly code: keyof typeof OWN_STATUS;

  constructor(code: HttpError['code'], message: string) {
    super(message);
    this.code = code;
  }
}

/** The one error for what does not exist and for what is someone else's. */
export function absent(noun: string, id: string): ReinsError {
  return new ReinsError('not_found', `There is no ${noun} ${JSON.stringify(id)}.`);
}

/** What a client is told of an error. The text of an unexpected one goes only to the operator. */
export function describeError(error: unknown): { status: number; body: ErrorBody } {
  if (error instanceof InvalidInput)
    return { status: 400, body: { error: { ...error.toJSON(), faults: error.faults } } };
  if (error instanceof ReinsError) {
    const body = reworded({ error: error.toJSON() });
    if (error.code === 'store' && body.error.message !== error.message)
      process.emitWarning(error.message, { code: 'REINS_HTTP' });
    return { status: STATUS[error.code] ?? 502, body };
  }
  if (error instanceof HttpError) {
    const { code, message } = error;
    return { status: OWN_STATUS[code], body: { error: { code, message, retryable: false, uncertain: false } } };
  }
  const detail = error instanceof Error ? error.stack : String(error);
  process.emitWarning('An HTTP request failed.', { code: 'REINS_HTTP', detail });
  return describeError(new HttpError('internal', 'The server failed. Its log has the cause.'));
}

/** Checks outside input. The error names each fault by its path and quotes no value, which may be a secret. */
export function check<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  throw new InvalidInput(subject, result.error.issues.slice(0, 5));
}
