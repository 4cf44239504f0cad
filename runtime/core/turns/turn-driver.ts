import type { ActorRefFrom, AnyActorRef } from 'xstate';
import type { Activity } from '../../../machines/charts/agent-messages.js';
import type { CommandResult } from '../../../machines/charts/command-machine.js';
import type { RequestEnd } from '../../../machines/charts/request-machine.js';
import type { turnMachine } from '../../../machines/charts/turn-machine.js';
import { requestActorId } from '../../../machines/charts/turn-setup.js';
import type { Review, TurnEvent } from '../../../machines/charts/turn-types.js';
import type { TurnMachineOutput } from '../../../machines/charts/turn-verdict.js';
import {
  type AgentEvent,
  type AgentTurn,
  type EventDraft,
  messageOf,
  type OutcomeData,
  type PermissionMode,
  ReinsError,
  steersDropped,
  type Timeouts,
  type TurnEnd,
  type TurnResult,
} from '../../../machines/contract/index.js';
import { BudgetGate } from '../budgets/budget-gate.js';
import { TurnBudgets } from '../budgets/turn-budgets.js';
import type { SteerOptions } from '../options/steer-options.js';
import { TurnRequests } from '../requests/turn-requests.js';
import { narrower } from '../session/permissions.js';
import { TurnLimit } from '../usage-limits/turn-limit.js';
import { Attempts } from './attempts.js';
import { Steers } from './steers.js';
import { TurnClock } from './turn-clock.js';
import { turnError } from './turn-error.js';
import { TurnOutput } from './turn-output.js';
import { type AcceptedTurn, budgetPartsOf, type Circumstances, type TurnParts } from './turn-parts.js';

/** A running `turnMachine`. */
export type TurnActor = ActorRefFrom<typeof turnMachine>;

/** The payloads of one turn, and the effects that use them. `turnMachine` decides when each effect happens. */
export class TurnDriver {
  readonly id: string;
  readonly accepted: AcceptedTurn;
  readonly clock: TurnClock;
  readonly requests: TurnRequests;
  readonly limit: TurnLimit;
  readonly budgets: TurnBudgets;
  readonly gate: BudgetGate;
  readonly steers = new Steers();
  readonly #parts: TurnParts;
  readonly #mode: PermissionMode;
  readonly #timeouts: Timeouts;
  readonly output: TurnOutput;
  readonly attempts: Attempts;
  #stopping = new AbortController();
  /** Its machine, from the moment that its session invokes that. */
  actor?: TurnActor;
  /** The event that the agent's taking of its next prompt is announced with. */
  #announcement?: 'turn.started' | 'turn.resumed' = 'turn.started';
  /** The latest failure, which the machine hears of without its text. */
  #failure?: ReinsError;
  #isDispatched = false;

  constructor(accepted: AcceptedTurn, parts: TurnParts) {
    const { id, input, schema, postponed } = accepted;
    const { sessionId, config, journal, secrets, permissions } = parts;
    const { settings, capabilities } = config;
    const publish = (event: EventDraft): void => this.#publish(event);
    this.id = id;
    this.accepted = accepted;
    this.clock = new TurnClock(parts.clock, postponed?.workedMs);
    this.#parts = parts;
    // A stored turn may meet a session whose mode has been narrowed since.
    this.#mode = narrower(input.permissions ?? input.runPermissions ?? settings.permissions, settings.permissions);
    this.#timeouts = { ...settings.timeouts, turn: input.timeoutMs ?? settings.timeouts.turn };
    this.output = new TurnOutput(publish, secrets.all, secrets.redact);
    this.attempts = new Attempts(input, schema, capabilities.structuredOutput === 'native', postponed?.repairs);
    this.gate = new BudgetGate(this, settings.auth);
    const notice = (): void => this.gate.notice();
    this.budgets =
      accepted.budgets?.passTo(notice) ??
      new TurnBudgets({ ...budgetPartsOf(parts), turnId: id, input, usedBefore: postponed?.usage, notice });
    this.output.usage = this.budgets.usage;
    this.requests = new TurnRequests({
      ...{ sessionId, turnId: id, input, mode: this.#mode, timeouts: this.#timeouts, permissions, publish },
      redact: secrets.redact,
      synced: () => journal.synced(),
      storeDenied: () => this.#storeDenied(),
      actorOf: (requestId) => this.requestActor(requestId),
      undelivered: (error) => this.noteFailure(error),
    });
    this.limit = new TurnLimit(input, postponed, parts);
    if (!postponed?.started) return;
    this.requests.restore(postponed);
    this.steers.restore(postponed);
    this.#takeUpLater();
  }

  /** Whether its machine runs, and its result is not known yet. */
  get isOpen(): boolean {
    const snapshot = this.actor?.getSnapshot();
    return snapshot?.status === 'active' && snapshot.hasTag('open');
  }

  /** Aborts when the turn is being stopped or has ended. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  attach(actor: TurnActor): void {
    this.actor = actor;
  }

  hasTag(tag: string): boolean {
    return this.actor?.getSnapshot().hasTag(tag) === true;
  }

  tell(event: TurnEvent): void {
    if (this.actor?.getSnapshot().status === 'active') this.actor.send(event);
  }

  requestActor(requestId: string): AnyActorRef | undefined {
    const snapshot = this.actor?.getSnapshot();
    return snapshot?.children[requestActorId(snapshot.context, requestId)];
  }

  /** Resolves when the agent has taken the text, and that is stored, so that a continuation can quote it. */
  async steer(text: string, options: SteerOptions): Promise<void> {
    const taken = this.steers.add(text, options);
    if (this.limit.isHeld) this.steers.postpone();
    this.offerSteer();
    await taken;
    await this.#parts.journal.synced();
  }

  offerSteer(): void {
    if (this.steers.hasNext) this.tell({ type: 'steer' });
  }

  settleSteer(result: CommandResult): void {
    const { text, id, error } = this.steers.settle(result);
    if (result === 'acknowledged')
      this.#publish({ type: 'turn.steered', data: { text: this.#parts.secrets.redact(text), ...(id && { id }) } });
    if (result === 'uncertain') this.#failure = error;
  }

  /** The next prompt: the caller's, a repair or a held steer. */
  takePrompt(): Omit<AgentTurn, 'emit' | 'ask' | 'end'> {
    const { model, providerOptions } = this.accepted.input;
    this.output.beginAttempt();
    // A turn that was stopped for its budget goes on after a raise.
    if (this.#stopping.signal.aborted) this.#stopping = new AbortController();
    return { ...this.attempts.take(), model, providerOptions, permissions: this.#mode };
  }

  /** The agent has been launched by now, so every credential is known that a sealed response may repeat. */
  markDispatched(): void {
    const { journal, secrets } = this.#parts;
    const { input } = this.accepted;
    if (input.continues?.sealed) journal.patch({ unsealed: { turnId: this.id, input: secrets.redact(input) } });
    journal.patch({ dispatched: this.id });
    this.#isDispatched = true;
    if (this.requests.denied.length > 0) this.#storeDenied();
  }

  announceStart(): void {
    this.clock.heard();
    this.attempts.heldSteers = 0;
    if (this.#announcement) this.#publish({ type: this.#announcement, data: {} });
    this.#announcement = undefined;
  }

  /** Publishes an adapter's event. Gives the activity that it shows, if that is news to the machine's silence timer. */
  addOutput(event: AgentEvent): Activity | undefined {
    try {
      // After a raise the next prompt has them, so only the turn's end shows whether they are lost.
      const isDrop = event.type === 'warning' && event.data.code === 'steer_dropped';
      if (isDrop && this.budgets.mustStop) this.attempts.heldSteers += event.data.count ?? 1;
      else this.output.add(event);
    } catch (error) {
      this.warn('bad_event', `The adapter's "${event?.type}" event was dropped: ${messageOf(error)}`);
    }
    // Some agents report usage only at the end, and some write a refusal as if the model had said it.
    if (event?.type === 'tool.started' || (event?.type === 'usage' && event.data?.outputTokens > 0))
      this.limit.leave(true);
    if (this.#timeouts.silence === undefined) return undefined;
    this.clock.heard();
    const activity = this.output.hasOpenTool ? 'tool' : 'heard';
    return this.actor?.getSnapshot().context.activity === activity ? undefined : activity;
  }

  warn(code: string, message: string): void {
    if (this.isOpen) this.#publish({ type: 'warning', data: { code, message: this.#parts.secrets.redact(message) } });
  }

  settleRequest(id: string, end: RequestEnd): void {
    const status = this.requests.settle(id, end);
    this.clock.heard();
    if (status) this.#parts.cache.requestSettled(this.id, id, status);
  }

  /** Tells the host tools that run for it to stop. */
  stopTools(): void {
    this.#stopping.abort();
  }

  noteFailure(error: ReinsError | undefined): void {
    this.#failure = error;
  }

  /** Keeps the agent's answer. Gives what `agent.ended` says of it. */
  noteResult(result: TurnResult): { review: boolean; limited: boolean; unlisted: boolean } {
    const limited = result.status === 'failed' && this.limit.meets(this.#failure as ReinsError);
    this.attempts.answered(result, this.output.text);
    if (result.status === 'completed') this.limit.leave(true);
    return { review: this.attempts.needsReview, limited, unlisted: this.requests.isListingRefusals };
  }

  /** Has it wait for a usage limit. `offer` is called when it may go on, and `outlast` if it has waited too long. */
  postpone(offer: () => void, outlast: () => void): void {
    const { output, requests, attempts, steers } = this;
    if (this.#announcement === undefined) this.#takeUpLater();
    steers.postpone();
    output.flush();
    this.budgets.end();
    const progress = {
      started: attempts.count > 0,
      ...{ workedMs: Math.round(this.clock.elapsed), repairs: attempts.repairs },
      usage: this.budgets.usage,
      ...this.#parts.secrets.redact(requests.progress),
      ...(steers.taken.length > 0 && { steers: this.#parts.secrets.redact([...steers.taken]) }),
      ...(steers.takenIds.length > 0 && { steerIds: [...steers.takenIds] }),
    };
    this.#publish({ type: 'turn.postponed', data: { ...this.limit.hold(offer, outlast), ...progress } });
  }

  async review(): Promise<Review> {
    const { review, error } = await this.attempts.review().catch((cause: unknown) => ({
      review: 'invalid' as const,
      error: ReinsError.wrap(cause, 'invalid_output', 'The schema threw', { uncertain: true }),
    }));
    this.#failure = error;
    return review;
  }

  holdRepair(): void {
    this.#failure = undefined;
    this.attempts.holdRepair();
  }

  /** Carries out the machine's verdict, and gives its error. Every turn ends here, whether or not it has run. */
  finish(verdict: TurnMachineOutput, circumstances: Circumstances): ReinsError | undefined {
    const { sessionId, journal, cache, secrets } = this.#parts;
    const { status, cause } = verdict;
    const error = this.#explain(verdict, circumstances);
    if (status === 'requeued') cache.leave(this.id, sessionId);
    else if (status === 'retracted') {
      journal.retract(this.accepted.seq);
      cache.refuse(this.id, error as ReinsError, true);
    } else {
      if (cause === 'not_stored') cache.refuse(this.id, error as ReinsError, false);
      this.output.flush();
      const { answer, heldSteers } = this.attempts;
      if (heldSteers > 0) this.#publish(steersDropped(heldSteers));
      const data: OutcomeData = secrets.redact({
        status: status as TurnEnd,
        ...(status === 'completed' && answer),
        text: answer.text ?? this.output.text,
        usage: this.budgets.usage,
        denied: this.requests.denied,
        nativeId: circumstances.nativeId,
        parkedAgain: this.#unusedRequest(verdict),
        error: error?.toJSON(),
      });
      this.#publish({ type: `turn.${status}`, data } as EventDraft);
    }
    this.#stopping.abort();
    this.steers.end();
    this.limit.leave(false);
    this.budgets.end();
    return error;
  }

  /** Replaces its success, which nobody has seen, with the machine's new verdict. */
  revise(verdict: TurnMachineOutput, circumstances: Circumstances): ReinsError | undefined {
    const error = this.#explain(verdict, circumstances);
    this.#parts.journal.revise(this.id, verdict.status as TurnEnd, error?.toJSON());
    return error;
  }

  /** Once its dispatch is stored, a turn may raise a budget, ask for a raise or prompt the agent. Each uses the response. */
  #unusedRequest({ status, cause }: TurnMachineOutput): string | undefined {
    const { input, postponed } = this.accepted;
    const isUnsent = !this.#isDispatched || (cause === 'not_stored' && this.attempts.count === 0);
    return isUnsent && !postponed?.started && status !== 'cancelled' ? input.continues?.request.id : undefined;
  }

  #storeDenied(): void {
    const { journal, secrets } = this.#parts;
    // A listing may end after its turn has, and must not take the place of the next turn's patch.
    if (!this.isOpen) return;
    journal.patch({ denied: { turnId: this.id, denied: secrets.redact([...this.requests.denied]) } });
  }

  #takeUpLater(): void {
    this.attempts.takeUp(this.steers.taken);
    this.#announcement = 'turn.resumed';
  }

  #explain(verdict: TurnMachineOutput, { loss, failure, launchError }: Circumstances): ReinsError | undefined {
    const { count, answer } = this.attempts;
    const outside = { lost: loss, closed: loss, not_stored: failure, retracted: failure, not_woken: launchError };
    if (verdict.cause === 'limit_outlasted') return this.limit.outlasted().with({ uncertain: count > 0 });
    const error = verdict.cause in outside ? outside[verdict.cause as keyof typeof outside] : this.#failure;
    const explained = turnError(verdict, {
      error,
      promptSent: count > 0 || !this.#announcement,
      timeouts: this.#timeouts,
    });
    if (verdict.cause === 'unaffordable' || explained?.code === 'budget_exceeded')
      return explained?.with({ uncertain: count > 0, usage: this.budgets.usage });
    // Whatever became of a later prompt, the agent has acted on the first.
    const isRefit = answer.text !== undefined && ['not_woken', 'rejected'].includes(verdict.cause);
    return count > 1 || isRefit ? explained?.with({ uncertain: true }) : explained;
  }

  #publish(event: EventDraft & Pick<AgentEvent, 'step'>): void {
    const { journal } = this.#parts;
    if (event.type !== 'usage') journal.append(this.id, event);
    else
      this.budgets.count(event.data, event.step, (data, charge) => journal.append(this.id, { ...event, data }, charge));
  }
}
