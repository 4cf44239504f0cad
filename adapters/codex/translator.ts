import { isDeepStrictEqual } from 'node:util';
import type { AgentEvent } from '../../machines/contract/index.js';
import type { JsonObject } from '../shared/json-lines.js';
import type { Change, Item, Notice } from './frames.js';
import type { ToolNamer } from './mcp-servers.js';
import { fileChanges } from './patches.js';
import { toolCallOf } from './tool-calls.js';

/** Notifications that repeat what our own events say, or only animate Codex's own screen. */
const CHATTER: ReadonlySet<unknown> = new Set([
  'account/rateLimits/updated',
  'rawResponse/completed',
  'remoteControl/status/changed',
  'serverRequest/resolved',
  'skills/changed',
  'thread/readState/changed',
  'thread/settings/updated',
  'thread/started',
  'thread/status/changed',
  'thread/tokenUsage/updated',
  'turn/diff/updated',
]);

/** Turns the notifications of one turn into our events. It does no I/O. */
export class Translator {
  /** Whether the model has called a tool. */
  acted = false;
  /** Whether the model has finished a message or a thought. */
  answered = false;
  /** Whether a call has failed, or a steer or a compaction has come between two. */
  faltered = false;
  #userMessages = 0;
  readonly #openTools = new Map<string, { name: string; item: Item; claimed?: boolean }>();
  readonly #openMessages = new Set<string>();
  readonly #streamedThoughts = new Set<string>();
  readonly #nameTool: ToolNamer;
  #retries = 0;

  constructor(nameTool: ToolNamer) {
    this.#nameTool = nameTool;
  }

  /** Whether a message has begun and not completed. */
  get isWriting(): boolean {
    return this.#openMessages.size > 0;
  }

  /** The events of a notification. The first carries it as `raw`, and what we do not know is a `provider.event`. */
  translate(notice: Notice | undefined, raw: JsonObject): AgentEvent[] {
    const events = (notice && this.#translate(notice)) ?? translateStray(notice, raw);
    if (events[0]) events[0].raw = raw;
    return events;
  }

  /** The files of a patch that has started. Its approval request names none. */
  changesOf(itemId: string): Change[] {
    const item = this.#openTools.get(itemId)?.item;
    return item?.type === 'fileChange' ? item.changes : [];
  }

  /** The id of an MCP call that has started, once. Neither its approval request nor the call itself names it. */
  claimCall(name: string, input: unknown): string | undefined {
    for (const [id, call] of this.#openTools) {
      if (call.claimed || call.name !== name || call.item.type !== 'mcpToolCall') continue;
      call.claimed = isDeepStrictEqual(call.item.arguments ?? {}, input ?? {});
      if (call.claimed) return id;
    }
    return undefined;
  }

  /** Completes the tool calls that the turn's end has cut off, as Codex does not, and those that are `kept` running. */
  abandonTools(kept: ReadonlySet<string> = new Set()): AgentEvent[] {
    return [...this.#openTools].map(([toolCallId, { name }]) => {
      const isError = !kept.has(toolCallId);
      const output = isError ? 'The turn ended before this finished.' : 'This goes on in the background.';
      return { type: 'tool.completed', data: { toolCallId, name, output, isError } };
    });
  }

  #translate({ method, params }: Notice): AgentEvent[] | undefined {
    switch (method) {
      case 'turn/started':
        return [];
      case 'turn/completed':
        return params.turn.status === 'completed' ? this.#discardOpenMessages() : [];
      case 'item/started':
        return this.#started(params.item);
      case 'item/completed':
        return this.#completed(params.item);
      case 'item/agentMessage/delta':
        this.#openMessages.add(params.itemId);
        return [{ type: 'message.delta', data: { messageId: params.itemId, text: params.delta } }];
      case 'item/reasoning/summaryTextDelta':
      case 'item/reasoning/textDelta':
        this.#streamedThoughts.add(params.itemId);
        return [thought(params.itemId, params.delta)];
      case 'item/reasoning/summaryPartAdded':
        return this.#streamedThoughts.has(params.itemId) ? [thought(params.itemId, '\n\n')] : [];
      case 'item/commandExecution/outputDelta':
        return [{ type: 'tool.progress', data: { toolCallId: params.itemId, text: params.delta } }];
      case 'item/mcpToolCall/progress':
        return [{ type: 'tool.progress', data: { toolCallId: params.itemId, text: params.message } }];
      case 'error': {
        this.faltered = true;
        // A final error comes again in `turn/completed`.
        if (!params.willRetry) return [];
        const reason = params.error.additionalDetails ?? params.error.message;
        return [{ type: 'retry', data: { attempt: ++this.#retries, reason } }, ...this.#discardOpenMessages()];
      }
      default:
        return undefined;
    }
  }

  #started(item: Item): AgentEvent[] {
    if (item.type === 'contextCompaction') this.faltered = true;
    if (item.type === 'userMessage') {
      // Any but the first is a steer, which breaks off the message that is being written.
      if (++this.#userMessages > 1) this.faltered = true;
      return this.#discardOpenMessages();
    }
    const call = toolCallOf(item, this.#nameTool);
    if (!call) return [];
    const { name, input, action } = call;
    this.acted = true;
    this.#openTools.set(item.id, { name, item });
    return [{ type: 'tool.started', data: { toolCallId: item.id, name, input, action } }];
  }

  #completed(item: Item): AgentEvent[] {
    if (item.type === 'contextCompaction') return [{ type: 'compaction', data: { trigger: 'auto' } }];
    this.answered ||= item.type === 'agentMessage' || item.type === 'reasoning';
    if (item.type === 'agentMessage') {
      this.#openMessages.delete(item.id);
      return [{ type: 'message.completed', data: { messageId: item.id, text: item.text } }];
    }
    if (item.type === 'reasoning') {
      const text = item.summary.join('\n\n');
      return this.#streamedThoughts.delete(item.id) || text === '' ? [] : [thought(item.id, text)];
    }
    const call = toolCallOf(item, this.#nameTool);
    if (!call) return [];
    const { name, output, isError, extras } = call;
    const toolCallId = item.id;
    const started = this.#openTools.has(toolCallId) ? [] : this.#started(item);
    this.#openTools.delete(toolCallId);
    const changes = item.type === 'fileChange' && !isError ? item.changes.flatMap(fileChanges) : [];
    return [
      ...started,
      { type: 'tool.completed', data: { toolCallId, name, output, isError, ...extras } },
      ...changes.map((change): AgentEvent => ({ type: 'file.changed', data: { ...change, toolCallId } })),
    ];
  }

  /** A message whose stream broke off never completes. The next try writes a new one. */
  #discardOpenMessages(): AgentEvent[] {
    const ids = [...this.#openMessages];
    this.#openMessages.clear();
    return ids.map((messageId) => ({ type: 'message.discarded', data: { messageId } }));
  }
}

/** The events of a notification that is no work of our turn's. Other work is shown, but never as a message or a tool. */
export function translateStray(notice: Notice | undefined, raw: JsonObject): AgentEvent[] {
  const warning = (code: string, message: string): AgentEvent[] => [{ type: 'warning', data: { code, message }, raw }];
  switch (notice?.method) {
    case 'warning':
      return warning('agent_warning', notice.params.message);
    case 'configWarning':
      return warning('agent_settings', notice.params.summary);
    case 'model/rerouted':
      return warning('model_changed', `Codex switched from ${notice.params.fromModel} to ${notice.params.toModel}.`);
    default: {
      const name = typeof raw.method === 'string' ? raw.method : 'unknown';
      return CHATTER.has(name) ? [] : [{ type: 'provider.event', data: { name }, raw }];
    }
  }
}

function thought(messageId: string, text: string): AgentEvent {
  return { type: 'thinking.delta', data: { messageId, text } };
}
