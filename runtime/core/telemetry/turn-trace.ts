import type { Attributes } from '@opentelemetry/api';
import type { ReinsEvent, TerminalEvent } from '../../../machines/contract/index.js';
import { instruments } from './instruments.js';
import { Operation } from './operation.js';

/** An agent may give a call's title for its name, and a title quotes the command or the path. */
const TOOL_NAME = /^[A-Za-z][\w-]{0,127}$/;

/** The span of one turn, and those of its tool calls. */
export class TurnTrace {
  readonly #turn: Operation;
  readonly #ids: Attributes;
  readonly #tools = new Map<string, Operation>();

  constructor(turn: Operation, ids: Attributes) {
    this.#turn = turn;
    this.#ids = ids;
  }

  /** Takes an event of the turn, other than its last. */
  take(event: ReinsEvent): void {
    switch (event.type) {
      case 'tool.started':
        this.#startTool(event);
        break;
      case 'tool.completed':
        this.#endTool(event.data.toolCallId, event.at, event.data.isError ? 'tool_error' : undefined);
        break;
      case 'turn.started':
      case 'turn.steered':
      case 'turn.postponed':
      case 'turn.resumed':
      case 'request.created':
      case 'request.resolved':
      case 'request.expired':
      case 'request.parked':
      case 'retry':
      case 'compaction':
        this.#turn.span.addEvent(`reins.${event.type}`, new Date(event.at));
        break;
    }
  }

  end({ at, data: { status, usage, error } }: TerminalEvent): void {
    const { span, labels, context } = this.#turn;
    const { tokens, turnDuration } = instruments();
    for (const id of this.#tools.keys()) this.#endTool(id, at, 'unfinished');
    // No tokens means that the agent reported none, which is not a measurement of zero.
    if (usage.inputTokens + usage.outputTokens > 0) {
      span.setAttributes({
        'gen_ai.usage.input_tokens': usage.inputTokens,
        'gen_ai.usage.output_tokens': usage.outputTokens,
        'gen_ai.usage.cache_read.input_tokens': usage.cachedInputTokens,
      });
      tokens.record(usage.inputTokens, { ...labels, 'gen_ai.token.type': 'input' }, context);
      tokens.record(usage.outputTokens, { ...labels, 'gen_ai.token.type': 'output' }, context);
    }
    this.#turn.end(at, status === 'cancelled' ? undefined : error?.code, turnDuration, { 'reins.turn.status': status });
  }

  /** Ends the span of a turn that stays in the store for its session's next owner. */
  leave(at: number): void {
    this.#turn.end(at, undefined, undefined, { 'reins.turn.status': 'queued' });
  }

  #startTool({ at, data }: ReinsEvent<'tool.started'>): void {
    const { toolCallId, parentToolCallId = '', action } = data;
    if (this.#tools.has(toolCallId)) return;
    const quotesInput = [action?.command, ...(action?.paths ?? [])].includes(data.name);
    const name = TOOL_NAME.test(data.name) && !quotesInput ? data.name : (action?.type ?? 'tool');
    const { context, monotonic } = this.#tools.get(parentToolCallId) ?? this.#turn;
    const labels = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.agent.name': this.#turn.labels['gen_ai.agent.name'],
      'gen_ai.tool.name': name,
    };
    const attributes = { ...this.#ids, 'gen_ai.tool.call.id': toolCallId };
    this.#tools.set(toolCallId, new Operation(`execute_tool ${name}`, context, at, labels, { attributes, monotonic }));
  }

  #endTool(id: string, at: number, errorType?: string): void {
    this.#tools.get(id)?.end(at, errorType, instruments().toolDuration);
    this.#tools.delete(id);
  }
}
