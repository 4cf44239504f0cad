import type { AgentTurn, TurnResult } from '../../machines/adapter.js';
import type { ReinsError } from '../../machines/errors.js';
import type { AgentEvent } from '../../machines/events.js';
import type { Ask, Reply } from '../../machines/requests.js';
import type { JsonObject } from '../json-lines.js';
import { RpcError } from '../json-rpc.js';
import { promptFailure, stopFailure } from './failures.js';
import { type Chunk, PromptReply, type ToolCall, type Update } from './frames.js';
import type { Dialect, Extension } from './preset.js';
import { ToolCalls } from './tool-calls.js';
import { describeByKind, type ToolUse } from './tool-use.js';
import { Messages, providerEvent, usageOf } from './translator.js';

/** One prompt, from its request until the updates that trail its reply are in. */
export class AcpTurn {
  readonly tools: ToolCalls;
  readonly #turn: AgentTurn;
  readonly #dialect: Dialect;
  readonly #messages: Messages;
  readonly #sendCancel: () => Promise<void>;
  #cancelled?: Promise<void>;
  #working = true;
  #acted = false;
  #spoke = false;
  #hopeless?: ReinsError;
  #hasUsage = false;
  /** The plan's limit that refused a model call, if one did. */
  #limit?: { resetsAt?: number };

  constructor(turn: AgentTurn, dialect: Dialect, sendCancel: () => Promise<void>) {
    this.#turn = turn;
    this.#dialect = dialect;
    this.#sendCancel = sendCancel;
    this.#messages = new Messages(dialect);
    this.tools = new ToolCalls(dialect.describe ?? describeByKind);
  }

  /** Whether an update continues a message or a tool call of this turn. */
  owns(update: Update): boolean {
    if ('toolCallId' in update)
      return update.sessionUpdate === 'tool_call_update' && this.tools.ids.has(update.toolCallId);
    return 'messageId' in update && this.#messages.nativeIds.has(update.messageId ?? '');
  }

  /** Whether the agent may still ask for anything. */
  get isWorking(): boolean {
    return this.#working;
  }

  /** Publishes one of the turn's frames. `update` is undefined if it is none that we translate. */
  publish(update: Update | undefined, raw: JsonObject): void {
    const events = (update && this.#translate(update)) ?? [providerEvent(raw)];
    const own = events.find(({ type }) => type !== 'message.completed');
    if (own) own.raw = raw;
    this.emit(...events);
  }

  /** Publishes what the agent said beside the protocol. Usage there outranks the reply's, which omits sub-agents. */
  extend({ events, hopeless }: Extension): void {
    for (const event of events) {
      if (event.type === 'retry') this.emit(...this.#messages.discard());
      if (event.type === 'rate_limit' && event.data.status === 'rejected') this.#limit = event.data;
      this.#hasUsage ||= event.type === 'usage';
      this.emit(event);
    }
    this.#hopeless ??= hopeless;
    // A write fails only when the process is gone, and the connection reports that.
    if (hopeless) this.cancel().catch(() => {});
  }

  emit(...events: AgentEvent[]): void {
    for (const event of events) this.#turn.emit(event);
  }

  /** Takes the tool call in a request for permission. */
  propose(piece: ToolCall): { call: ToolCall; use: ToolUse } {
    const { events, ...proposal } = this.tools.propose(piece);
    this.#acted = true;
    this.emit(...this.#messages.complete(), ...events);
    return proposal;
  }

  /** Raises a request. An agent that heard of a cancel only in the reply would go on to call its model. */
  ask(ask: Ask, reply: (reply: Reply) => Promise<void>): () => void {
    this.#acted = true;
    return this.#turn.ask(ask, async (decision) => {
      await Promise.all([decision.type === 'cancel' && this.cancel(), reply(decision)]);
    });
  }

  /** Tells the agent to stop, once, unless it has. */
  async cancel(): Promise<void> {
    if (this.isWorking) this.#cancelled ??= this.#sendCancel();
    await this.#cancelled;
  }

  /** Notes that the agent has replied to the prompt. */
  replied(): void {
    this.#working = false;
  }

  /** Publishes what the reply or the refusal completes, and says how the turn ended. */
  conclude(answer: unknown, costUsd: number | undefined): TurnResult {
    const dialect = this.#dialect;
    if (answer instanceof RpcError) {
      this.emit(...this.#messages.discard());
      return { status: 'failed', error: promptFailure(answer, dialect, this.#acted, this.#limit) };
    }
    const { stopReason = 'none', usage } = PromptReply.safeParse(answer).data ?? {};
    this.emit(...this.#messages.complete());
    if (usage && !this.#hasUsage)
      this.emit({ type: 'usage', data: { ...usageOf(usage), ...(costUsd !== undefined && { costUsd }) } });
    if (stopReason === 'cancelled') {
      const error = this.#hopeless?.with({ uncertain: this.#acted });
      return error ? { status: 'failed', error } : { status: 'aborted' };
    }
    if (stopReason !== 'end_turn') return { status: 'failed', error: stopFailure(stopReason, dialect, this.#acted) };
    if (this.#spoke || this.#acted || !dialect.hidesEmptyAnswers) return { status: 'completed' };
    const cause = `${dialect.label} got no answer from its model, which may have blocked the prompt`;
    return { status: 'failed', error: dialect.failure('agent_error', cause) };
  }

  end(result: TurnResult): void {
    this.#turn.end(result);
  }

  #translate(update: Update): AgentEvent[] | undefined {
    if ('toolCallId' in update) {
      if (this.owns(update) && !this.tools.isOpen(update.toolCallId)) return undefined;
      this.#acted = true;
      const before = this.owns(update) ? [] : this.#messages.complete();
      return [...before, ...this.tools.update(update, this.#cancelled !== undefined)];
    }
    return update.sessionUpdate === 'usage_update' ? undefined : this.#addChunk(update);
  }

  #addChunk(chunk: Chunk): AgentEvent[] {
    this.#spoke ||= chunk.sessionUpdate === 'agent_message_chunk';
    return this.#messages.add(chunk);
  }
}
