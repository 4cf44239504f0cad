import type { ErrorBody } from '../../../http/index.js';
import { token } from './token.js';

/** A refusal by the server, with its code, or `unreachable` if there was no answer from it. */
export class ApiError extends Error {
  readonly code: string;

  constructor({ code, message }: Pick<ErrorBody['error'], 'code' | 'message'>) {
    super(message);
    this.code = code;
  }
}

const READ_TIMEOUT_MS = 20_000;
const UNREACHABLE = { code: 'unreachable', message: 'The server does not answer. Check that it is running.' };

/** A path whose inserted values are each one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Sends a request with the token. Fails with an `ApiError`. */
export async function request(route: string, init: RequestInit, bearer = token.peek()): Promise<Response> {
  const headers = { authorization: `Bearer ${bearer}` };
  const url = document.documentElement.dataset.api + route;
  const response = await fetch(url, { ...init, headers }).catch(() => undefined);
  if (response?.ok) return response;
  // A proxy's error is no JSON, or not ours.
  const body: Partial<ErrorBody> | undefined = await response?.json().catch(() => undefined);
  throw new ApiError(body?.error?.code ? body.error : UNREACHABLE);
}

/** Calls a route that takes and gives JSON. */
export async function call<Reply = void>(method: string, route: string, body?: object): Promise<Reply> {
  // A start or a close may rightly take long, and has a deadline on the server.
  const signal = method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  const response = await request(route, { method, signal, body: body && JSON.stringify(body) });
  return response.status === 204 ? (undefined as Reply) : response.json();
}
