import { randomUUID } from 'node:crypto';
import type { AnyActorRef } from 'xstate';
import type { Redact } from '../../../adapters/shared/redact.js';
import type { RequestEnd } from '../../../machines/charts/request-machine.js';
import {
  type ApprovalAsk,
  type Ask,
  type Denial,
  type EventDraft,
  type PermissionMode,
  type Postponement,
  ReinsError,
  type Reply,
  type Request,
  type Response,
  type Timeouts,
  type TurnInput,
} from '../../../machines/contract/index.js';
import { type Deferred, deferred } from '../async/deferred.js';
import { parseResponse } from '../options/response.js';
import type { RequestHandler } from '../options/session-options.js';
import { askedBecause, denialOf, refusedBecause } from '../rules/explain.js';
import type { Assessment, Permissions } from '../session/permissions.js';
import type { Boundary } from '../session/reach.js';
import { settledError, unconfirmed } from '../turns/turn-error.js';
import { askHandler } from './ask-handler.js';
import { isSameAction, lateDenials } from './continuation.js';

/** What a turn's requests need of the turn and its session. */
interface TurnRequestsParts {
  sessionId: string;
  turnId: string;
  input: TurnInput;
  mode: PermissionMode;
  timeouts: Timeouts;
  permissions: Permissions;
  redact: Redact;
  publish(event: EventDraft): void;
  /** Resolves once all that has been published is stored. */
  synced(): Promise<void>;
  storeDenied(): void;
  actorOf(requestId: string): AnyActorRef | undefined;
  /** Hears why a response may not have reached the agent. */
  undelivered(error: ReinsError): void;
}

/** What only a request of Reins' own or of the program's may have. */
type OwnField = 'title' | 'body' | 'budget';

interface OpenRequest {
  ask: Ask;
  assessment: Assessment;
  settled: AbortController;
  /** The request as callers see it. One that the permission mode decides is never shown. */
  shown?: Request;
  /** When it was shown. This only orders requests, so it is on no injectable clock, which could stand still. */
  shownAt?: number;
  response?: Response;
  /** Whoever waits for that response to arrive. */
  caller?: Deferred<void>;
  deliveryError?: ReinsError;
}

/** The payloads of one turn's open requests. `requestMachine` decides the course of each. */
export class TurnRequests {
  readonly denied: Denial[];
  readonly #parts: TurnRequestsParts;
  readonly #listings = new Set<Promise<unknown>>();
  readonly #open = new Map<string, OpenRequest>();
  /** The approval that began this turn, as the continuation of another. It is good for one use. */
  #lateApproval?: TurnInput['continues'];
  /** What has been approved because of a rule, and which the agent may ask about again for the mode's sake. */
  readonly #approvedAhead: ApprovalAsk[] = [];

  constructor(parts: TurnRequestsParts) {
    this.#parts = parts;
    this.denied = lateDenials(parts.input);
    this.#lateApproval = parts.input.continues;
    this.#grantRule(this.#lateApproval?.response);
  }

  /** Those that wait for a person. */
  get pending(): Request[] {
    return [...this.#open.values()].flatMap(({ shown }) => shown ?? []);
  }

  /** The same, each with its place in time among those of all sessions. */
  get shown(): { request: Request; at: number }[] {
    return this.pending.map((request) => ({ request, at: this.#get(request.id).shownAt ?? 0 }));
  }

  /** What a later owner of a postponed turn must know. */
  get progress(): Pick<Postponement, 'denied' | 'approvalUsed'> {
    const isUsed = this.#parts.input.continues !== this.#lateApproval;
    return { denied: [...this.denied], ...(isUsed && { approvalUsed: true }) };
  }

  restore({ denied, approvalUsed }: Postponement): void {
    this.denied.splice(0, Number.POSITIVE_INFINITY, ...denied);
    if (approvalUsed) this.#lateApproval = undefined;
  }

  has(id: string): boolean {
    return this.#open.has(id);
  }

  /** What `add` needs to know of a request. */
  assess(ask: Ask, boundary: Boundary | undefined): Assessment | Promise<Assessment> {
    return this.#parts.permissions.assess(ask, boundary);
  }

  /** With a `refusal`, it is denied for that reason whatever the mode. */
  add(given: Ask, assessment: Assessment, refusal?: string): { id: string; needsPerson: boolean } {
    // A title marks a program's own question, and is shown in place of the action. So no adapter may set one.
    const { title: _title, body: _body, budget: _budget, ...ask } = given as Ask & Record<OwnField, never>;
    const id = randomUUID();
    const response: Response | undefined = refusal ? { type: 'deny', reason: refusal } : this.#decide(ask, assessment);
    this.#open.set(id, { ask, assessment, response, settled: new AbortController() });
    return { id, needsPerson: response === undefined };
  }

  /** Adds a request of Reins' own, which no mode or rule decides. */
  addOwn(ask: Ask): { id: string; needsPerson: true } {
    const id = randomUUID();
    this.#open.set(id, { ask, assessment: { reach: 'other' }, settled: new AbortController() });
    return { id, needsPerson: true };
  }

  /** Lists a call that failed without a request, if a rule denies it. */
  noteRefusal(call: ApprovalAsk, boundary: Boundary | undefined): void {
    const listing: Promise<unknown> = this.denialByRule(call, boundary)
      .then((denial) => denial && this.#list(denial))
      .catch(() => {})
      .then(() => this.#listings.delete(listing));
    this.#listings.add(listing);
  }

  /** Whether the files of such a call are still being looked at. */
  get isListingRefusals(): boolean {
    return this.#listings.size > 0;
  }

  async refusalsListed(): Promise<void> {
    await Promise.all(this.#listings);
  }

  /** How a call would be refused, if a rule denies it. */
  async denialByRule(call: ApprovalAsk, boundary: Boundary | undefined): Promise<Denial | undefined> {
    const assessment = await this.assess(call, boundary);
    if (assessment.restriction?.effect !== 'deny') return undefined;
    return denialOf(call, assessment, refusedBecause(assessment, this.#parts.mode));
  }

  /** Publishes a request that needs a person. */
  announce(id: string): void {
    const { sessionId, turnId, redact, publish } = this.#parts;
    const request = this.#get(id);
    const ask = askedBecause(request.ask, request.assessment);
    const data: Request = { id, sessionId, turnId, status: 'pending', ...redact(ask) };
    publish({ type: 'request.created', data });
    request.shown = data;
    request.shownAt = performance.now();
  }

  /** Delivers a caller's response, and resolves once it is recorded. */
  async respond(id: string, value: unknown): Promise<void> {
    const request = this.#get(id);
    const response = parseResponse(request.ask, value);
    if (request.caller)
      throw new ReinsError('already_resolved', `Another response to request "${id}" is being delivered.`);
    const { caller } = Object.assign(request, { response, caller: deferred() });
    this.#parts.actorOf(id)?.send({ type: response.type === 'cancel' ? 'cancel' : 'respond' });
    await caller.promise.finally(this.#parts.synced);
  }

  /** Puts a request to the session's handler. That may be slower than a call to `respond`, which is no fault of its own. */
  offer(id: string, handler: RequestHandler, warn: (message: string) => void): void {
    const request = this.#get(id);
    const use = (value: unknown): unknown => request.caller ?? this.respond(id, value);
    void askHandler(handler, request.shown as Request, { signal: request.settled.signal, use, warn });
  }

  /** The response as the agent gets it. It has no scope, as the runtime holds the grants. */
  replyTo(id: string): Reply {
    const response = this.#get(id).response as Response;
    return response.type === 'approve' ? { type: 'approve' } : response;
  }

  /** Whether its response lets a command or a tool's server act, whose use of files no rule can judge. */
  letsProgramRun(id: string): boolean {
    const { ask, response } = this.#open.get(id) ?? {};
    if (ask?.kind !== 'approval' || ask.budget || response?.type !== 'approve') return false;
    return ask.action.type === 'command' || ask.action.type === 'tool';
  }

  noteFailure(id: string, error: ReinsError): void {
    this.#get(id).deliveryError = error;
  }

  /** Tells the caller that the agent refused the response, which leaves room for another. */
  reportRejection(id: string): void {
    const request = this.#get(id);
    request.caller?.reject(request.deliveryError);
    request.caller = request.deliveryError = undefined;
  }

  /** Records how a request ended, and ends every wait on it. Gives its status if callers have seen it. */
  settle(id: string, end: RequestEnd): Exclude<Request['status'], 'pending'> | undefined {
    const { timeouts, redact, publish, undelivered } = this.#parts;
    const request = this.#get(id);
    const { shown, caller, deliveryError, response } = request;
    const status = end === 'answered' || end === 'cancelled' ? 'resolved' : end === 'parked' ? end : 'expired';
    const details = { resolved: { response: redact(response) }, parked: {}, expired: { reason: end } }[status];
    this.#open.delete(id);
    if (status === 'resolved') this.#apply(request);
    if (shown) publish({ type: `request.${status}`, data: { id, ...details } } as EventDraft);
    if (end === 'undelivered') {
      const error = unconfirmed('answer_uncertain', timeouts, deliveryError);
      undelivered(error);
      caller?.reject(error);
    } else if (status === 'resolved') caller?.resolve();
    else caller?.reject(settledError(id, 'expired').with({ uncertain: true }));
    request.settled.abort();
    return shown && status;
  }

  #get(id: string): OpenRequest {
    return this.#open.get(id) as OpenRequest;
  }

  /** The response that the mode, the session's rules and grants and a late approval give, unless they leave it to a person. */
  #decide(ask: Ask, assessment: Assessment): Response | undefined {
    const { permissions, mode, redact } = this.#parts;
    if (ask.kind !== 'approval') return undefined;
    const ruling = permissions.rule(ask, assessment, mode);
    if (ruling === 'allow') return { type: 'approve' };
    if (ruling === 'refuse') return { type: 'deny', reason: refusedBecause(assessment, mode) };
    const ahead = ask.rulesOnly ? -1 : this.#approvedAhead.findIndex((approved) => isSameAction(approved, ask));
    if (ahead >= 0 && this.#approvedAhead.splice(ahead, 1)) return { type: 'approve' };
    const { request, response } = this.#lateApproval ?? {};
    if (request?.kind !== 'approval' || response?.type !== 'approve' || !isSameAction(request, redact(ask)))
      return undefined;
    this.#lateApproval = undefined;
    return response;
  }

  #apply({ ask, assessment, response }: OpenRequest): void {
    if (ask.kind !== 'approval' || ask.budget) return;
    if (response?.type === 'deny') this.#list(denialOf(ask, assessment, response.reason));
    if (response?.type !== 'approve') return;
    if (ask.rulesOnly && (assessment.restriction || assessment.doubt)) this.#approvedAhead.push(ask);
    if (response.scope === 'session') this.#parts.permissions.grant(ask, assessment.reach);
    this.#grantRule(response);
  }

  #list(denial: Denial): void {
    this.denied.push(denial);
    this.#parts.storeDenied();
  }

  /** The rule is stored as text, so it must hold no credential. */
  #grantRule(response: Response | undefined): void {
    const { permissions, redact } = this.#parts;
    if (response?.type === 'approve' && response.rule !== undefined) permissions.grantRule(redact(response.rule));
  }
}
