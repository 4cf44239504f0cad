import { setTimeout } from 'node:timers/promises';
import { ReinsError } from '../../machines/errors.js';
import type { Request, Response } from '../../machines/requests.js';
import type { Store } from '../../store/store.js';
import type { LiveSessions } from '../live-sessions.js';
import { onAbort } from '../on-abort.js';
import { parseResponse } from '../options/response.js';
import type { PreparedTurn } from '../options/turn-options.js';
import type { SessionDriver } from '../session/session-driver.js';
import { HANDLER_FAILED, handlerWarning } from './request-driver.js';
import { continueTurn } from './respond.js';

const POLL_MS = 200;

/**
 * Puts a parked request to its session's handler, and resolves once it is settled, by that or by anyone else. If the
 * wait is cut short, this throws and the request stays parked.
 */
export async function askAgain(
  sessions: LiveSessions,
  session: SessionDriver,
  request: Request,
  { signal, schema }: PreparedTurn,
): Promise<void> {
  const { store } = sessions.services;
  const over = new AbortController();
  const response = await Promise.race([
    cutShort(session, signal, over.signal),
    settledElsewhere(store, request, over.signal),
    signal?.aborted ? undefined : consult(session, request, over.signal),
  ]).finally(() => over.abort());
  session.refuseEnded();
  if (response?.type === 'cancel') await session.inOrder(() => store.dismiss(session.id, request.id));
  else if (response) {
    await continueTurn(sessions, session, request.id, response, schema).catch((error: ReinsError) => {
      if (error.code !== 'already_resolved' && error.code !== 'request_expired') throw error;
    });
  }
}

async function consult(session: SessionDriver, request: Request, signal: AbortSignal): Promise<Response> {
  try {
    return parseResponse(request, await session.config.options.onRequest?.(structuredClone(request), { signal }));
  } catch (error) {
    const message = session.secrets.redact(handlerWarning(error));
    if (!signal.aborted) session.journal.append(null, { type: 'warning', data: { code: 'request_handler', message } });
    return HANDLER_FAILED;
  }
}

/** No event tells of a dismissal, so the store is polled. That also keeps the program alive while the session sleeps. */
async function settledElsewhere(store: Store, { id }: Request, signal: AbortSignal): Promise<undefined> {
  do await setTimeout(POLL_MS, undefined, { signal });
  while ((await store.requests({ id, status: 'parked' })).length > 0);
}

/** Resolves when the session ends, and rejects when the caller's signal or `timeouts.request` ends the wait. */
function cutShort(session: SessionDriver, signal: AbortSignal | undefined, over: AbortSignal): Promise<undefined> {
  const { clock } = session.services;
  const { request: limit } = session.config.settings.timeouts;
  return new Promise((resolve, reject) => {
    const fail = (code: 'cancelled' | 'timeout', cause: string): void =>
      reject(new ReinsError(code, `${cause} It stays parked.`, { uncertain: true, sessionId: session.id }));
    void session.ended.then(() => resolve(undefined));
    const cancel = (): void => fail('cancelled', 'The signal aborted while a request waited.');
    if (signal?.aborted) cancel();
    over.addEventListener('abort', onAbort(signal, cancel));
    if (limit === undefined) return;
    const timer = clock.setTimeout(
      () => fail('timeout', `A request waited for more than ${limit} ms (timeouts.request).`),
      limit,
    );
    over.addEventListener('abort', () => clock.clearTimeout(timer));
  });
}
