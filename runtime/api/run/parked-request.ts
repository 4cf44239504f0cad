import type { ReinsError, Request, Response } from '../../../machines/contract/index.js';
import { parseResponse } from '../../core/options/response.js';
import { askHandler } from '../../core/requests/ask-handler.js';
import type { RunSession } from './run-session.js';

/** The response of the session's handler, unless it has none or that defers. */
export async function handlerResponse(
  session: RunSession,
  request: Request,
  signal: AbortSignal,
): Promise<Response | undefined> {
  const use = (value: unknown): Response => parseResponse(request, value);
  const warn = (message: string): void => session.warn(message);
  return session.onRequest && askHandler(session.onRequest, request, { signal, use, warn });
}

/** Throws the error of a response, unless that only came too late. */
export function unlessSettled(error: ReinsError): void {
  if (error.code !== 'already_resolved' && error.code !== 'request_expired') throw error;
}
