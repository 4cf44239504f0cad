import { setTimeout } from 'node:timers/promises';
import { ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import { abortAfter, whileWanted } from '../../core/async/on-abort.js';
import { parseResponse } from '../../core/options/response.js';
import type { RequestHandler } from '../../core/options/session-options.js';
import type { PreparedTurn } from '../../core/options/turn-options.js';
import { askHandler } from '../../core/requests/ask-handler.js';
import type { RunSession } from './run-session.js';

const POLL_MS = 200;

/**
 * Puts a parked request to its session's handler, if it has one, and resolves once it is settled, by that or by anyone else. If the
 * caller's signal, `timeouts.request` or the session's end cuts the wait short, this throws and the request stays parked.
 */
export async function askAgain(session: RunSession, request: Request, { signal, schema }: PreparedTurn): Promise<void> {
  const { store, clock } = session.services;
  const { onRequest } = session;
  const { requestTimeout: limit } = await session.settings();
  const cutShort = (code: 'cancelled' | 'timeout', cause: string): ReinsError =>
    new ReinsError(code, `${cause} It stays parked.`, { uncertain: true, sessionId: session.id });
  const response = await whileWanted([signal], (wait) => {
    const late = cutShort('timeout', `A request waited for more than ${limit} ms (timeouts.request).`);
    if (limit !== undefined) abortAfter(wait, clock, limit, late);
    const elsewhere = settledElsewhere(store, request, wait.signal);
    const own = onRequest && handlerResponse(session, onRequest, request, wait.signal);
    return Promise.race([session.ended, elsewhere, own?.then((given) => given ?? elsewhere) ?? elsewhere]);
  }).catch((error: unknown) => {
    throw signal?.aborted ? cutShort('cancelled', 'The signal aborted while a request waited.') : error;
  });
  session.refuseEnded();
  if (response) await session.settleParked(request, response, schema).catch(unlessSettled);
}

/** Throws the error of a response, unless that only came too late. */
export function unlessSettled(error: ReinsError): void {
  if (error.code !== 'already_resolved' && error.code !== 'request_expired') throw error;
}

function handlerResponse(
  session: RunSession,
  handler: RequestHandler,
  request: Request,
  signal: AbortSignal,
): Promise<Response | undefined> {
  return askHandler(handler, request, {
    signal,
    use: (value) => parseResponse(request, value),
    warn: (message) => session.warn(message),
  });
}

/** No event tells of a dismissal, so the store is polled. That also keeps the program alive while the session sleeps. */
async function settledElsewhere(store: Store, { id }: Request, signal: AbortSignal): Promise<undefined> {
  do await setTimeout(POLL_MS, undefined, { signal });
  while ((await store.requests({ id, status: 'parked' })).length > 0);
}
