import { isTerminal, type ReinsEvent, type Request, type Response, type TerminalEvent } from '../../index.js';
import { type Chunk, ToolParts } from './tool-parts.js';

/** Turns one turn's events into the parts of a UI message. The same events give the same chunks, so a replay can go on. */
export class Encoder {
  readonly #tools = new ToolParts();
  /** The text that has been sent of each message. */
  readonly #sent = new Map<string, string>();
  readonly #questions = new Map<string, Request>();
  #block?: { kind: 'text' | 'reasoning'; id: string };

  *encode(event: ReinsEvent): Generator<Chunk> {
    if (event.type === 'thinking.delta') yield* this.#write('reasoning', event.data.messageId, event.data.text);
    else if (event.type === 'message.delta') yield* this.#write('text', event.data.messageId, event.data.text);
    else if (event.type === 'message.completed' && !event.data.parentToolCallId) {
      const { messageId, text } = event.data;
      const sent = this.#sent.get(messageId) ?? '';
      if (text.startsWith(sent)) yield* this.#write('text', messageId, text.slice(sent.length));
      yield* this.#endBlock();
    } else if (event.type === 'message.discarded') {
      const { messageId } = event.data;
      // What has been sent cannot be taken back, so it is marked.
      if (this.#sent.has(messageId)) yield* this.#write('text', messageId, ' [discarded]');
      this.#sent.delete(messageId);
      yield* this.#endBlock();
    } else {
      const chunks = [...this.#parts(event)];
      if (chunks.length > 0 || isTerminal(event)) yield* this.#endBlock();
      yield* chunks;
    }
  }

  /** Shows how a request was settled. With no response, it has expired. */
  *settle(id: string, response: Response | undefined): Generator<Chunk> {
    yield* this.#mark(id, response ? 'resolved' : 'expired');
    yield* this.#tools.decided(id, response);
  }

  /** Ends the message. Its metadata says how, since a history has no other place for that. */
  *end({ data: { status, usage, error } }: TerminalEvent): Generator<Chunk> {
    yield { type: 'message-metadata', messageMetadata: { status, usage, error: error?.message } };
    if (status === 'completed') yield { type: 'finish', finishReason: 'stop' };
    else if (status === 'cancelled') yield { type: 'abort' };
    else yield { type: 'error', errorText: error?.message ?? 'The session closed before the turn ended.' };
  }

  *#parts(event: ReinsEvent): Generator<Chunk> {
    if (isTerminal(event)) yield* this.#tools.endAll();
    else if (event.type === 'tool.started') yield* this.#tools.started(event.data);
    else if (event.type === 'tool.completed') yield* this.#tools.completed(event.data);
    else if (event.type === 'file.changed') yield { type: 'data-diff', data: event.data };
    else if (event.type === 'warning') yield { type: 'data-warning', data: event.data };
    else if (event.type === 'turn.steered') yield { type: 'data-steer', data: event.data };
    else if (event.type === 'request.created') yield* this.#ask(event.data);
    else if (event.type === 'request.resolved' || event.type === 'request.expired' || event.type === 'request.parked') {
      yield* this.#mark(event.data.id, event.type.slice('request.'.length));
    }
  }

  *#mark(id: string, status: string): Generator<Chunk> {
    const question = this.#questions.get(id);
    if (question) yield { type: 'data-question', id, data: { ...question, status } };
  }

  *#ask(request: Request): Generator<Chunk> {
    const { id } = request;
    if (request.kind === 'approval') {
      yield { type: 'tool-approval-request', toolCallId: yield* this.#tools.asks(request), approvalId: id };
    } else {
      this.#questions.set(id, request);
      yield { type: 'data-question', id, data: request };
    }
  }

  *#write(kind: 'text' | 'reasoning', id: string, delta: string): Generator<Chunk> {
    if (delta === '') return;
    if (this.#block?.kind !== kind || this.#block.id !== id) {
      yield* this.#endBlock();
      this.#block = { kind, id };
      yield { type: `${kind}-start`, id };
    }
    if (kind === 'text') this.#sent.set(id, (this.#sent.get(id) ?? '') + delta);
    yield { type: `${kind}-delta`, id, delta };
  }

  *#endBlock(): Generator<Chunk> {
    if (this.#block) yield { type: `${this.#block.kind}-end`, id: this.#block.id };
    this.#block = undefined;
  }
}
