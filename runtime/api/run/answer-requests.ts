import type { Request } from '../../../machines/contract/index.js';
import { abortingWith } from '../../core/async/on-abort.js';
import { parseResponse } from '../../core/options/response.js';
import type { RequestHandler } from '../../core/options/session-options.js';
import { askHandler } from '../../core/requests/ask-handler.js';
import type { Turn } from '../turn.js';
import { unlessSettled } from './parked-request.js';
import type { RunSession } from './run-session.js';

/**
 * Puts the pending requests of another runtime's turn to a handler here, until the turn ends or `signal` aborts. With
 * `unlessHandled`, a handler that the session's owner has comes first.
 */
export function answerRequests(
  session: RunSession,
  turn: Turn,
  handler: RequestHandler,
  unlessHandled: boolean,
  signal: AbortSignal,
): void {
  const { store, ownerCalls } = session.services;
  const reading = abortingWith(signal);
  const open = new Map<string, AbortController>();
  const answer = async ({ id: requestId }: Request, settled: AbortSignal): Promise<void> => {
    // The events are replayed, so it may have been settled long ago.
    const [request] = await store.requests({ id: requestId, status: 'pending' });
    if (!request || settled.aborted) return;
    const use = (value: unknown): Promise<unknown> =>
      ownerCalls
        .call(session.id, { type: 'respond', requestId, response: parseResponse(request, value), unlessHandled })
        .catch(unlessSettled);
    await askHandler(handler, request, { signal: settled, use, warn: (message) => session.warn(message) });
  };
  const read = async (): Promise<void> => {
    const events = turn.events();
    reading.signal.addEventListener('abort', () => events.return?.().catch(() => {}));
    for await (const { type, data } of events) {
      if (type === 'request.created') {
        const settled = abortingWith(reading.signal);
        open.set(data.id, settled);
        answer(data, settled.signal).catch(() => {});
      } else if (type === 'request.resolved' || type === 'request.expired' || type === 'request.parked') {
        open.get(data.id)?.abort();
        open.delete(data.id);
      }
    }
  };
  if (signal.aborted) return;
  // A store that fails here also fails the wait for the turn, which reports it.
  read()
    .catch(() => {})
    .finally(() => reading.abort());
}
