import { randomUUID } from 'node:crypto';
import type { ActorRefFrom } from 'xstate';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { requestMachine } from '../../machines/request-machine.js';
import type { Ask, Reply, Request, Response } from '../../machines/requests.js';
import { type Deferred, deferred } from '../deferred.js';
import { parseResponse } from '../options/response.js';
import type { RequestHandler } from '../options/session-options.js';
import type { Reach } from '../session/reach.js';

/** A running `requestMachine`. */
export type RequestActor = ActorRefFrom<typeof requestMachine>;

/** What one request is made of. */
interface RequestParts {
  ask: Ask;
  reach: Reach;
  /** The response that the permission mode gives, if it leaves nothing to ask. */
  decided?: Response;
  actorOf(id: string): RequestActor | undefined;
  /** Resolves once all that has been published is stored. */
  synced(): Promise<void>;
}

/** The response that stands in for that of a handler which has failed. */
export const HANDLER_FAILED: Response = { type: 'deny', reason: 'The host could not decide on this.' };

/** The text of the warning about such a handler. */
export function handlerWarning(error: unknown): string {
  return `The onRequest handler failed, so its request is denied: ${messageOf(error)}`;
}

/** The error for a response to a request that is settled. */
export function settledError(id: string, status: 'resolved' | 'expired'): ReinsError {
  return status === 'resolved'
    ? new ReinsError('already_resolved', `Request "${id}" has been answered already.`)
    : new ReinsError('request_expired', `Request "${id}" has expired: the agent no longer waits for it.`);
}

/** One request, with its response and the caller who waits for that to arrive. `requestMachine` decides its course. */
export class RequestDriver {
  readonly id = randomUUID();
  readonly ask: Ask;
  readonly reach: Reach;
  /** Whether the permission mode has left the decision open. */
  readonly needsPerson: boolean;
  readonly #parts: RequestParts;
  readonly #settled = new AbortController();
  #response?: Response;
  #caller?: Deferred<void>;
  #deliveryError?: ReinsError;

  constructor(parts: RequestParts) {
    this.ask = parts.ask;
    this.reach = parts.reach;
    this.needsPerson = parts.decided === undefined;
    this.#response = parts.decided;
    this.#parts = parts;
  }

  /** The latest response that was given. */
  get response(): Response {
    return this.#response as Response;
  }

  /** The response as the agent gets it. It has no scope, as the runtime holds the grants. */
  get reply(): Reply {
    return this.response.type === 'approve' ? { type: 'approve' } : this.response;
  }

  get deliveryError(): ReinsError | undefined {
    return this.#deliveryError;
  }

  /** Delivers a caller's response, and resolves once it is recorded. */
  async respond(value: unknown): Promise<void> {
    const response = parseResponse(this.ask, value);
    if (this.#caller)
      throw new ReinsError('already_resolved', `Another response to request "${this.id}" is being delivered.`);
    const caller = deferred();
    this.#response = response;
    this.#caller = caller;
    this.#parts.actorOf(this.id)?.send({ type: response.type === 'cancel' ? 'cancel' : 'respond' });
    await caller.promise.finally(this.#parts.synced);
  }

  /** Gets a response from the session's handler. Whatever goes wrong, the agent is not left waiting. */
  async consult(handler: RequestHandler, request: Request, warn: (message: string) => void): Promise<void> {
    const { signal } = this.#settled;
    const attempts = [
      () => handler(structuredClone(request), { signal }),
      () => HANDLER_FAILED,
      () => ({ type: 'cancel' }),
    ];
    for (const attempt of attempts) {
      try {
        if (signal.aborted) return;
        const value = await attempt();
        // A handler may be slower than a call to `respond`, which is no fault of the handler's.
        if (!signal.aborted && !this.#caller) await this.respond(value);
        return;
      } catch (error) {
        if (!signal.aborted) warn(handlerWarning(error));
      }
    }
  }

  noteFailure(error: ReinsError): void {
    this.#deliveryError = error;
  }

  /** Tells the caller that the agent refused the response, which leaves room for another. */
  reportRejection(): void {
    this.#caller?.reject(this.#deliveryError);
    this.#caller = this.#deliveryError = undefined;
  }

  /** Ends every wait on it. With `error`, the caller's response is not known to have arrived. */
  settle(error?: ReinsError): void {
    if (error) this.#caller?.reject(error);
    else this.#caller?.resolve();
    this.#settled.abort();
  }
}
