import type { ActorRefFrom } from 'xstate';
import type { AgentTurn, Connection, TurnResult } from '../../machines/adapter.js';
import { messageOf, ReinsError } from '../../machines/errors.js';
import type { AgentEvent, EventDraft, OutcomeData, TurnInput } from '../../machines/events.js';
import type { ApprovalAsk, Ask, Denial, PermissionMode, Reply, RequestStatus } from '../../machines/requests.js';
import type { Timeouts } from '../../machines/timeouts.js';
import type { turnMachine } from '../../machines/turn-machine.js';
import type { Review, TurnEvent, TurnMachineOutput } from '../../machines/turn-setup.js';
import { LateApproval, lateDenials } from '../requests/continuation.js';
import { raise } from '../requests/raise.js';
import type { RequestDriver } from '../requests/request-driver.js';
import type { Schema } from '../schema/compile-schema.js';
import { narrower, type Reach, type Ruling } from '../session/permissions.js';
import type { SessionDriver } from '../session/session-driver.js';
import { Attempts } from './attempts.js';
import { notRunning, Steering } from './steering.js';
import { TurnClock } from './turn-clock.js';
import { TurnEntry } from './turn-entry.js';
import { turnError } from './turn-error.js';
import { TurnOutput } from './turn-output.js';

/** A running `turnMachine`. */
export type TurnActor = ActorRefFrom<typeof turnMachine>;

/** A turn that has been accepted. */
export interface AcceptedTurn {
  id: string;
  /** The seq of its `turn.queued` event. */
  seq: number;
  input: TurnInput;
  /** Whether its id is the caller's. */
  named: boolean;
  schema?: Schema;
}

/** The half of `AgentTurn` through which an agent reports. */
export type Reports = Pick<AgentTurn, 'emit' | 'ask' | 'end'>;

/** The data and effects of one turn. `turnMachine` decides when each effect happens. */
export class TurnDriver {
  readonly session: SessionDriver;
  readonly id: string;
  readonly accepted: AcceptedTurn;
  readonly permissions: PermissionMode;
  readonly clock: TurnClock;
  readonly entry = new TurnEntry(this);
  readonly requests = new Map<string, RequestDriver>();
  readonly denied: Denial[];
  /** The latest failure, which the machine hears of without its text. */
  error?: ReinsError;
  readonly #timeouts: Timeouts;
  readonly #output: TurnOutput;
  readonly #attempts: Attempts;
  readonly #steering = new Steering();
  readonly #stopping = new AbortController();
  readonly #lateApproval: LateApproval;
  #actor?: TurnActor;
  #announced = false;

  constructor(session: SessionDriver, accepted: AcceptedTurn) {
    const { settings, capabilities } = session.config;
    const { id, input, schema } = accepted;
    this.session = session;
    this.id = id;
    this.accepted = accepted;
    this.denied = lateDenials(input);
    // A stored turn may meet a session whose mode has been narrowed since.
    this.permissions = narrower(
      input.permissions ?? input.runPermissions ?? settings.permissions,
      settings.permissions,
    );
    this.clock = new TurnClock(session.services.clock);
    this.#timeouts = { ...settings.timeouts, turn: input.timeoutMs ?? settings.timeouts.turn };
    this.#output = new TurnOutput((event) => this.publish(event), session.credentials, session.redact);
    this.#attempts = new Attempts(input, schema, capabilities.structuredOutput === 'native');
    this.#lateApproval = new LateApproval(session, input);
  }

  /** Its machine, from the moment that its session invokes that. */
  get actor(): TurnActor | undefined {
    return this.#actor;
  }

  get isOpen(): boolean {
    return this.#actor?.getSnapshot().status === 'active';
  }

  /** Aborts when the turn is being stopped or has ended. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  attach(actor: TurnActor): void {
    this.#actor = actor;
    actor.subscribe({ next: () => this.#offerSteer(), error: () => {} });
  }

  /** Asks for a cancel, and resolves once that is stored. False if the turn has ended. */
  async cancel(): Promise<boolean> {
    if (!this.isOpen) return false;
    this.#tell({ type: 'cancel' });
    await this.session.journal.synced();
    return true;
  }

  park(): void {
    this.#tell({ type: 'park' });
  }

  /** Resolves when the agent has taken the text. */
  steer(text: string): Promise<void> {
    if (this.signal.aborted) return Promise.reject(notRunning());
    const taken = this.#steering.add(text);
    this.#offerSteer();
    return taken;
  }

  publish(event: EventDraft): void {
    this.session.journal.append(this.id, event);
  }

  warn(code: string, message: string): void {
    if (this.isOpen) this.publish({ type: 'warning', data: { code, message: this.session.redact(message) } });
  }

  /** How the agent reports on the prompt that it has now. What it says of an earlier one is ignored. */
  reports(): Reports {
    const { count } = this.#attempts;
    const isCurrent = (): boolean => count === this.#attempts.count;
    return {
      emit: (event) => void (isCurrent() && this.#emit(event)),
      ask: (ask, reply) => this.#ask(ask, reply),
      end: (result) => void (isCurrent() && this.#end(result)),
    };
  }

  /** `left` aborts when the machine has stopped waiting for the admission. */
  async admit(left: AbortSignal): Promise<void> {
    const { model, providerOptions } = this.accepted.input;
    const { permissions } = this;
    const turn: AgentTurn = { ...this.#attempts.take(), model, providerOptions, permissions, ...this.reports() };
    this.#output.beginAttempt();
    this.error = undefined;
    try {
      await this.#call('The prompt could not be delivered', (connection) => connection.prompt(turn));
    } catch (error) {
      // The agent has both worked on the prompt and refused it, so nothing more that it says can be trusted.
      if (left.aborted && this.isOpen) this.session.agent.lose(error as ReinsError);
      throw error;
    }
  }

  interrupt(): Promise<void> {
    this.#stopping.abort();
    return this.#call('The cancel could not be delivered', (connection) => connection.cancel());
  }

  deliverSteer(): Promise<void> {
    return this.#steering.deliver(async (text) => {
      await this.#call('The steer could not be delivered', async (connection) =>
        connection.steer ? connection.steer(text) : this.#attempts.hold(text),
      ).catch((error: ReinsError) => {
        if (!error.uncertain) this.error = undefined;
        throw error;
      });
      if (this.isOpen) this.publish({ type: 'turn.steered', data: { text: this.session.redact(text) } });
    });
  }

  async review(): Promise<Review> {
    const { review, error } = await this.#attempts.review().catch((cause: unknown) => ({
      review: 'invalid' as const,
      error: ReinsError.wrap(cause, 'invalid_output', 'The schema threw', { uncertain: true }),
    }));
    this.error = error;
    return review;
  }

  announceStart(): void {
    this.clock.heard();
    if (!this.#announced) this.publish({ type: 'turn.started', data: {} });
    this.#announced = true;
    this.session.agent.history = 'started';
  }

  storeCancel(): void {
    this.session.journal.patch({ cancelling: this.id });
  }

  /** What the mode and the grants make of an action. */
  rule(ask: ApprovalAsk, reach: Reach): Ruling {
    const ruling = this.session.permissions.rule(ask, reach, this.permissions);
    return ruling === 'ask' && this.#lateApproval.covers(ask, reach) ? 'allow' : ruling;
  }

  /** Gives a request to the machine. False if the turn no longer wants one. */
  take(request: RequestDriver): boolean {
    this.requests.set(request.id, request);
    this.#output.flush();
    const taken = this.#tell({ type: 'agent.asked', id: request.id, needsPerson: request.needsPerson });
    if (!taken) this.requests.delete(request.id);
    return taken;
  }

  requestSettled(request: RequestDriver, status: Exclude<RequestStatus, 'pending'>): void {
    this.requests.delete(request.id);
    this.clock.heard();
    if (request.request) this.session.turns.requestSettled(this.id, request.id, status);
  }

  /** Lets go of whatever waits on the turn. Listeners run later, as a machine may be in mid-transition. */
  abandon(): void {
    queueMicrotask(() => this.#stopping.abort());
    this.#steering.end();
  }

  finish(verdict: TurnMachineOutput): void {
    const { session } = this;
    const { count, answer } = this.#attempts;
    const evidence = { error: this.error, promptSent: count > 0 || this.#announced, timeouts: this.#timeouts };
    const explained = turnError(verdict, evidence);
    // Whatever became of a later prompt, the agent has acted on the first.
    const error = count > 1 ? explained?.with({ uncertain: true }) : explained;
    this.abandon();
    session.sleep.seat.freeTurn();
    if (verdict.cause === 'closed' && session.queue.outlivesSession && !this.entry.dispatched) {
      session.turns.leave(this.id, session.id);
      return;
    }
    if (verdict.retire) session.error ??= error;
    if (verdict.cause === 'not_stored') {
      const retracted = session.journal.retract(this.accepted.seq);
      session.turns.refuse(this.id, error as ReinsError, retracted);
      if (retracted) return;
    }
    this.#output.flush();
    const data: OutcomeData = session.redact({
      status: verdict.status,
      ...(verdict.status === 'completed' && answer),
      text: answer.text ?? this.#output.text,
      usage: this.#output.usage,
      denied: this.denied,
      nativeId: session.agent.conversation?.nativeId,
      error: error?.toJSON(),
    });
    this.publish({ type: `turn.${verdict.status}`, data: JSON.parse(JSON.stringify(data)) });
  }

  /** Sends an event if the machine would take it, and says whether it did. */
  #tell(event: TurnEvent): boolean {
    const accepted = this.isOpen && this.#actor?.getSnapshot().can(event) === true;
    if (accepted) this.#actor?.send(event);
    return accepted;
  }

  #offerSteer(): void {
    if (this.#steering.hasNext) this.#tell({ type: 'steer' });
  }

  /** Any output proves admission, so `turn.started` comes first however the adapter orders its reports. */
  #hear(): boolean {
    const phase = this.#actor?.getSnapshot().value;
    if (typeof phase !== 'object' || phase.active === 'reviewing') return false;
    if (typeof phase.active === 'object' && 'unsent' in phase.active) return false;
    if (phase.active === 'admitting') this.#tell({ type: 'agent.admitted' });
    return true;
  }

  #emit(event: AgentEvent): void {
    if (!this.#hear()) return;
    try {
      this.#output.add(event);
    } catch (error) {
      this.warn('bad_event', `The adapter's "${event?.type}" event was dropped: ${messageOf(error)}`);
    }
    if (this.#timeouts.silence === undefined) return;
    this.clock.heard();
    // The machine hears only of changes, so at most once in each period of its silence timer.
    const activity = this.#output.hasOpenTool ? 'tool' : 'heard';
    if (this.#actor?.getSnapshot().context.activity !== activity) this.#tell({ type: 'agent.active', activity });
  }

  #ask(ask: Ask | Promise<Ask>, reply: (reply: Reply) => Promise<void>): () => void {
    this.#hear();
    return raise(this, ask, reply);
  }

  #end(result: TurnResult): void {
    if (!this.#hear()) return;
    // Until the agent has taken or refused a steer, it is not known whether this is the turn's end.
    const { inFlight } = this.#steering;
    if (inFlight) return void inFlight.then(() => setImmediate(() => this.#end(result)));
    if (result.status === 'completed') this.#attempts.answered(result, this.#output.text);
    if (result.status === 'failed' && result.text) this.#attempts.answer = { text: result.text };
    if (result.status === 'failed') this.error = this.session.failure(result.error, 'The agent failed');
    if (result.status !== 'completed' && this.#attempts.hasUnsentInput) {
      this.warn('steer_dropped', 'The turn ended before a steer could follow it, so the agent did not get that text.');
    }
    this.#tell({ type: 'agent.ended', status: result.status, review: this.#attempts.needsReview });
  }

  async #call(doing: string, call: (connection: Connection) => Promise<void>): Promise<void> {
    try {
      await this.session.agent.use(call);
    } catch (cause) {
      this.error = this.session.failure(cause, doing);
      throw this.error;
    }
  }
}
