import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type AgentEvent, NO_USAGE, type Usage } from '../../machines/contract/index.js';
import type { Traits } from './harness-agent.js';
import { actionOf, type Call, isUnknownTool, type Part, type PartOf, withStep } from './parts.js';

const CHANGES = { create: 'created', modify: 'modified', delete: 'deleted' } as const;

/** The SDK reports file changes and compactions as calls of tools that do not exist. */
const NOTICE_ID = /^harness-(file-change|compaction)-/;

const fileChange = z.object({ event: z.enum(['create', 'modify', 'delete']), path: z.string() });
const compaction = z.object({
  trigger: z.enum(['auto', 'manual']).optional(),
  tokensBefore: z.number().optional(),
  tokensAfter: z.number().optional(),
});

/** Turns the stream parts of one turn into events. */
export class Translator {
  /** The calls that have no result yet. */
  readonly open = new Map<string, Call>();
  /** Whether the model has said or done anything. */
  hasOutput = false;
  /** What the steps so far have reported. */
  usage: Usage = NO_USAGE;
  readonly #tools: Traits['tools'];
  readonly #emit: (event: AgentEvent) => void;
  /** A harness may number its messages afresh in each turn. */
  readonly #prefix = randomUUID();
  readonly #texts = new Map<string, string>();

  constructor(tools: Traits['tools'], emit: (event: AgentEvent) => void) {
    this.#tools = tools;
    this.#emit = emit;
  }

  take(part: Part): void {
    switch (part.type) {
      case 'text-delta':
        this.hasOutput = true;
        this.#texts.set(part.id, (this.#texts.get(part.id) ?? '') + part.text);
        this.#emit({ type: 'message.delta', data: { messageId: this.#idOf(part.id), text: part.text } });
        break;
      case 'reasoning-delta':
        this.#emit({ type: 'thinking.delta', data: { messageId: this.#idOf(part.id), text: part.text } });
        break;
      case 'text-end':
        this.#complete(part.id);
        break;
      case 'tool-input-delta':
        this.#emit({ type: 'tool.input', data: { toolCallId: part.id, text: part.delta } });
        break;
      case 'tool-call':
        this.#start(part);
        break;
      case 'tool-result':
        this.#result(part);
        break;
      case 'tool-error':
        this.#end(part, part.error, true);
        break;
      case 'finish-step':
        this.#count(part);
        break;
    }
  }

  /** Completes what the harness has left open. The SDK drops a result that comes while a turn is paused. */
  finish(): void {
    for (const id of this.#texts.keys()) this.#complete(id);
    for (const call of this.open.values()) this.#end(call, 'The harness did not report the result.', false);
  }

  #count(step: PartOf<'finish-step'>): void {
    const usage = withStep(this.usage, step);
    if (!usage) return;
    this.usage = usage;
    this.#emit({ type: 'usage', data: usage });
  }

  #idOf(id: string): string {
    return `${this.#prefix}:${id}`;
  }

  #complete(id: string): void {
    const text = this.#texts.get(id);
    this.#texts.delete(id);
    if (text) this.#emit({ type: 'message.completed', data: { messageId: this.#idOf(id), text } });
  }

  #start(call: Call): void {
    const { toolCallId, toolName: name, input } = call;
    if (NOTICE_ID.test(toolCallId) || this.open.has(toolCallId)) return;
    this.hasOutput = true;
    this.open.set(toolCallId, call);
    this.#emit({
      type: 'tool.started',
      data: { toolCallId, name, input, action: actionOf(call, this.#tools.get(name)) },
    });
  }

  #result(part: PartOf<'tool-result'>): void {
    const { toolCallId, output } = part;
    if (NOTICE_ID.test(toolCallId)) this.#notice(part);
    else if (part.preliminary) this.#emit({ type: 'tool.progress', data: { toolCallId, text: textOf(output) } });
    else this.#end(part, output, isUnknownTool(part));
  }

  #notice({ toolName, output }: PartOf<'tool-result'>): void {
    const file = fileChange.safeParse(output).data;
    if (file) this.#emit({ type: 'file.changed', data: { path: file.path, change: CHANGES[file.event] } });
    if (toolName === 'compaction') this.#emit({ type: 'compaction', data: compaction.catch({}).parse(output) });
  }

  #end({ toolCallId, toolName: name }: Call, output: unknown, isError: boolean): void {
    if (this.open.delete(toolCallId))
      this.#emit({ type: 'tool.completed', data: { toolCallId, name, output: textOf(output), isError } });
  }
}

/** A tool's output or a harness's error, as text. */
export function textOf(value: unknown): string {
  if (value instanceof Error) return value.message;
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}
