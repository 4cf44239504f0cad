import { randomUUID } from 'node:crypto';
import type { ActorRefFrom } from 'xstate';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { EventDraft } from '../../machines/events.js';
import type { RequestEnd, RequestEvent, requestMachine } from '../../machines/request-machine.js';
import type { Ask, Reply, Request, RequestStatus, Response } from '../../machines/requests.js';
import { requestActorId } from '../../machines/turn-setup.js';
import { type Deferred, deferred } from '../deferred.js';
import { parseResponse } from '../options/response.js';
import type { RequestHandler } from '../options/session-options.js';
import type { Reach } from '../session/permissions.js';
import type { TurnDriver } from '../turns/turn-driver.js';
import { unconfirmed } from '../turns/turn-error.js';

type RequestActor = ActorRefFrom<typeof requestMachine>;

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

/** The data and effects of one request. `requestMachine` decides when each effect happens. */
export class RequestDriver {
  readonly id = randomUUID();
  readonly #turn: TurnDriver;
  readonly #ask: Ask;
  readonly #reach: Reach;
  readonly #reply: (reply: Reply) => Promise<void>;
  readonly #settled = new AbortController();
  /** The request as callers see it. One that the permission mode decides is never shown. */
  #shown?: Request;
  #response?: Response;
  #caller?: Deferred<void>;
  #deliveryError?: ReinsError;

  constructor(turn: TurnDriver, ask: Ask, reach: Reach, reply: (reply: Reply) => Promise<void>) {
    this.#turn = turn;
    this.#ask = ask;
    this.#reach = reach;
    this.#reply = reply;
    const { permissions } = turn;
    const ruling = ask.kind === 'approval' ? turn.rule(ask, reach) : 'ask';
    if (ruling === 'allow') this.#response = { type: 'approve' };
    if (ruling === 'refuse') this.#response = { type: 'deny', reason: `The permission mode is ${permissions}.` };
  }

  /** Whether the permission mode has left the decision open. */
  get needsPerson(): boolean {
    return this.#response === undefined;
  }

  get request(): Request | undefined {
    return this.#shown;
  }

  /** Delivers a caller's response, and resolves once it is recorded. */
  async respond(value: unknown): Promise<void> {
    const response = parseResponse(this.#ask, value);
    const event: RequestEvent = { type: response.type === 'cancel' ? 'cancel' : 'respond' };
    const actor = this.#actor;
    if (!actor?.getSnapshot().can(event)) {
      throw new ReinsError('already_resolved', `Another response to request "${this.id}" is being delivered.`);
    }
    const caller = deferred();
    this.#response = response;
    this.#caller = caller;
    actor.send(event);
    await caller.promise.finally(() => this.#turn.session.journal.synced());
  }

  /** Gets a response from the session's handler. Whatever goes wrong, the agent is not left waiting. */
  async consult(handler: RequestHandler): Promise<void> {
    const { signal } = this.#settled;
    const attempts = [
      () => handler(structuredClone(this.#shown as Request), { signal }),
      () => HANDLER_FAILED,
      () => ({ type: 'cancel' }),
    ];
    for (const attempt of attempts) {
      try {
        if (!signal.aborted) await this.#respondIfPending(await attempt());
        return;
      } catch (error) {
        if (signal.aborted) return;
        this.#turn.warn('request_handler', handlerWarning(error));
      }
    }
  }

  withdraw(): void {
    this.#actor?.send({ type: 'withdrawn' });
  }

  announce(): void {
    const { session, id: turnId } = this.#turn;
    const data: Request = {
      id: this.id,
      sessionId: session.id,
      turnId,
      status: 'pending',
      ...session.redact(this.#ask),
    };
    this.#turn.publish({ type: 'request.created', data });
    this.#shown = data;
  }

  async deliver(): Promise<void> {
    const response = this.#response as Response;
    try {
      await this.#turn.session.agent.use(() =>
        this.#reply(response.type === 'approve' ? { type: 'approve' } : response),
      );
    } catch (error) {
      this.#deliveryError = this.#turn.session.failure(error, 'The response could not be delivered');
      throw this.#deliveryError;
    }
  }

  /** Tells the agent that nobody will answer. A failure is not reported: the turn is being stopped anyway. */
  dismiss(): void {
    queueMicrotask(() => this.#turn.session.agent.use(() => this.#reply({ type: 'cancel' })).catch(() => {}));
  }

  reportRejection(): void {
    this.#caller?.reject(this.#deliveryError);
    this.#caller = this.#deliveryError = undefined;
  }

  settle(end: RequestEnd): void {
    const { id } = this;
    const resolved = end === 'answered' || end === 'cancelled';
    if (resolved) this.#apply(this.#response as Response);
    const status = resolved ? 'resolved' : end === 'parked' && this.#turn.session.sleep.canPark ? 'parked' : 'expired';
    if (this.#shown) this.#turn.publish(this.#settlement(end, status));
    this.#turn.requestSettled(this, status);
    if (resolved) this.#caller?.resolve();
    else if (end === 'undelivered') this.#failDelivery();
    else this.#caller?.reject(settledError(id, 'expired').with({ uncertain: true }));
    queueMicrotask(() => this.#settled.abort());
  }

  get #actor(): RequestActor | undefined {
    const turn = this.#turn.actor?.getSnapshot();
    return turn?.children[requestActorId(turn.context, this.id)] as RequestActor | undefined;
  }

  #settlement(end: RequestEnd, status: RequestStatus): EventDraft {
    const { id } = this;
    if (status === 'parked') return { type: 'request.parked', data: { id } };
    if (end === 'answered' || end === 'cancelled') {
      return {
        type: 'request.resolved',
        data: { id, response: this.#turn.session.redact(this.#response as Response) },
      };
    }
    return { type: 'request.expired', data: { id, reason: end === 'parked' ? 'turn_ended' : end } };
  }

  /** A handler may be slower than a call to `respond`, which is no fault of the handler's. */
  async #respondIfPending(value: unknown): Promise<void> {
    if (this.#actor?.getSnapshot().matches('pending')) await this.respond(value);
  }

  #apply(response: Response): void {
    const ask = this.#ask;
    const { session } = this.#turn;
    if (ask.kind !== 'approval') return;
    if (response.type === 'deny')
      this.#turn.denied.push({ tool: ask.tool, action: ask.action, reason: response.reason });
    if (response.type === 'approve' && response.scope === 'session') session.grant(ask, this.#reach);
  }

  #failDelivery(): void {
    const { timeouts } = this.#turn.session.config.settings;
    const error = this.#deliveryError?.with({ uncertain: true }) ?? unconfirmed('a response', 'command', timeouts);
    this.#turn.error = error;
    this.#caller?.reject(error);
  }
}
