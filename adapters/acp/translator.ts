import { randomUUID } from 'node:crypto';
import type { AgentEvent, Usage } from '../../machines/contract/index.js';
import { withoutFileCopies } from '../shared/file-copies.js';
import type { JsonObject } from '../shared/json-lines.js';
import { AnyUpdate, type Chunk, type PromptReply } from './frames.js';
import type { Dialect } from './preset.js';

/** Gathers the chunks of one turn into messages. The protocol never says that a message is complete. */
export class Messages {
  /** The agent's own ids of the messages so far. */
  readonly nativeIds = new Set<string>();
  readonly #dialect: Dialect;
  /** The agent's own id of each completed message, by ours. */
  readonly #completed = new Map<string, string | undefined>();
  /** Its ids of those that it has taken back. That news may overtake their last chunks. */
  readonly #takenBack = new Set<string | undefined>();
  /** Its ids of those that the model is known to have finished. */
  readonly whole = new Set<string | undefined>();
  #open?: { messageId: string; nativeId?: string; kind: Chunk['sessionUpdate']; text: string };

  constructor(dialect: Dialect) {
    this.#dialect = dialect;
  }

  /** The events of a chunk. */
  add({ sessionUpdate: kind, messageId: nativeId, content: { text }, _meta }: Chunk): AgentEvent[] {
    const isThought = kind === 'agent_thought_chunk';
    const parentToolCallId = this.#dialect.parentIn?.(_meta);
    // A sub-agent's text comes whole, and its thoughts cannot be attributed.
    if (parentToolCallId)
      return isThought
        ? []
        : [{ type: 'message.completed', data: { messageId: randomUUID(), text, parentToolCallId } }];
    const retry = isThought ? this.#dialect.retryIn?.(text) : undefined;
    if (retry) return [...retry, ...this.discard()];
    if (text === '' || this.#takenBack.has(nativeId)) return [];
    if (nativeId !== undefined) this.nativeIds.add(nativeId);
    const events = this.#open?.kind === kind && this.#open.nativeId === nativeId ? [] : this.complete();
    this.#open ??= { messageId: randomUUID(), nativeId, kind, text: '' };
    if (!isThought) this.#open.text += text;
    const data = { messageId: this.#open.messageId, text };
    return [...events, { type: isThought ? 'thinking.delta' : 'message.delta', data }];
  }

  /** Ends the open message, because something else has begun. */
  complete(): AgentEvent[] {
    const { messageId = '', nativeId, text } = this.#open ?? {};
    this.#open = undefined;
    if (text) this.#completed.set(messageId, nativeId);
    return text ? [{ type: 'message.completed', data: { messageId, text } }] : [];
  }

  /** Voids the messages with these ids of the agent's own. */
  takeBack(nativeIds: readonly (string | undefined)[]): AgentEvent[] {
    for (const id of nativeIds) this.#takenBack.add(id);
    const ids = [...this.#completed].flatMap(([id, nativeId]) => (nativeIds.includes(nativeId) ? id : []));
    for (const id of ids) this.#completed.delete(id);
    const voided = ids.map((messageId): AgentEvent => ({ type: 'message.discarded', data: { messageId } }));
    return nativeIds.includes(this.#open?.nativeId) ? [...voided, ...this.discard()] : voided;
  }

  /** Voids the open message, unless it is whole: it is cut short, or is a failure that the agent wrote in the model's place. */
  discard(): AgentEvent[] {
    if (this.whole.has(this.#open?.nativeId)) return this.complete();
    const { messageId = '', text } = this.#open ?? {};
    this.#open = undefined;
    return text ? [{ type: 'message.discarded', data: { messageId } }] : [];
  }
}

/** A frame that we do not translate, under the name of its update or its method. */
export function providerEvent(raw: JsonObject, prefix = ''): AgentEvent {
  const name = AnyUpdate.safeParse(raw.params).data?.update.sessionUpdate ?? raw.method;
  return { type: 'provider.event', data: { name: prefix + (typeof name === 'string' ? name : 'unknown') }, raw };
}

/** A turn's usage. Agents differ on whether input counts cached tokens and output counts thoughts. Their total tells. */
export function usageOf(usage: NonNullable<PromptReply['usage']>): Usage {
  const { inputTokens, outputTokens, totalTokens, thoughtTokens = 0 } = usage;
  const { cachedReadTokens = 0, cachedWriteTokens = 0 } = usage;
  const countsCached = totalTokens === inputTokens + outputTokens;
  const allInput = inputTokens + (countsCached ? 0 : cachedReadTokens + cachedWriteTokens);
  return {
    inputTokens: allInput,
    outputTokens: outputTokens + (totalTokens === allInput + outputTokens ? 0 : thoughtTokens),
    cachedInputTokens: cachedReadTokens,
  };
}

/** A frame whose diffs lack the two versions of a long file. A new file is the model's own text, and stays. */
export function withoutEditedFiles(raw: JsonObject): JsonObject {
  const params = Object(raw.params);
  const content: unknown = params.update?.content;
  if (!Array.isArray(content)) return raw;
  const lighter = content.map((item) => (item?.oldText ? withoutFileCopies(item, ['oldText', 'newText']) : item));
  return { ...raw, params: { ...params, update: { ...params.update, content: lighter } } };
}
