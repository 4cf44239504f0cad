import type { ReinsError } from '../../machines/contract/index.js';
import type { JsonObject } from './json-lines.js';
import { PendingCalls } from './pending-calls.js';

/** The peer's error reply to one of our requests. */
export class RpcError extends Error {
  override readonly name = 'RpcError';
  readonly code: number | undefined;
  readonly data: unknown;

  constructor(reply: unknown) {
    const { code, message, data } = (reply ?? {}) as { code?: number; message?: string; data?: unknown };
    super(String(message ?? 'no reason given'));
    this.code = code;
    this.data = data;
  }
}

/** A request from the peer. Only the first `reply` or `refuse` is sent. */
export interface RpcRequest {
  readonly id: string | number;
  readonly method: string;
  readonly params: unknown;
  readonly raw: JsonObject;
  reply(result: unknown): Promise<void>;
  /** The default code is JSON-RPC's "method not found". */
  refuse(message: string, code?: number): Promise<void>;
}

/** What the peer starts. Both are called in the order of arrival. */
export interface RpcHandlers {
  request(request: RpcRequest): void;
  /** Also gets, with an empty `method`, any object that is not JSON-RPC. */
  notification(method: string, params: unknown, raw: JsonObject): void;
}

/** One end of JSON-RPC 2.0, a message to a line. It has no timers: the machines time every call. */
export class JsonRpc {
  readonly #write: (line: string) => Promise<void>;
  readonly #handlers: RpcHandlers;
  readonly #calls = new PendingCalls<unknown>();
  #lastId = 0;

  constructor(write: (line: string) => Promise<void>, handlers: RpcHandlers) {
    this.#write = write;
    this.#handlers = handlers;
  }

  /** Resolves with the peer's result. Rejects with `RpcError` for its refusal, or with the error given to `fail`. */
  request(method: string, params?: unknown): Promise<unknown> {
    const id = ++this.#lastId;
    return this.#calls.call(id, () => this.#send({ id, method, params }));
  }

  /** Resolves once the notification is written. */
  notify(method: string, params?: unknown): Promise<void> {
    return this.#send({ method, params });
  }

  /** Takes one message from the peer. */
  receive(raw: JsonObject): void {
    const { id, method, params } = raw;
    if (typeof method === 'string' && (typeof id === 'string' || typeof id === 'number')) this.#serve(id, method, raw);
    else if (typeof method === 'string') this.#handlers.notification(method, params, raw);
    else {
      const isReply = raw.error ? this.#calls.reject(id, new RpcError(raw.error)) : this.#calls.resolve(id, raw.result);
      if (!isReply) this.#handlers.notification('', undefined, raw);
    }
  }

  /** Rejects every request that still waits, because the peer is gone. */
  fail(error: ReinsError): void {
    this.#calls.rejectAll(error);
  }

  #serve(id: string | number, method: string, raw: JsonObject): void {
    let answered: Promise<void> | undefined;
    const answer = (body: object): Promise<void> => {
      answered ??= this.#send({ id, ...body });
      return answered;
    };
    this.#handlers.request({
      id,
      method,
      params: raw.params,
      raw,
      reply: (result) => answer({ result }),
      refuse: (message, code = -32601) => answer({ error: { code, message } }),
    });
  }

  #send(message: object): Promise<void> {
    return this.#write(JSON.stringify({ jsonrpc: '2.0', ...message }));
  }
}
