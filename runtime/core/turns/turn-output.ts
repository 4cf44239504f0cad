import type { Redact } from '../../../adapters/shared/redact.js';
import type { AgentEvent, DeltaType, EventDraft, Usage } from '../../../machines/contract/index.js';
import { isDelta, NO_USAGE, streamOf, totalUsage } from '../../../machines/contract/index.js';
import { safeEvent } from '../agent/safe-event.js';
import { DeltaRedactor } from './delta-redactor.js';

type Delta = EventDraft<DeltaType>;

/**
 * The way from an adapter to the journal for one turn. It keeps credentials out, makes a message's deltas add up to
 * its final text, and gathers what the outcome needs.
 */
export class TurnOutput {
  usage: Usage = NO_USAGE;
  readonly #publish: (event: EventDraft) => void;
  readonly #redact: Redact;
  readonly #deltas: DeltaRedactor;
  readonly #openTools = new Set<string>();
  /** The text of each message that has deltas and has not completed. */
  readonly #streamed = new Map<string, string>();
  #usageBefore: Usage = NO_USAGE;
  #lastMessage = '';
  #lastMessageId = '';
  #lastDelta?: Delta;

  constructor(publish: (event: EventDraft) => void, credentials: readonly string[], redact: Redact) {
    this.#publish = publish;
    this.#redact = redact;
    this.#deltas = new DeltaRedactor(credentials, redact);
  }

  /** The last message, whole or as far as it got. */
  get text(): string {
    return this.#streamed.get(this.#lastMessageId) ?? this.#lastMessage;
  }

  get hasOpenTool(): boolean {
    return this.#openTools.size > 0;
  }

  /** An adapter counts each prompt's usage and messages afresh, and a turn may have several. */
  beginAttempt(): void {
    this.#usageBefore = this.usage;
    this.#lastMessage = '';
    this.#streamed.clear();
  }

  /** Publishes an adapter's event. */
  add(given: AgentEvent): void {
    const event = given.type === 'usage' ? { ...given, data: totalUsage([this.#usageBefore, given.data]) } : given;
    if (isDelta(event)) {
      this.#addDelta(event);
      return;
    }
    this.flush();
    if (event.type === 'message.completed' && !event.data.parentToolCallId) this.#complete(event.data);
    else if (event.type === 'message.discarded') this.#streamed.delete(event.data.messageId);
    else if (event.type === 'tool.started') this.#openTools.add(event.data.toolCallId);
    else if (event.type === 'tool.completed') this.#openTools.delete(event.data.toolCallId);
    else if (event.type === 'usage') this.usage = event.data;
    this.#publish(safeEvent(event, this.#redact));
  }

  /** Publishes text that was held back because it looked like the start of a credential. */
  flush(): void {
    const text = this.#deltas.flush();
    if (text !== '' && this.#lastDelta) this.#publish(withText(this.#lastDelta, text));
  }

  #addDelta(delta: Delta): void {
    const last = this.#lastDelta;
    if (last && (last.type !== delta.type || streamOf(last) !== streamOf(delta))) this.flush();
    this.#lastDelta = delta;
    if (delta.type === 'message.delta') {
      const { messageId, text } = delta.data;
      this.#lastMessageId = messageId;
      this.#streamed.set(messageId, (this.#streamed.get(messageId) ?? '') + text);
    }
    const text = this.#deltas.push(delta.data.text);
    if (text !== '') this.#publish(text === delta.data.text ? this.#withSafeRaw(delta) : withText(delta, text));
  }

  /** Some agents repeat all the text so far in each frame. */
  #withSafeRaw(delta: Delta): Delta {
    const raw = this.#redact(delta.raw);
    return raw === delta.raw ? delta : { ...delta, raw };
  }

  /** The complete message is the record. Its deltas are completed, or voided and replaced, to match. */
  #complete({ messageId, text }: { messageId: string; text: string }): void {
    const streamed = this.#streamed.get(messageId) ?? '';
    const matches = text.startsWith(streamed);
    if (!matches) this.#publish({ type: 'message.discarded', data: { messageId } });
    this.#addDelta({ type: 'message.delta', data: { messageId, text: matches ? text.slice(streamed.length) : text } });
    this.flush();
    this.#streamed.delete(messageId);
    this.#lastMessage = text;
  }
}

/** Leaves out `raw`, which has the text as it came. */
function withText({ type, data }: Delta, text: string): Delta {
  return { type, data: { ...data, text } } as Delta;
}
