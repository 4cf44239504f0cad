import { isDeepStrictEqual } from 'node:util';
import type { AgentEvent, AgentEventData } from '../../machines/contract/index.js';
import { changesOf, describeCall } from './actions.js';
import type { Permission, ToolInput } from './frames.js';

/** A tool call that has not ended. */
export interface ToolCall {
  id: string;
  name: string;
  parent: Attribution;
  /** Its bare name, if it is a host tool. */
  hostTool?: string;
  /** The input with which a host tool was let through, until that call reaches the host. */
  expected?: ToolInput;
  /** The files that it may touch without asking again. */
  approvedPaths?: string[];
  /** Whether a person has approved it, and not just the mode. */
  wasAsked?: boolean;
  /** Absent while the model still writes it. */
  input?: ToolInput;
  changes: AgentEventData['file.changed'][];
}

/** What the calls of a session are read against. */
export interface Toolbox {
  cwd: string;
  /** The bare names of the host tools, by opencode's names for them. */
  hostTools: ReadonlyMap<string, string>;
}

type Result = Pick<AgentEventData['tool.completed'], 'output' | 'isError' | 'structuredContent'>;

interface CallRef {
  assistantMessageID: string;
  id: string;
}

/** Marks a sub-agent's work with the call that started it. */
export type Attribution = { parentToolCallId?: string };

/** The tool calls of one turn. Each starts and completes once, however often it is reported. */
export class ToolCalls {
  readonly #toolbox: Toolbox;
  readonly #calls = new Map<string, ToolCall | 'ended'>();

  constructor(toolbox: Toolbox) {
    this.#toolbox = toolbox;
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
    if (call && permission.action === 'edit') call.changes = changesOf(permission, this.#toolbox.cwd);
  }

  /** Which call has reached the host. MCP does not say, so its name and input have to. */
  claim(hostTool: string, input: unknown): (Attribution & { toolCallId: string }) | undefined {
    for (const call of this.#calls.values()) {
      if (call === 'ended' || call.hostTool !== hostTool || !isDeepStrictEqual(call.expected, input)) continue;
      call.expected = undefined;
      return { toolCallId: call.id, ...call.parent };
    }
    return undefined;
  }

  /** Notes a call's name, which no later frame repeats. */
  name(ref: CallRef, name: string, parent: Attribution): void {
    const hostTool = this.#toolbox.hostTools.get(name);
    if (!this.#calls.has(keyOf(ref))) this.#calls.set(keyOf(ref), { id: ref.id, name, parent, hostTool, changes: [] });
  }

  write(ref: CallRef, text: string): AgentEvent[] {
    const call = this.#open(ref);
    return call && !call.input ? [{ type: 'tool.input', data: { toolCallId: call.id, text } }] : [];
  }

  start(ref: CallRef, input: ToolInput): AgentEvent[] {
    const call = this.#open(ref);
    if (!call || call.input) return [];
    call.input = input;
    const action = describeCall(call.name, input, this.#toolbox.cwd);
    const name = call.hostTool ?? call.name;
    return [{ type: 'tool.started', data: { toolCallId: call.id, name, input, action, ...call.parent } }];
  }

  /** A call whose input never became whole starts here too. */
  end(ref: CallRef, result: Result): AgentEvent[] {
    const call = this.#open(ref);
    if (!call) return [];
    const started = this.start(ref, {});
    this.#calls.set(keyOf(ref), 'ended');
    const shared = { toolCallId: call.id, ...call.parent };
    const changes = result.isError ? [] : call.changes;
    return [
      ...started,
      { type: 'tool.completed', data: { ...shared, name: call.hostTool ?? call.name, ...result } },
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
