import type { AgentEvent } from '../../machines/events.js';
import type { ToolCall } from './frames.js';
import type { ToolUse } from './tool-use.js';

interface OpenCall {
  call: ToolCall;
  /** Set once the call is announced. It is read before the tool runs, while the files are as they were. */
  use?: ToolUse;
  /** The files whose change has been reported already. */
  reported: Set<string>;
  approved?: boolean;
}

/** A turn's open tool calls. The protocol sends each in pieces, which are merged here by id. */
export class ToolCalls {
  /** The ids of all the calls so far, the finished ones included. */
  readonly ids = new Set<string>();
  readonly #describe: (call: ToolCall) => ToolUse;
  readonly #open = new Map<string, OpenCall>();

  constructor(describe: (call: ToolCall) => ToolUse) {
    this.#describe = describe;
  }

  isOpen(toolCallId: string): boolean {
    return this.#open.has(toolCallId);
  }

  /** The events of a piece. `stopping` says that the turn is cancelled, when agents call a killed tool completed. */
  update(piece: ToolCall, stopping: boolean): AgentEvent[] {
    const isFirst = !this.isOpen(piece.toolCallId);
    const open = this.#merge(piece);
    const { toolCallId, status = 'pending', rawInput } = open.call;
    // A pending call that began with an empty input is still being written.
    if (status === 'pending' && (!isFirst || JSON.stringify(rawInput) === '{}')) return [];
    const use = open.use ?? this.#describe(open.call);
    const events = this.#announce(open, use);
    if (status === 'completed' || status === 'failed')
      return [...events, ...this.#complete(open, use, status === 'failed', stopping)];
    const text = isFirst ? '' : textOf(piece);
    return text ? [...events, { type: 'tool.progress', data: { toolCallId, text, ...parentOf(use) } }] : events;
  }

  /** Takes the piece that comes with a request for permission, which is the last word on what would be done. */
  propose(piece: ToolCall): { call: ToolCall; use: ToolUse; events: AgentEvent[] } {
    const open = this.#merge(piece);
    const use = this.#describe(open.call);
    return { call: open.call, use, events: this.#announce(open, use) };
  }

  approve(toolCallId: string): void {
    const open = this.#open.get(toolCallId);
    if (open) open.approved = true;
  }

  /** Whether an edit of this file is approved, still open, and has not written it yet. */
  mayWrite(path: string): boolean {
    return this.#editsOf(path).some(({ approved, reported }) => approved && !reported.has(path));
  }

  /** Notes that we wrote a file for the agent, and reported that. */
  wrote(path: string): void {
    for (const { reported } of this.#editsOf(path)) reported.add(path);
  }

  #editsOf(path: string): OpenCall[] {
    return [...this.#open.values()].filter(
      ({ use }) => use?.action.type === 'edit' && use.action.paths?.includes(path),
    );
  }

  #merge(piece: ToolCall): OpenCall {
    const open = this.#open.get(piece.toolCallId) ?? { call: piece, reported: new Set() };
    const given = Object.entries(piece).filter(([, value]) => value !== undefined && value !== null);
    open.call = { ...open.call, ...Object.fromEntries(given) };
    this.#open.set(piece.toolCallId, open);
    this.ids.add(piece.toolCallId);
    return open;
  }

  #announce(open: OpenCall, use: ToolUse): AgentEvent[] {
    const isNew = open.use === undefined;
    open.use = use;
    const { name, input, action } = use;
    const data = { toolCallId: open.call.toolCallId, name, input, action, ...parentOf(use) };
    return isNew ? [{ type: 'tool.started', data }] : [];
  }

  #complete({ call, reported }: OpenCall, use: ToolUse, failed: boolean, stopping: boolean): AgentEvent[] {
    const { toolCallId, rawOutput } = call;
    this.#open.delete(toolCallId);
    const shared = { toolCallId, ...parentOf(use) };
    const output = typeof rawOutput === 'string' ? rawOutput : textOf(call);
    const isError = failed || (stopping && use.action.type === 'command');
    // An edit that did not ask may show its diff only now.
    const { changes } = use.action.type === 'edit' && !use.action.diff ? this.#describe(call) : use;
    return [
      { type: 'tool.completed', data: { ...shared, name: use.name, output, isError } },
      ...changes
        .filter(({ path }) => !failed && !reported.has(path))
        .map((change): AgentEvent => ({ type: 'file.changed', data: { ...change, ...shared } })),
    ];
  }
}

function textOf({ content }: ToolCall): string {
  return (content ?? []).flatMap((item) => item.content?.text ?? []).join('\n');
}

function parentOf({ parentToolCallId }: ToolUse): { parentToolCallId?: string } {
  return parentToolCallId ? { parentToolCallId } : {};
}
