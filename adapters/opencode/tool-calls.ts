import type { AgentEvent, AgentEventData } from '../../machines/events.js';
import { changesOf, describeCall } from './actions.js';
import type { Permission, ToolInput } from './frames.js';

/** A tool call that has not ended. */
export interface ToolCall {
  id: string;
  name: string;
  /** Absent while the model still writes it. */
  input?: ToolInput;
  changes: AgentEventData['file.changed'][];
}

interface CallRef {
  assistantMessageID: string;
  id: string;
}

/** Marks a sub-agent's work with the call that started it. */
export type Attribution = { parentToolCallId?: string };

/** The tool calls of one turn. Each starts and completes once, however often it is reported. */
export class ToolCalls {
  readonly #cwd: string;
  readonly #calls = new Map<string, ToolCall | 'ended'>();

  constructor(cwd: string) {
    this.#cwd = cwd;
  }

  /** Whether the model has called a tool. */
  get acted(): boolean {
    return this.#calls.size > 0;
  }

  /** The open call that a request for permission is for. */
  askedBy({ source }: Permission): ToolCall | undefined {
    return source && this.#open({ assistantMessageID: source.messageID, id: source.id });
  }

  /** Notes what a request to edit will change. The result of a write does not say. */
  noteRequest(permission: Permission): void {
    const call = this.askedBy(permission);
    if (call && permission.action === 'edit') call.changes = changesOf(permission, this.#cwd);
  }

  /** Notes a call's name, which no later frame repeats. */
  name(ref: CallRef, name: string): void {
    if (!this.#calls.has(keyOf(ref))) this.#calls.set(keyOf(ref), { id: ref.id, name, changes: [] });
  }

  write(ref: CallRef, text: string): AgentEvent[] {
    const call = this.#open(ref);
    return call && !call.input ? [{ type: 'tool.input', data: { toolCallId: call.id, text } }] : [];
  }

  start(ref: CallRef, input: ToolInput, parent: Attribution): AgentEvent[] {
    const call = this.#open(ref);
    if (!call || call.input) return [];
    call.input = input;
    const action = describeCall(call.name, input, this.#cwd);
    return [{ type: 'tool.started', data: { toolCallId: call.id, name: call.name, input, action, ...parent } }];
  }

  /** A call whose input never became whole starts here too. */
  end(ref: CallRef, output: string, isError: boolean, parent: Attribution): AgentEvent[] {
    const call = this.#open(ref);
    if (!call) return [];
    const started = this.start(ref, {}, parent);
    this.#calls.set(keyOf(ref), 'ended');
    const shared = { toolCallId: call.id, ...parent };
    const changes = isError ? [] : call.changes;
    return [
      ...started,
      { type: 'tool.completed', data: { ...shared, name: call.name, output, isError } },
      ...changes.map((change): AgentEvent => ({ type: 'file.changed', data: { ...change, ...shared } })),
    ];
  }

  #open(ref: CallRef): ToolCall | undefined {
    const call = this.#calls.get(keyOf(ref));
    return call === 'ended' ? undefined : call;
  }
}

/** Some providers number the calls of each message anew. */
function keyOf({ assistantMessageID, id }: CallRef): string {
  return `${assistantMessageID}/${id}`;
}
