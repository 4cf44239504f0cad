import { z } from 'zod';
import type { EventData } from '../../index.js';
import type { Chunk } from './tool-parts.js';

/** A message as `useChat` holds it. */
export const heldMessage = z.object({
  id: z.string(),
  role: z.enum(['user', 'assistant']),
  metadata: z.record(z.string(), z.unknown()).optional(),
  parts: z.array(z.looseObject({ type: z.string() })),
});

export type HeldMessage = z.infer<typeof heldMessage>;

type Part = HeldMessage['parts'][number];

/** The state in which each chunk leaves a tool's part. */
const TOOL_STATES: Record<string, string> = {
  'tool-output-available': 'output-available',
  'tool-output-error': 'output-error',
  'tool-output-denied': 'output-denied',
};

/** A prompt as the message that `useChat` made of it, whose id became the turn's. */
export function userMessage(
  id: string,
  { prompt, parts = [{ type: 'text', text: prompt }] }: EventData['turn.queued'],
): HeldMessage {
  return {
    id,
    role: 'user',
    parts: parts.map((part) =>
      part.type === 'text'
        ? { type: 'text', text: part.text }
        : { type: 'file', mediaType: part.mediaType, url: `data:${part.mediaType};base64,${part.data}` },
    ),
  };
}

/** Builds a message from our chunks as the AI SDK's client does, so that a server needs no copy of the SDK. */
export class AssistantMessage {
  readonly message: HeldMessage = { id: '', role: 'assistant', parts: [] };
  /** The parts that later chunks change, by their kind and id. */
  readonly #named = new Map<string, Part>();

  add({ type, ...chunk }: Chunk): void {
    const { message } = this;
    const { id, toolCallId, approvalId, messageId, messageMetadata } = chunk;
    if (typeof messageId === 'string') message.id = messageId;
    if (messageMetadata) message.metadata = { ...message.metadata, ...messageMetadata };
    const [, kind, step] = /^(text|reasoning)-(.+)/.exec(type) ?? [];
    if (kind) this.#write(kind, step, id, chunk.delta);
    else if (type === 'start-step') message.parts.push({ type: 'step-start' });
    else if (type.startsWith('data-')) {
      if (id === undefined || !this.#change(`${type} ${id}`, chunk)) this.#push(`${type} ${id}`, { type, ...chunk });
    } else if (type === 'tool-input-available') {
      const { dynamic: _, ...call } = chunk;
      this.#push(`tool ${toolCallId}`, { type: 'dynamic-tool', state: 'input-available', ...call });
    } else if (type === 'tool-approval-request') {
      const part = this.#change(`tool ${toolCallId}`, { state: 'approval-requested', approval: { id: approvalId } });
      if (part) this.#named.set(`approval ${approvalId}`, part);
    } else if (type === 'tool-approval-response') {
      const approval = { id: approvalId, approved: chunk.approved, reason: chunk.reason };
      this.#change(`approval ${approvalId}`, { state: 'approval-responded', approval });
    } else if (type in TOOL_STATES) {
      this.#change(`tool ${toolCallId}`, {
        state: TOOL_STATES[type],
        output: chunk.output,
        errorText: chunk.errorText,
      });
    }
  }

  #write(type: string, step: string | undefined, id: unknown, delta: unknown): void {
    const part = this.#named.get(`${type} ${id}`);
    if (step === 'start')
      this.#push(`${type} ${id}`, { type, ...(type === 'reasoning' && { id }), text: '', state: 'streaming' });
    else if (part && step === 'delta') part.text = `${part.text}${delta}`;
    else if (part) part.state = 'done';
  }

  #push(name: string, part: Part): void {
    this.#named.set(name, part);
    this.message.parts.push(part);
  }

  #change(name: string, fields: object): Part | undefined {
    const part = this.#named.get(name);
    return part && Object.assign(part, fields);
  }
}
