import type { Redact } from '../../adapters/redact.js';
import type { ReinsError } from '../../machines/errors.js';
import type { EventDraft, TurnInput } from '../../machines/events.js';
import type { RequestEnd } from '../../machines/request-machine.js';
import type { Ask, Denial, PermissionMode, Request, Response } from '../../machines/requests.js';
import type { Timeouts } from '../../machines/timeouts.js';
import type { Permissions } from '../session/permissions.js';
import type { Reach } from '../session/reach.js';
import { unconfirmed } from '../turns/turn-error.js';
import { isSameAction, lateDenials } from './continuation.js';
import { type RequestActor, RequestDriver, settledError } from './request-driver.js';

/** What a turn's requests need of the turn and its session. */
export interface TurnRequestsParts {
  sessionId: string;
  turnId: string;
  input: TurnInput;
  mode: PermissionMode;
  timeouts: Timeouts;
  permissions: Permissions;
  redact: Redact;
  publish(event: EventDraft): void;
  synced(): Promise<void>;
  actorOf(requestId: string): RequestActor | undefined;
}

/** The open requests of one turn, and what has come of the settled ones. */
export class TurnRequests {
  readonly denied: Denial[];
  readonly #parts: TurnRequestsParts;
  readonly #open = new Map<string, RequestDriver>();
  /** The requests as callers see them. One that the permission mode decides is never shown. */
  readonly #shown = new Map<string, Request>();
  /** The approval that began this turn, as the continuation of another. It is good for one use. */
  #lateApproval?: TurnInput['continues'];
  #undelivered?: ReinsError;

  constructor(parts: TurnRequestsParts) {
    this.#parts = parts;
    this.denied = lateDenials(parts.input);
    this.#lateApproval = parts.input.continues;
  }

  /** Those that wait for a person. */
  get pending(): Request[] {
    return [...this.#shown.values()];
  }

  /** Why a response may not have reached the agent. */
  get undelivered(): ReinsError | undefined {
    return this.#undelivered;
  }

  get(id: string): RequestDriver | undefined {
    return this.#open.get(id);
  }

  add(ask: Ask, reach: Reach): RequestDriver {
    const { actorOf, synced } = this.#parts;
    const request = new RequestDriver({ ask, reach, decided: this.#decide(ask, reach), actorOf, synced });
    this.#open.set(request.id, request);
    return request;
  }

  /** Publishes a request that needs a person. */
  announce(id: string): Request {
    const { sessionId, turnId, redact, publish } = this.#parts;
    const data: Request = { id, sessionId, turnId, status: 'pending', ...redact(this.#driverOf(id).ask) };
    publish({ type: 'request.created', data });
    this.#shown.set(id, data);
    return data;
  }

  /** Records how a request ended. Gives its status if callers have seen it. */
  settle(id: string, end: RequestEnd): Exclude<Request['status'], 'pending'> | undefined {
    const { timeouts, redact, publish } = this.#parts;
    const request = this.#driverOf(id);
    this.#open.delete(id);
    const wasShown = this.#shown.delete(id);
    const show = (event: EventDraft): void => void (wasShown && publish(event));
    if (end === 'answered' || end === 'cancelled') {
      this.#apply(request);
      show({ type: 'request.resolved', data: { id, response: redact(request.response) } });
      request.settle();
      return wasShown ? 'resolved' : undefined;
    }
    show(
      end === 'parked'
        ? { type: 'request.parked', data: { id } }
        : { type: 'request.expired', data: { id, reason: end } },
    );
    if (end === 'undelivered')
      this.#undelivered =
        request.deliveryError?.with({ uncertain: true }) ?? unconfirmed('a response', 'command', timeouts);
    request.settle(end === 'undelivered' ? this.#undelivered : settledError(id, 'expired').with({ uncertain: true }));
    return wasShown ? (end === 'parked' ? end : 'expired') : undefined;
  }

  #driverOf(id: string): RequestDriver {
    return this.#open.get(id) as RequestDriver;
  }

  /** The response that the mode, the session's grants and a late approval give, unless they leave it to a person. */
  #decide(ask: Ask, reach: Reach): Response | undefined {
    const { permissions, mode, redact } = this.#parts;
    if (ask.kind !== 'approval') return undefined;
    const ruling = permissions.rule(ask, reach, mode);
    if (ruling === 'allow') return { type: 'approve' };
    if (ruling === 'refuse') return { type: 'deny', reason: `The permission mode is ${mode}.` };
    const { request, response } = this.#lateApproval ?? {};
    if (request?.kind !== 'approval' || response?.type !== 'approve' || !isSameAction(request, redact(ask)))
      return undefined;
    this.#lateApproval = undefined;
    return response;
  }

  #apply({ ask, reach, response }: RequestDriver): void {
    if (ask.kind !== 'approval') return;
    if (response.type === 'deny') this.denied.push({ tool: ask.tool, action: ask.action, reason: response.reason });
    if (response.type === 'approve' && response.scope === 'session') this.#parts.permissions.grant(ask, reach);
  }
}
