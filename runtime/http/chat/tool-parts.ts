import type { EventData, Request, Response } from '../../index.js';

/** One piece of the AI SDK's UI message stream. */
export type Chunk = { type: string } & Record<string, unknown>;

/** A tool call that has not ended. `parts` are the ids under which the client shows it. */
interface Call {
  name: string;
  input: unknown;
  parts: string[];
  /** Why it was not approved. An agent that withdraws its request may run the call all the same. */
  refusal?: 'denied' | 'expired';
}

/**
 * A turn's tool calls as message parts. The client sends a decision only once nothing else is unfinished in the last
 * step, so a call is shown when those before it have ended, or when it asks, and then in a step where it is alone.
 */
export class ToolParts {
  readonly #calls = new Map<string, Call>();
  /** The call of each open approval. */
  readonly #asked = new Map<string, string>();
  /** The unfinished parts of the last step. */
  readonly #inStep = new Set<string>();

  *started({ toolCallId, name, input }: EventData['tool.started']): Generator<Chunk> {
    if (!this.#calls.has(toolCallId)) this.#calls.set(toolCallId, { name, input, parts: [] });
    yield* this.#showNext();
  }

  *completed({ toolCallId, name, output, isError }: EventData['tool.completed']): Generator<Chunk> {
    if (!this.#calls.has(toolCallId)) this.#calls.set(toolCallId, { name, input: {}, parts: [] });
    yield* this.#end(toolCallId, output, isError);
    yield* this.#showNext();
  }

  /** Readies a part for an approval, and returns its id. */
  *asks(request: Extract<Request, { kind: 'approval' }>): Generator<Chunk, string> {
    const { id, toolCallId = id, tool: name, input, action } = request;
    const call = this.#calls.get(toolCallId) ?? { name, input: input ?? action, parts: [] };
    this.#calls.set(toolCallId, call);
    this.#asked.set(id, toolCallId);
    const shown = call.parts.at(-1);
    if (shown !== undefined && this.#inStep.size === 1 && this.#inStep.has(shown)) return shown;
    this.#inStep.clear();
    yield* [{ type: 'finish-step' }, { type: 'start-step' }];
    const part = shown === undefined ? toolCallId : id;
    yield this.#show(call, part);
    return part;
  }

  /** The client may have decided otherwise, too late. With no response, the approval has expired. */
  *decided(approvalId: string, response: Response | undefined): Generator<Chunk> {
    const callId = this.#asked.get(approvalId);
    const call = callId === undefined ? undefined : this.#calls.get(callId);
    this.#asked.delete(approvalId);
    if (!call) return;
    const approved = response?.type === 'approve';
    call.refusal = approved ? undefined : response ? 'denied' : 'expired';
    const reason = response ? (response.type === 'deny' ? response.reason : undefined) : 'It expired unanswered.';
    yield { type: 'tool-approval-response', approvalId, approved, reason };
    // An approval that names no call will get no result.
    if (callId === approvalId) yield* this.#end(approvalId, '', !approved);
  }

  /** A part that was left as approved would make the client send its decision again and again. */
  *endAll(): Generator<Chunk> {
    for (const id of this.#calls.keys()) yield* this.#end(id, 'The turn ended before this call did.', true);
  }

  *#showNext(): Generator<Chunk> {
    const [first] = this.#calls;
    if (first && [...this.#calls.values()].every(({ parts }) => parts.length === 0))
      yield this.#show(first[1], first[0]);
  }

  #show(call: Call, toolCallId: string): Chunk {
    const { name: toolName, input = {} } = call;
    call.parts.push(toolCallId);
    this.#inStep.add(toolCallId);
    return { type: 'tool-input-available', toolCallId, toolName, input, dynamic: true, providerExecuted: true };
  }

  *#end(id: string, output: string, isError: boolean): Generator<Chunk> {
    const call = this.#calls.get(id);
    if (!call) return;
    this.#calls.delete(id);
    if (call.parts.length === 0) yield this.#show(call, id);
    for (const toolCallId of call.parts) {
      this.#inStep.delete(toolCallId);
      if (call.refusal === 'denied' || (call.refusal && isError)) yield { type: 'tool-output-denied', toolCallId };
      else if (isError) yield { type: 'tool-output-error', toolCallId, errorText: output, dynamic: true };
      else yield { type: 'tool-output-available', toolCallId, output, dynamic: true };
    }
  }
}
