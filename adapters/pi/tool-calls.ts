import type { Action, AgentEvent, ToolCall } from '../../machines/contract/index.js';
import type { FileChange } from './diffs.js';
import { ANSWER_TOOL } from './extension/messages.js';
import type { Frame } from './frames.js';

/** What a session knows of the tools that Pi names. */
export interface ToolNames {
  /** A host tool's bare name, or else Pi's. */
  nameOf(tool: string): string;
  /** What the call that is starting would do. */
  startingAction(): Action;
}

interface Running {
  call: ToolCall;
  /** What it has put out so far. */
  output: string;
  change?: FileChange;
}

/** Turns the frames of one turn's tool calls into our events. The call that gives a typed answer has none. */
export class ToolCalls {
  /** The last typed answer, as the model wrote it: Pi's own check turns a value of the wrong type into another. */
  answer?: { value: unknown; refused: boolean };
  readonly #names: ToolNames;
  readonly #running = new Map<string, Running>();

  constructor(names: ToolNames) {
    this.#names = names;
  }

  /** A call that has begun and not ended, as the model made it. */
  find(toolCallId: string): ToolCall | undefined {
    return this.#running.get(toolCallId)?.call;
  }

  /** Notes what a call will do to a file, which Pi does not report for a `write`. */
  expectChange(toolCallId: string, change: FileChange): void {
    const running = this.#running.get(toolCallId);
    if (running) running.change = change;
  }

  start(frame: Frame<'tool_execution_start'>): AgentEvent[] {
    const { toolName: tool, args: input } = frame;
    const call = { ...idsOf(frame), name: this.#names.nameOf(tool), input };
    this.#running.set(frame.toolCallId, { call, output: '' });
    if (tool === ANSWER_TOOL) return [];
    return [{ type: 'tool.started', data: { ...call, action: this.#names.startingAction() } }];
  }

  /** Once the output is long, Pi sends only its tail, and what is new in that cannot be told. */
  progress(frame: Frame<'tool_execution_update'>): AgentEvent[] {
    const running = this.#running.get(frame.toolCallId);
    const before = running?.output ?? '';
    const output = textOf(frame.partialResult.content);
    if (running) running.output = output;
    const text = output.startsWith(before) ? output.slice(before.length) : undefined;
    return text === '' ? [] : [{ type: 'tool.progress', data: { ...idsOf(frame), text } }];
  }

  finish(frame: Frame<'tool_execution_end'>): AgentEvent[] {
    const { toolCallId, toolName: tool, result, isError } = frame;
    const { call, change } = this.#running.get(toolCallId) ?? {};
    this.#running.delete(toolCallId);
    if (tool === ANSWER_TOOL) {
      this.answer = { value: call?.input, refused: isError };
      return [];
    }
    // Pi's structured content of an MCP call is the server's whole result, less its `_meta`.
    const structuredContent = tool.startsWith('mcp__') ? result.structuredContent?.structuredContent : undefined;
    const data = {
      ...idsOf(frame),
      name: this.#names.nameOf(tool),
      output: textOf(result.content),
      isError,
      ...(structuredContent !== undefined && { structuredContent }),
    };
    if (isError || !change) return [{ type: 'tool.completed', data }];
    return [
      { type: 'tool.completed', data },
      { type: 'file.changed', data: { ...change, ...idsOf(frame), diff: result.details.patch ?? change.diff } },
    ];
  }
}

function idsOf({ toolCallId, parentToolCallId }: { toolCallId: string; parentToolCallId?: string }) {
  return { toolCallId, ...(parentToolCallId && { parentToolCallId }) };
}

function textOf(content: { type: string; text?: string }[]): string {
  return content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
