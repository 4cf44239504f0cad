import { type AgentEvent, NO_USAGE, totalUsage, type Usage } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import { ANSWER_TOOL } from './extension/messages.js';
import type { Evidence } from './failures.js';
import type { Frame, Spent } from './frames.js';
import { formatModel, isSameModel, type ModelName } from './model-name.js';
import type { ToolCalls } from './tool-calls.js';

/** Messages that only repeat what we sent or have reported. */
const ECHOES = ['system', 'user', 'toolResult'];

/** Turns the frames of one turn into our events. It does no I/O. */
export class Translator {
  /** What the frames so far say of the turn's outcome. */
  readonly evidence: Evidence = { acted: false };
  readonly #turnKey: string;
  readonly #tools: ToolCalls;
  /** The blocks of the current message that have streamed, by index: a message's id, or a tool call's. */
  readonly #messages = new Map<number, string>();
  readonly #toolCalls = new Map<number, string>();
  #model: ModelName;
  #step = 0;
  #usage: Usage = NO_USAGE;

  /** Pi's messages have no ids, so ours start with `turnKey`. */
  constructor(turnKey: string, model: ModelName, tools: ToolCalls) {
    this.#turnKey = turnKey;
    this.#model = model;
    this.#tools = tools;
  }

  /** The events of a frame. The first carries the frame as `raw`, and what we do not know is a `provider.event`. */
  translate(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
    // Each of these frames repeats all output so far, so keeping them would take quadratic space.
    if (frame?.type === 'tool_execution_update') return this.#tools.progress(frame);
    const events = frame && this.#translate(frame);
    if (events?.[0]) events[0].raw = raw;
    return events ?? translateStray(frame, raw);
  }

  #translate(frame: Frame): AgentEvent[] | undefined {
    switch (frame.type) {
      case 'message_update':
        return this.#delta(frame);
      case 'message_end': {
        const { role, usage } = frame.message;
        if (role === 'assistant')
          return [...this.#finishMessage(frame), ...this.#noteModel(frame), ...this.#spend(usage)];
        // An answer from before a steer does not answer it.
        if (role === 'user') this.#tools.answer = undefined;
        return ECHOES.includes(role) ? this.#spend(usage) : undefined;
      }
      case 'tool_execution_start':
        this.evidence.acted ||= frame.toolName !== ANSWER_TOOL;
        return this.#tools.start(frame);
      case 'tool_execution_end':
        return this.#tools.finish(frame);
      case 'auto_retry_start': {
        const { attempt, maxAttempts, delayMs, errorMessage: reason } = frame;
        return [{ type: 'retry', data: { attempt, maxAttempts, delayMs, reason } }];
      }
      case 'compaction_end': {
        if (!frame.result) return frame.errorMessage ? [warning('compaction_failed', frame.errorMessage)] : undefined;
        const { tokensBefore, estimatedTokensAfter: tokensAfter, usage } = frame.result;
        const trigger = frame.reason === 'manual' ? 'manual' : 'auto';
        return [{ type: 'compaction', data: { trigger, tokensBefore, tokensAfter } }, ...this.#spend(usage)];
      }
      case 'agent_settled':
        return [];
      default:
        return undefined;
    }
  }

  #delta({ assistantMessageEvent: event }: Frame<'message_update'>): AgentEvent[] | undefined {
    const { type, contentIndex: index = 0, delta: text, id, toolName } = event;
    if (type === 'toolcall_start' && id && toolName !== ANSWER_TOOL) this.#toolCalls.set(index, id);
    if (!/^(text|thinking|toolcall)_/.test(type)) return undefined;
    if (!text) return [];
    if (type === 'toolcall_delta') {
      const toolCallId = this.#toolCalls.get(index);
      return toolCallId ? [{ type: 'tool.input', data: { toolCallId, text } }] : [];
    }
    const messageId = this.#messageId(index);
    this.#messages.set(index, messageId);
    return [{ type: type === 'text_delta' ? 'message.delta' : 'thinking.delta', data: { messageId, text } }];
  }

  #finishMessage({
    message: { content, stopReason, rawStopReason, errorMessage },
  }: Frame<'message_end'>): AgentEvent[] {
    Object.assign(this.evidence, { stopReason, rawStopReason, errorMessage });
    let events: AgentEvent[] = [];
    if (stopReason === 'error') {
      events = [...this.#messages.values()].map((messageId) => ({ type: 'message.discarded', data: { messageId } }));
    } else if (stopReason !== 'aborted') {
      events = content.flatMap(({ type, text }, index) =>
        type === 'text' && text ? { type: 'message.completed', data: { messageId: this.#messageId(index), text } } : [],
      );
    }
    this.#step++;
    this.#messages.clear();
    this.#toolCalls.clear();
    return events;
  }

  #messageId(index: number): string {
    return `${this.#turnKey}:${this.#step}:${index}`;
  }

  /** An extension can switch the model, and a provider can answer with a fallback. */
  #noteModel({ message }: Frame<'message_end'>): AgentEvent[] {
    const before = this.#model;
    const { provider = before.provider, model = before.id, responseModel: id = model } = message;
    if (isSameModel(before, { provider, id })) return [];
    this.#model = { provider, id };
    return [warning('model_changed', `${formatModel(this.#model)} answered in place of ${formatModel(before)}.`)];
  }

  /** Pi puts a cost of zero on a model that it has no prices for. */
  #spend(spent: Spent | undefined): AgentEvent[] {
    if (!spent) return [];
    const step = {
      inputTokens: spent.input + spent.cacheRead + spent.cacheWrite,
      outputTokens: spent.output,
      cachedInputTokens: spent.cacheRead,
      ...(spent.cost.total > 0 && { costUsd: spent.cost.total }),
    };
    this.#usage = totalUsage([this.#usage, step]);
    return [
      {
        type: 'usage',
        data: this.#usage,
        step: { model: formatModel(this.#model), cacheWriteTokens: spent.cacheWrite },
      },
    ];
  }
}

/** The events of a frame that is no part of a turn's answer. It is shown, but never as a message or a tool. */
export function translateStray(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
  switch (frame?.type) {
    case 'agent_start':
    case 'agent_end':
    case 'turn_start':
    case 'turn_end':
    case 'queue_update':
    case 'message_start':
      return [];
    case 'extension_error':
      return [{ ...warning('extension_error', `The extension ${frame.extensionPath} failed: ${frame.error}`), raw }];
    case 'extension_ui_request':
      if (frame.notifyType !== 'warning' && frame.notifyType !== 'error') break;
      return [{ ...warning('extension_notice', frame.message ?? ''), raw }];
  }
  const name = [raw.type, raw.method].filter((part) => typeof part === 'string').join('/') || 'unknown';
  return [{ type: 'provider.event', data: { name }, raw }];
}

/** A `warning` event. */
export function warning(code: string, message: string): AgentEvent {
  return { type: 'warning', data: { code, message } };
}
