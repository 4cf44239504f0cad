import { isDeepStrictEqual } from 'node:util';
import type { AgentEvent, Files, ToolDefinition } from '../../machines/contract/index.js';
import type { ToolUse } from './actions.js';
import type { ToolCall } from './frames.js';
import { hostToolNamed } from './host-tools.js';
import type { McpExtras } from './preset.js';
import { addPrinted, outputOf, progressIn } from './tool-output.js';

interface OpenCall {
  call: ToolCall;
  /** Set once the call is announced. It is read before the tool runs, while the files are as they were. */
  use?: ToolUse;
  /** The files whose change has been reported already. */
  reported: Set<string>;
  /** The files that its approval still lets the agent write through us. */
  writable?: Set<string>;
  extras?: McpExtras;
  /** What its command has printed so far. */
  printed: string;
  /** Set once the call has reached a host tool, whose own input and result are then reported in its place. */
  claimed?: boolean;
}

/** A call that asks for permission. `inspected` is its `use` once its files have been read, if it needs them. */
export interface Proposal {
  call: ToolCall;
  use: ToolUse;
  inspected?: Promise<ToolUse>;
}

/** A turn's open tool calls. The protocol sends each in pieces, which are merged here by id. */
export class ToolCalls {
  /** The ids of all the calls so far, the finished ones included. */
  readonly ids = new Set<string>();
  readonly #describe: (call: ToolCall) => ToolUse;
  readonly #hostTools: readonly ToolDefinition[];
  readonly #files: Files;
  readonly #open = new Map<string, OpenCall>();

  constructor(describe: (call: ToolCall) => ToolUse, hostTools: readonly ToolDefinition[], files: Files) {
    this.#files = files;
    this.#describe = describe;
    this.#hostTools = hostTools;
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
    if (status === 'pending' && !open.printed && (!isFirst || JSON.stringify(rawInput) === '{}')) return [];
    const use = open.use ?? this.#describe(open.call);
    const isOver = status === 'completed' || status === 'failed';
    if (isOver) this.#open.delete(toolCallId);
    if (open.claimed || (!isOver && this.#hostToolOf(use))) return [];
    if (!open.use && !isOver) this.#inspect(open, use);
    const events = this.#announce(open, use);
    if (isOver) return [...events, ...this.#complete(open, use, status === 'failed', stopping)];
    const text = isFirst ? '' : progressIn(piece);
    return text ? [...events, { type: 'tool.progress', data: { toolCallId, text, ...parentOf(use) } }] : events;
  }

  /** Takes the piece that comes with a request for permission, which is the last word on what would be done. */
  propose(piece: ToolCall): Proposal & { events: AgentEvent[] } {
    const open = this.#merge(piece);
    const use = this.#describe(open.call);
    const events = this.#hostToolOf(use) ? [] : this.#announce(open, use);
    return { call: open.call, use, inspected: this.#inspect(open, use), events };
  }

  /** Fails the calls that an agent has left open as it stopped. */
  abandon(): AgentEvent[] {
    const left = [...this.#open.values()];
    this.#open.clear();
    return left.flatMap(({ call: { toolCallId }, use, printed }): AgentEvent[] => {
      if (!use) return [];
      const output = printed || 'The agent stopped before this finished.';
      return [
        { type: 'tool.completed', data: { toolCallId, ...parentOf(use), name: use.name, output, isError: true } },
      ];
    });
  }

  /** The open call that a host tool's call belongs to, if the agent has shown one. Not every agent shows an input. */
  claim(name: string, input: unknown): { toolCallId: string; parentToolCallId?: string } | undefined {
    const waiting = [...this.#open.values()].filter(
      ({ call, use, claimed }) => !use && !claimed && this.#hostToolOf(this.#describe(call)) === name,
    );
    const open = waiting.find(({ call }) => isDeepStrictEqual(this.#describe(call).input, input)) ?? waiting[0];
    if (!open) return undefined;
    open.claimed = true;
    return { toolCallId: open.call.toolCallId, ...parentOf(this.#describe(open.call)) };
  }

  /** The sub-agent's tool call that an open call was made under, if any. */
  parentOf(toolCallId = ''): { parentToolCallId?: string } {
    const open = this.#open.get(toolCallId);
    return open ? parentOf(open.use ?? this.#describe(open.call)) : {};
  }

  /** Keeps the extras of a call's result for when it completes. */
  expect(extras: McpExtras): void {
    const open = this.#open.get(extras.toolCallId);
    if (open) open.extras = extras;
  }

  approve(toolCallId: string): void {
    const open = this.#open.get(toolCallId);
    if (open?.use?.action.type !== 'edit') return;
    open.writable = new Set(open.use.action.paths?.filter((path) => !open.reported.has(path)));
  }

  /** Whether an edit of this file is approved and still open. An approval covers one write, which this uses up. */
  takeWrite(path: string): boolean {
    return this.#editsOf(path).filter(({ writable }) => writable?.delete(path)).length > 0;
  }

  /** Notes that we wrote a file for the agent, and reported that. */
  wrote(path: string): void {
    for (const { reported } of this.#editsOf(path)) reported.add(path);
  }

  /** Later frames do not wait for the files, so a call that asks nothing may end on its first account. */
  #inspect(open: OpenCall, use: ToolUse): Promise<ToolUse> | undefined {
    const inspected = use.inspect?.(this.#files);
    const keep = (found: ToolUse): void => {
      if (open.use === use) open.use = found;
    };
    inspected?.then(keep, () => {});
    return inspected;
  }

  #hostToolOf({ name, action }: ToolUse): string | undefined {
    return action.type === 'tool' ? hostToolNamed(name, this.#hostTools) : undefined;
  }

  #editsOf(path: string): OpenCall[] {
    return [...this.#open.values()].filter(
      ({ use }) => use?.action.type === 'edit' && use.action.paths?.includes(path),
    );
  }

  #merge(piece: ToolCall): OpenCall {
    const open = this.#open.get(piece.toolCallId) ?? { call: piece, reported: new Set(), printed: '' };
    open.printed = addPrinted(open.printed, piece);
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

  #complete(open: OpenCall, use: ToolUse, failed: boolean, stopping: boolean): AgentEvent[] {
    const { call, reported, extras, printed } = open;
    const shared = { toolCallId: call.toolCallId, ...parentOf(use) };
    const result = use.result ?? outputOf(call, printed);
    const isError = failed || (stopping && use.action.type === 'command');
    // An edit that did not ask may show its diff only now.
    const { changes } = use.action.type === 'edit' && !use.action.diff ? this.#describe(call) : use;
    return [
      { type: 'tool.completed', data: { ...result, ...extras, ...shared, name: use.name, isError } },
      ...changes
        .filter(({ path }) => !failed && !reported.has(path))
        .map((change): AgentEvent => ({ type: 'file.changed', data: { ...change, ...shared } })),
    ];
  }
}

function parentOf({ parentToolCallId }: ToolUse): { parentToolCallId?: string } {
  return parentToolCallId ? { parentToolCallId } : {};
}
