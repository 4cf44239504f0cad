import { randomUUID } from 'node:crypto';
import {
  type AgentEvent,
  type AgentTurn,
  type Ask,
  NO_USAGE,
  type Part,
  ReinsError,
  type Reply,
  steersDropped,
  type TurnResult,
  totalUsage,
  type Usage,
} from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { usageSince } from '../shared/usage.js';
import { Answer } from './answer.js';
import type { ControlChannel } from './channel.js';
import { credentialRefused, cutOff, turnFailure } from './failures.js';
import type { Frame } from './frames.js';
import { hidesSteps, type SessionTotals } from './session-totals.js';
import type { Translator } from './translator.js';
import { UsageMeter } from './usage-meter.js';

/** The first retry after a 401 is how Claude Code picks up a refreshed login. */
export const LAST_AUTH_RETRY = 2;

/** One turn, until each of its messages is answered. A steer that comes after the last tool call has a run of its own. */
export class ClaudeTurn {
  readonly #turn: AgentTurn;
  readonly #channel: ControlChannel;
  readonly #translator: Translator;
  readonly #answer = new Answer();
  readonly #totals?: SessionTotals;
  /** The last reading of those, which the frames lag behind until a result. */
  #read: Usage = NO_USAGE;
  #hasHiddenSteps = false;
  readonly #meter = new UsageMeter();
  #usage: Usage = NO_USAGE;
  readonly #sent = new Set<string>();
  readonly #unanswered = new Set<string>();
  /** The steers that are still in Claude Code's queue, or that it has dropped from there. */
  readonly #unstartedSteers = new Set<string>();
  /** Of the current run. Claude Code ignores an interrupt between `started` and `running`. */
  #phase: 'waiting' | 'started' | 'running' | 'ended' = 'running';
  #admission?: { resolve(): void; reject(error: unknown): void };
  #stoppedFor?: 'cancel' | 'auth';
  #lastResult?: Frame<'result'>;

  /** Without `start`, it stands for a run that Claude Code has begun by itself. */
  constructor(turn: AgentTurn, channel: ControlChannel, translator: Translator, totals?: SessionTotals) {
    this.#totals = totals;
    this.#turn = turn;
    this.#channel = channel;
    this.#translator = translator;
  }

  /** Whether the frames that come now are this turn's. Until then they may be from work that nobody asked for. */
  get running(): boolean {
    return this.#phase === 'running';
  }

  /** Whether Claude Code has taken one of its messages from the queue, so that a run which begins now is this turn's. */
  get started(): boolean {
    return this.#phase === 'started' || this.running;
  }

  get ended(): boolean {
    return this.#phase === 'ended';
  }

  /** Sends the prompt, and resolves once it runs. Unless it is to be expanded, it is text. */
  start(parts: readonly Part[], expand: boolean): Promise<void> {
    this.#phase = 'waiting';
    return new Promise((resolve, reject) => {
      this.#admission = { resolve, reject };
      // With any other priority, the prompt would be merged into work that is under way.
      this.#send(parts, 'later', expand).catch(reject);
    });
  }

  /** The prompt waits behind other work, which may last longer than a start is given. */
  admit(): void {
    this.#admission?.resolve();
  }

  /** Adds text, which the model gets after its next tool call or else in a further run. */
  steer(text: string): Promise<void> {
    return this.#send([{ type: 'text', text }], 'next');
  }

  /** Follows the messages' way from Claude Code's queue to the model. */
  track(frame: Frame | undefined, raw: JsonObject): void {
    if (frame?.type === 'command_lifecycle') this.#onLifecycle(frame);
    else if (frame && !this.running && ((this.#phase === 'started' && isWork(frame)) || this.isNamedIn(raw))) {
      this.#phase = 'running';
      this.admit();
      if (frame.type !== 'result') this.#stopAgain();
    }
  }

  /** Whether a frame says that it answers one of this turn's messages. */
  isNamedIn(raw: JsonObject): boolean {
    return namedIn(raw).some((uuid) => this.#sent.has(uuid));
  }

  /** Publishes one of the turn's frames. */
  publish(frame: Frame | undefined, raw: JsonObject): void {
    for (const event of this.#translator.translate(frame, raw)) this.#turn.emit(event);
    this.#answer.follow(frame);
    for (const more of this.#meter.add(frame)) {
      this.#usage = totalUsage([this.#usage, more.data]);
      this.#reportUsage({ step: more.step, ...(frame?.type === 'result' && { raw }) });
    }
    this.#hasHiddenSteps ||= hidesSteps(frame);
    if (frame?.type !== 'system' || frame.subtype !== 'api_retry' || frame.error !== 'authentication_failed') return;
    if (frame.attempt < LAST_AUTH_RETRY || this.#stoppedFor) return;
    // If the interrupt fails, Claude Code's own last retry ends the turn with the same error.
    this.stop('auth').catch(() => {});
  }

  /** See `AgentTurn.whyRefused`. */
  get whyRefused(): AgentTurn['whyRefused'] {
    return this.#turn.whyRefused;
  }

  /** Whether the next model call may go out. */
  async beforeStep(): Promise<boolean> {
    // If the reading fails, the result still has these tokens.
    const reading = this.#hasHiddenSteps ? await this.#totals?.read().catch(() => undefined) : undefined;
    if (reading) {
      this.#read = reading.data;
      this.#reportUsage({ step: reading.step });
    }
    return (await this.#turn.beforeStep?.()) ?? true;
  }

  #reportUsage(more: Pick<AgentEvent, 'step' | 'raw'>): void {
    this.#turn.emit({ type: 'usage', data: totalUsage([this.#usage, usageSince(this.#usage, this.#read)]), ...more });
  }

  /** Raises a request on the turn. A reply of `cancel` stops the turn as an interrupt does. */
  ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void {
    return this.#turn.ask(ask, (decision) => {
      if (decision.type === 'cancel') this.#stoppedFor = 'cancel';
      // A denial that interrupts would leave a steer in the queue, to run next.
      if (decision.type === 'cancel' && this.#sent.size > 1) this.#stopAgain();
      return reply(decision);
    });
  }

  /** Interrupts the turn, and drops its messages that still wait. */
  async stop(reason: 'cancel' | 'auth'): Promise<void> {
    this.#stoppedFor = reason;
    await this.#channel.request({ subtype: 'interrupt', cancel_queued: true });
  }

  /** Takes the result of a run, which ends the turn unless a steer is still to be answered. */
  endRun(result: Frame<'result'>, raw: JsonObject): void {
    for (const uuid of namedIn(raw)) this.#unanswered.delete(uuid);
    this.#lastResult = result;
    this.#phase = 'waiting';
    if (this.#unanswered.size === 0) this.#end(this.#judge(result));
  }

  /** The process is gone. */
  fail(error: ReinsError): void {
    this.#admission?.reject(error);
  }

  #send(parts: readonly Part[], priority: 'next' | 'later', expand = false): Promise<void> {
    const uuid = randomUUID();
    if (this.#sent.size === 0) this.#turn.mark?.(uuid);
    this.#sent.add(uuid);
    this.#unanswered.add(uuid);
    if (priority === 'next') this.#unstartedSteers.add(uuid);
    const message = { role: 'user', content: parts.map(blockOf) };
    // `client_composed` turns off slash commands and `@path` expansion.
    return this.#channel.send({
      type: 'user',
      uuid,
      parent_tool_use_id: null,
      client_composed: !expand,
      priority,
      message,
    });
  }

  #onLifecycle({ command_uuid: uuid, state }: Frame<'command_lifecycle'>): void {
    if (state === 'started' || state === 'completed') this.#unstartedSteers.delete(uuid);
    if (!this.#unanswered.has(uuid)) return;
    if (state === 'started' && !this.running) this.#phase = 'started';
    if (!['completed', 'cancelled', 'discarded', 'refused'].includes(state)) return;
    this.#unanswered.delete(uuid);
    if (this.running || this.#unanswered.size > 0) return;
    // A message that leaves the queue without a run gets no result.
    if (this.#stoppedFor) this.#end(this.#stopped());
    else if (this.#lastResult && state === 'completed') this.#end(this.#judge(this.#lastResult));
    else {
      const message = `Claude Code did not run a message, which it reports as ${state}. Send it again.`;
      this.#end({ status: 'failed', error: new ReinsError('agent_error', message, { uncertain: !!this.#lastResult }) });
    }
  }

  /** A write fails only when the process is gone, and the connection reports that. */
  #stopAgain(): void {
    if (this.#stoppedFor && !this.ended) this.stop(this.#stoppedFor).catch(() => {});
  }

  #end(result: TurnResult): void {
    this.#phase = 'ended';
    this.admit();
    const { size } = this.#unstartedSteers;
    if (size > 0 && result.status !== 'completed') this.#turn.emit(steersDropped(size));
    this.#turn.end(result);
  }

  /** Claude Code labels an API failure a success, and an interrupt an error, so the subtype alone says little. */
  #judge(result: Frame<'result'>): TurnResult {
    const { subtype, is_error: isError, terminal_reason: reason = '' } = result;
    const { evidence, lastAnswer } = this.#translator;
    const cutShort = reason.startsWith('aborted') || reason === 'hook_stopped';
    if (this.#stoppedFor && (cutShort || subtype === 'error_during_execution')) return this.#stopped();
    const { text, isCut } = this.#answer;
    if (subtype === 'success' && !isError && !cutShort) {
      if (isCut) return { status: 'failed', error: cutOff(evidence), text };
      return { status: 'completed', text: text ?? result.result, output: result.structured_output };
    }
    // The runtime says what is wrong with the last try, and asks again.
    if (subtype === 'error_max_structured_output_retries') return { status: 'completed', output: lastAnswer };
    return { status: 'failed', error: turnFailure(result, evidence), text };
  }

  #stopped(): TurnResult {
    if (this.#stoppedFor === 'cancel') return { status: 'aborted' };
    return { status: 'failed', error: credentialRefused(this.#translator.evidence) };
  }
}

/** A message that joins work already under way gets no `init` of its own. */
function isWork(frame: Frame): boolean {
  return frame.type === 'system' ? frame.subtype === 'init' : ['stream_event', 'assistant'].includes(frame.type);
}

function namedIn({ user_message_uuids: uuids }: JsonObject): string[] {
  return Array.isArray(uuids) ? uuids : [];
}

function blockOf(part: Part): object {
  if (part.type === 'text') return part;
  return { type: 'image', source: { type: 'base64', media_type: part.mediaType, data: part.data } };
}
