import { type AgentEvent, NO_USAGE, type Usage } from '../../machines/events.js';
import type { Action } from '../../machines/requests.js';
import type { JsonObject } from '../json-lines.js';
import type { FileChange } from './diffs.js';
import type { Evidence } from './failures.js';
import type { Frame, Spent, ToolInput } from './frames.js';

/** Messages that only repeat what we sent or have reported. */
const ECHOES = ['system', 'user', 'toolResult'];

/** Turns the frames of one turn into our events. It does no I/O. */
export class Translator {
  /** What the frames so far say of the turn's outcome. */
  readonly evidence: Evidence = { acted: false };
  readonly #turnKey: string;
  readonly #describe: (tool: string, input: ToolInput) => Action;
  readonly #changes = new Map<string, FileChange>();
  /** What each running tool has put out so far. */
  readonly #outputs = new Map<string, string>();
  /** The blocks of the current message that have streamed, by index: a message's id, or a tool call's. */
  readonly #messages = new Map<number, string>();
  readonly #toolCalls = new Map<number, string>();
  #step = 0;
  #usage: Usage = NO_USAGE;

  /** Pi's messages have no ids, so ours start with `turnKey`. */
  constructor(turnKey: string, describe: (tool: string, input: ToolInput) => Action) {
    this.#turnKey = turnKey;
    this.#describe = describe;
  }

  /** Notes what a call will do to a file, which Pi does not report for a `write`. */
  expectChange(toolCallId: string, change: FileChange): void {
    this.#changes.set(toolCallId, change);
  }

  /** The events of a frame. The first carries the frame as `raw`, and what we do not know is a `provider.event`. */
  translate(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
    // Each of these frames repeats all output so far, so keeping them would take quadratic space.
    if (frame?.type === 'tool_execution_update') return this.#progress(frame);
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
        if (role === 'assistant') return [...this.#finishMessage(frame), ...this.#spend(usage)];
        return ECHOES.includes(role) ? this.#spend(usage) : undefined;
      }
      case 'tool_execution_start': {
        const { toolName: name, args: input } = frame;
        this.evidence.acted = true;
        return [{ type: 'tool.started', data: { ...idsOf(frame), name, input, action: this.#describe(name, input) } }];
      }
      case 'tool_execution_end':
        return this.#finishTool(frame);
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
    const { type, contentIndex: index = 0, delta: text, id } = event;
    if (type === 'toolcall_start' && id) this.#toolCalls.set(index, id);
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

  #finishMessage({ message: { content, stopReason, errorMessage } }: Frame<'message_end'>): AgentEvent[] {
    Object.assign(this.evidence, { stopReason, errorMessage });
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

  /** Once the output is long, Pi sends only its tail, and what is new in that cannot be told. */
  #progress(frame: Frame<'tool_execution_update'>): AgentEvent[] {
    const before = this.#outputs.get(frame.toolCallId) ?? '';
    const output = textOf(frame.partialResult.content);
    this.#outputs.set(frame.toolCallId, output);
    const text = output.startsWith(before) ? output.slice(before.length) : undefined;
    return text === '' ? [] : [{ type: 'tool.progress', data: { ...idsOf(frame), text } }];
  }

  #finishTool(frame: Frame<'tool_execution_end'>): AgentEvent[] {
    const { toolCallId, toolName: name, result, isError } = frame;
    const change = this.#changes.get(toolCallId);
    this.#changes.delete(toolCallId);
    this.#outputs.delete(toolCallId);
    const data = { ...idsOf(frame), name, output: textOf(result.content), isError };
    if (isError || !change) return [{ type: 'tool.completed', data }];
    return [
      { type: 'tool.completed', data },
      { type: 'file.changed', data: { ...change, ...idsOf(frame), diff: result.details.patch ?? change.diff } },
    ];
  }

  /** Pi puts a cost of zero on a model that it has no prices for. */
  #spend(spent: Spent | undefined): AgentEvent[] {
    if (!spent) return [];
    const { inputTokens, outputTokens, cachedInputTokens, costUsd = 0 } = this.#usage;
    const cost = costUsd + spent.cost.total;
    this.#usage = {
      inputTokens: inputTokens + spent.input + spent.cacheRead + spent.cacheWrite,
      outputTokens: outputTokens + spent.output,
      cachedInputTokens: cachedInputTokens + spent.cacheRead,
      ...(cost > 0 && { costUsd: cost }),
    };
    return [{ type: 'usage', data: this.#usage }];
  }
}

/** The events of a frame that is no part of a turn's answer. It is shown, but never as a message or a tool. */
export function translateStray(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
  switch (frame?.type) {
    case 'agent_start':
    case 'agent_end':
    case 'turn_start':
    case 'turn_end':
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

function idsOf({ toolCallId, parentToolCallId }: { toolCallId: string; parentToolCallId?: string }) {
  return { toolCallId, ...(parentToolCallId && { parentToolCallId }) };
}

function textOf(content: { type: string; text?: string }[]): string {
  return content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
