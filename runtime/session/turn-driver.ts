import type { ActorRefFrom } from 'xstate';
import type { AgentTurn, Connection, TurnResult } from '../../machines/adapter.js';
import { messageOf, type ReinsError } from '../../machines/errors.js';
import type { AgentEvent, EventDraft, OutcomeData, TurnInput } from '../../machines/events.js';
import type { Ask, Denial, PermissionMode, Reply, RequestStatus } from '../../machines/requests.js';
import type { Timeouts } from '../../machines/timeouts.js';
import type { turnMachine } from '../../machines/turn-machine.js';
import type { TurnEvent, TurnMachineOutput } from '../../machines/turn-setup.js';
import { RequestDriver } from './request-driver.js';
import type { SessionDriver } from './session-driver.js';
import { TurnClock } from './turn-clock.js';
import { turnError } from './turn-error.js';
import { TurnOutput } from './turn-output.js';

/** The data and effects of one turn. `turnMachine` decides when each effect happens. */
export class TurnDriver {
  readonly session: SessionDriver;
  readonly id: string;
  /** The seq of its `turn.queued` event. */
  readonly seq: number;
  readonly permissions: PermissionMode;
  readonly clock: TurnClock;
  readonly requests = new Map<string, RequestDriver>();
  readonly denied: Denial[] = [];
  /** Set by the session, once its machine has invoked the turn's. */
  actor?: ActorRefFrom<typeof turnMachine>;
  /** The latest failure, which the machine hears of without its text. */
  error?: ReinsError;
  readonly #input: TurnInput;
  readonly #timeouts: Timeouts;
  readonly #output: TurnOutput;
  #promptSent = false;
  #finalText?: string;

  constructor(session: SessionDriver, id: string, input: TurnInput, timeoutMs: number | undefined) {
    const { settings, credentials } = session.config;
    this.session = session;
    this.id = id;
    this.permissions = input.permissions ?? settings.permissions;
    this.clock = new TurnClock(session.services.clock);
    this.#input = input;
    this.#timeouts = { ...settings.timeouts, turn: timeoutMs ?? settings.timeouts.turn };
    this.#output = new TurnOutput((event) => this.publish(event), credentials, session.redact);
    this.seq = session.journal.append(id, { type: 'turn.queued', data: session.redact(input) });
  }

  /** Asks for a cancel. False if the turn has ended. */
  cancel(): boolean {
    const wasOpen = this.#isOpen;
    this.#tell({ type: 'cancel' });
    return wasOpen;
  }

  publish(event: EventDraft): void {
    this.session.journal.append(this.id, event);
  }

  warn(code: string, message: string): void {
    if (this.#isOpen) this.publish({ type: 'warning', data: { code, message: this.session.redact(message) } });
  }

  /** `left` aborts when the machine has stopped waiting for the admission. */
  async admit(left: AbortSignal): Promise<void> {
    const { prompt, model, providerOptions } = this.#input;
    const turn: AgentTurn = {
      prompt,
      model,
      providerOptions,
      permissions: this.permissions,
      emit: (event) => this.#emit(event),
      ask: (ask, reply) => this.#ask(ask, reply),
      end: (result) => this.#end(result),
    };
    this.#promptSent = true;
    this.error = undefined;
    try {
      await this.#call('The prompt could not be delivered', (connection) => connection.prompt(turn));
    } catch (error) {
      // The agent has both worked on the prompt and refused it, so nothing more that it says can be trusted.
      if (left.aborted && this.#isOpen) this.session.loseAgent(error as ReinsError);
      throw error;
    }
  }

  interrupt(): Promise<void> {
    return this.#call('The cancel could not be delivered', (connection) => connection.cancel());
  }

  announceStart(): void {
    this.clock.heard();
    this.publish({ type: 'turn.started', data: {} });
  }

  requestSettled(request: RequestDriver, status: Exclude<RequestStatus, 'pending'>): void {
    this.requests.delete(request.id);
    this.clock.heard();
    if (request.request) this.session.turns.requestSettled(this.id, request.id, status);
  }

  finish(verdict: TurnMachineOutput): void {
    const { session } = this;
    const error = turnError(verdict, { error: this.error, promptSent: this.#promptSent, timeouts: this.#timeouts });
    if (verdict.retire) session.error ??= error;
    if (verdict.cause === 'not_stored') {
      const retracted = session.journal.retract(this.seq);
      session.turns.refuse(this.id, error as ReinsError, retracted);
      if (retracted) return;
    }
    this.#output.flush();
    const data: OutcomeData = session.redact({
      status: verdict.status,
      text: this.#finalText ?? this.#output.text,
      usage: this.#output.usage,
      denied: this.denied,
      nativeId: session.conversation?.nativeId,
      error: error?.toJSON(),
    });
    this.publish({ type: `turn.${verdict.status}`, data: JSON.parse(JSON.stringify(data)) });
  }

  get #isOpen(): boolean {
    return this.actor?.getSnapshot().status === 'active';
  }

  /** Sends an event if the machine would take it, and says whether it did. */
  #tell(event: TurnEvent): boolean {
    const accepted = this.#isOpen && this.actor?.getSnapshot().can(event) === true;
    if (accepted) this.actor?.send(event);
    return accepted;
  }

  /** Any output proves admission, so `turn.started` comes first however the adapter orders its reports. */
  #hear(): boolean {
    const phase = this.actor?.getSnapshot().value;
    if (typeof phase !== 'object') return false;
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
    if (this.actor?.getSnapshot().context.activity !== activity) this.#tell({ type: 'agent.active', activity });
  }

  #ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void {
    this.#hear();
    const request = new RequestDriver(this, ask, reply);
    this.requests.set(request.id, request);
    this.#output.flush();
    if (!this.#tell({ type: 'agent.asked', id: request.id, needsPerson: request.needsPerson })) {
      this.requests.delete(request.id);
      request.dismiss();
    }
    return () => request.withdraw();
  }

  #end(result: TurnResult): void {
    if (!this.#hear()) return;
    if (result.status === 'completed') this.#finalText = result.text;
    if (result.status === 'failed') this.error = this.session.failure(result.error, 'The agent failed');
    this.#tell({ type: 'agent.ended', status: result.status });
  }

  async #call(doing: string, call: (connection: Connection) => Promise<void>): Promise<void> {
    try {
      await this.session.link.use(call);
    } catch (cause) {
      this.error = this.session.failure(cause, doing);
      throw this.error;
    }
  }
}
