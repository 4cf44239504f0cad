import type { AgentEvent, ToolDefinition } from '../../machines/contract/index.js';
import { withoutFileCopies } from '../shared/file-copies.js';
import type { JsonObject } from '../shared/json-lines.js';
import { describeAction, type PathBase } from './actions.js';
import { reportedChange } from './diffs.js';
import { type Evidence, noteEvidence } from './failures.js';
import { type Block, type Frame, McpExtras, type ToolInput } from './frames.js';
import { hostToolName } from './host-tools.js';
import { ANSWER_TOOL } from './launch.js';
import { MessageStream } from './message-stream.js';

/** Turns the frames of one turn into our events. It does no I/O. */
export class Translator {
  /** What the frames so far would explain of a failure. */
  readonly evidence: Evidence = { acted: false };
  /** The model's last try at a typed answer. */
  lastAnswer?: unknown;
  readonly #base: Readonly<PathBase>;
  readonly #hostTools: readonly ToolDefinition[];
  readonly #streams: boolean;
  /** The id of each finished message, by the frame that brought it. */
  readonly #messageIds = new Map<string, string>();
  readonly #stream = new MessageStream();
  readonly #openTools = new Map<string, { name: string; input: ToolInput }>();
  #unstreamedBlocks = 0;

  constructor(base: Readonly<PathBase>, hostTools: readonly ToolDefinition[] = [], streams = true) {
    this.#streams = streams;
    this.#base = base;
    this.#hostTools = hostTools;
  }

  /** The events of a frame. The first carries the frame as `raw`, and what we do not know is a `provider.event`. */
  translate(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
    noteEvidence(this.evidence, frame);
    const events = (frame && this.#translate(frame, raw)) ?? [providerEvent(raw)];
    if (events[0]) events[0].raw = events[0].type === 'tool.completed' ? withoutEditedFile(raw) : raw;
    return frame?.type === 'assistant' && frame.supersedes ? [...this.#discard(frame.supersedes), ...events] : events;
  }

  /** Voids the messages that a later one replaces. */
  #discard(frameIds: string[]): AgentEvent[] {
    const messageIds = frameIds.flatMap((id) => this.#messageIds.get(id) ?? []);
    for (const id of frameIds) this.#messageIds.delete(id);
    return messageIds.map((messageId) => ({ type: 'message.discarded', data: { messageId } }));
  }

  #translate(frame: Frame, raw: JsonObject): AgentEvent[] | undefined {
    switch (frame.type) {
      case 'stream_event':
        // A delta cannot be attributed, and a sub-agent's finished blocks follow anyway.
        return frame.parent_tool_use_id || !this.#streams ? [] : this.#stream.translate(frame);
      case 'assistant':
        // A failure is no part of the answer.
        if (frame.error) return undefined;
        return frame.message.content.flatMap((block) => this.#modelBlock(block, frame) ?? providerEvent(raw));
      case 'user': {
        const events = frame.message.content.flatMap((block) => this.#toolResult(block, frame));
        return events.length > 0 ? events : undefined;
      }
      case 'result':
        return this.#stream.discardUnfinished();
      case 'rate_limit_event':
        return [rateLimitEvent(frame)];
      case 'tool_progress': {
        const data = {
          toolCallId: frame.tool_use_id,
          elapsedMs: frame.elapsed_time_seconds * 1000,
          ...parentOf(frame),
        };
        return [{ type: 'tool.progress', data }];
      }
      case 'system':
        return systemEvents(frame);
      default:
        return undefined;
    }
  }

  #modelBlock(block: Block | undefined, frame: Frame<'assistant'>): AgentEvent[] | undefined {
    if (!block || block.type === 'tool_result') return undefined;
    if (block.type === 'tool_use') {
      const { id: toolCallId, name, input } = block;
      if (name === ANSWER_TOOL) {
        this.lastAnswer = input;
        return [];
      }
      const action = describeAction(name, input, this.#base);
      this.#openTools.set(toolCallId, { name, input });
      this.evidence.acted = true;
      return [
        { type: 'tool.started', data: { toolCallId, name: this.#nameOf(name), input, action, ...parentOf(frame) } },
      ];
    }
    const streamedId = this.#stream.record(frame.message.id, block.type);
    const messageId = streamedId ?? `${frame.message.id}/${this.#unstreamedBlocks++}`;
    if (frame.uuid) this.#messageIds.set(frame.uuid, messageId);
    if (block.type === 'text') {
      return [{ type: 'message.completed', data: { messageId, text: block.text, ...parentOf(frame) } }];
    }
    if (frame.parent_tool_use_id) return undefined;
    return streamedId || !block.thinking ? [] : [{ type: 'thinking.delta', data: { messageId, text: block.thinking } }];
  }

  #toolResult(block: Block | undefined, frame: Frame<'user'>): AgentEvent[] {
    if (block?.type !== 'tool_result') return [];
    const { tool_use_id: toolCallId, content, is_error: isError = false } = block;
    const tool = this.#openTools.get(toolCallId);
    if (!tool) return [];
    this.#openTools.delete(toolCallId);
    const output =
      typeof content === 'string' ? content : content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
    const shared = { toolCallId, ...parentOf(frame) };
    const extras = tool.name.startsWith('mcp__') ? McpExtras.safeParse(frame.tool_use_result).data : undefined;
    const data = { ...shared, name: this.#nameOf(tool.name), output, isError, ...extras };
    const completed: AgentEvent = { type: 'tool.completed', data };
    const action = describeAction(tool.name, tool.input, this.#base);
    const path = action.type === 'edit' && !isError ? action.paths?.[0] : undefined;
    const change = path && reportedChange(path, frame.tool_use_result);
    return change ? [completed, { type: 'file.changed', data: { ...change, ...shared } }] : [completed];
  }

  #nameOf(tool: string): string {
    return hostToolName(tool, this.#hostTools) ?? tool;
  }
}

/** The events of a frame that belongs to no turn of ours. Such work is shown, but never as a message or a tool. */
export function translateStray(frame: Frame | undefined, raw: JsonObject): AgentEvent[] {
  if (frame?.type === 'rate_limit_event') return [{ ...rateLimitEvent(frame), raw }];
  return frame?.type === 'stream_event' || (frame?.type === 'system' && isChatter(frame)) ? [] : [providerEvent(raw)];
}

function withoutEditedFile(raw: JsonObject): JsonObject {
  const result = withoutFileCopies(raw.tool_use_result, ['originalFile', 'original_file', 'updated_file']);
  return result === raw.tool_use_result ? raw : { ...raw, tool_use_result: result };
}

function providerEvent(raw: JsonObject): AgentEvent {
  const name = [raw.type, raw.subtype].filter((part) => typeof part === 'string').join('/') || 'unknown';
  return { type: 'provider.event', data: { name }, raw };
}

function parentOf({ parent_tool_use_id: id }: { parent_tool_use_id?: string }): { parentToolCallId?: string } {
  return id ? { parentToolCallId: id } : {};
}

function systemEvents(frame: Frame<'system'>): AgentEvent[] | undefined {
  switch (frame.subtype) {
    case 'api_retry': {
      const { attempt, max_retries: maxAttempts, retry_delay_ms: delayMs, error: reason } = frame;
      return [{ type: 'retry', data: { attempt, maxAttempts, delayMs, reason } }];
    }
    case 'compact_boundary': {
      const { trigger, pre_tokens: tokensBefore, post_tokens: tokensAfter } = frame.compact_metadata;
      return [{ type: 'compaction', data: { trigger, tokensBefore, tokensAfter } }];
    }
    case 'task_progress':
      return [{ type: 'tool.progress', data: { toolCallId: frame.tool_use_id, text: frame.description } }];
    case 'model_fallback':
    case 'model_refusal_fallback': {
      const message = `Claude Code switched from ${frame.original_model} to ${frame.fallback_model}.`;
      return [{ type: 'warning', data: { code: 'model_changed', message } }];
    }
    default:
      return isChatter(frame) ? [] : undefined;
  }
}

/** Frames that only animate Claude Code's own screen, and would outnumber the real events. */
function isChatter(frame: Frame<'system'>): boolean {
  if (frame.subtype === 'status') return frame.status === 'requesting';
  return frame.subtype === 'thinking_tokens' || frame.subtype === 'ui_invalidate';
}

function rateLimitEvent({ rate_limit_info: info }: Frame<'rate_limit_event'>): AgentEvent & { type: 'rate_limit' } {
  const status = info.status === 'allowed_warning' ? 'warning' : info.status;
  const resetsAt = info.resetsAt === undefined ? undefined : info.resetsAt * 1000;
  return {
    type: 'rate_limit',
    data: { status, resetsAt, utilization: info.utilization, overage: info.isUsingOverage },
  };
}
