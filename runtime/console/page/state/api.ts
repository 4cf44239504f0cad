import type { ErrorBody } from '../../../http/index.js';
import { isRefused, token, whileSignedIn } from './token.js';

type Failure = Pick<ErrorBody['error'], 'code' | 'message' | 'faults'> & { uncertain?: boolean };

/** What the forms call a field of the API, where that is not its own name. */
const LABELS: Record<string, string> = { cwd: 'folder', auth: 'credential', kind: 'type', usd: 'amount' };

/** A refusal by the server, with its code, or `unreachable` if there was no answer from it. */
export class ApiError extends Error {
  readonly code: string;
  /** Whether the server may have done it all the same. */
  readonly uncertain: boolean;

  constructor({ code, message, faults, uncertain = false }: Failure) {
    super(faults?.map(({ field, problem }) => `The ${LABELS[field] ?? field} ${problem}.`).join(' ') ?? message);
    this.code = code;
    this.uncertain = uncertain;
  }
}

const READ_TIMEOUT_MS = 20_000;
const UNREACHABLE = {
  code: 'unreachable',
  message: 'The server does not answer. Check that it is running.',
  uncertain: true,
};

/** A path whose inserted values are each one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Sends a request with the token, whose change or refusal cuts the reply off. Fails with an `ApiError`. */
export async function request(route: string, init: RequestInit, bearer = token.peek()): Promise<Response> {
  const headers = { authorization: `Bearer ${bearer}` };
  const url = document.documentElement.dataset.api + route;
  const signal = AbortSignal.any([whileSignedIn(), ...(init.signal ? [init.signal] : [])]);
  const response = await fetch(url, { ...init, headers, signal }).catch(() => undefined);
  if (response?.ok) return response;
  // A proxy's error is no JSON, or not ours.
  const body: Partial<ErrorBody> | undefined = await response?.json().catch(() => undefined);
  if (body?.error?.code === 'unauthorized' && bearer === token.peek()) isRefused.value = true;
  throw new ApiError(body?.error?.code ? body.error : UNREACHABLE);
}

/** Calls a route that takes and gives JSON. */
export async function call<Reply = void>(method: string, route: string, body?: object): Promise<Reply> {
  // A start or a close may rightly take long, and has a deadline on the server.
  const signal = method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  const response = await request(route, { method, signal, body: body && JSON.stringify(body) });
  if (response.status === 204) return undefined as Reply;
  return response.json().catch(() => Promise.reject(new ApiError(UNREACHABLE)));
}
