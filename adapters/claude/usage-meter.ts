import type { z } from 'zod';
import { NO_USAGE, totalUsage, type Usage, type UsageStep } from '../../machines/contract/index.js';
import { usageSince } from '../shared/usage.js';
import { type Frame, type ModelUsage, type StepUsage, SubagentResult } from './frames.js';

/** What a frame adds to a turn's usage, and what prices that. */
export interface AddedUsage {
  data: Usage;
  step?: UsageStep;
}

/**
 * Counts each model step as its frames arrive. A result then adds what they left out: the cost, compactions and most of
 * a sub-agent's output. It does no I/O.
 */
export class UsageMeter {
  /** The steps since the last result, by the id of their message. */
  readonly #steps = new Map<string, { used: Usage; model?: string; written: number }>();
  /** The latest step, by the call that started its sub-agent. */
  readonly #latest = new Map<string | undefined, string>();

  /** What a frame adds to all that was counted before, if anything. */
  add(frame: Frame | undefined): AddedUsage | undefined {
    switch (frame?.type) {
      case 'assistant':
        return this.#count(frame.parent_tool_use_id, frame.message.usage, frame.message);
      case 'stream_event': {
        const { event, parent_tool_use_id: parent } = frame;
        if (event.type === 'message_start') return this.#count(parent, event.message.usage, event.message);
        return event.type === 'message_delta' ? this.#count(parent, event.usage) : undefined;
      }
      case 'user': {
        const [block] = frame.message.content;
        const usage = SubagentResult.safeParse(frame.tool_use_result).data?.usage;
        return block?.type === 'tool_result' ? this.#count(block.tool_use_id, usage) : undefined;
      }
      case 'result':
        return this.#settle(frame);
      default:
        return undefined;
    }
  }

  /** A step is reported several times, with counts that only grow. */
  #count(
    parent: string | undefined,
    reported: StepUsage | undefined,
    { id = this.#latest.get(parent), model }: { id?: string; model?: string } = {},
  ): AddedUsage | undefined {
    if (id === undefined || !reported) return undefined;
    this.#latest.set(parent, id);
    const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = reported;
    const before = this.#steps.get(id) ?? { used: NO_USAGE, model, written: 0 };
    const data = usageSince(before.used, {
      inputTokens: input_tokens + cache_creation_input_tokens + cache_read_input_tokens,
      outputTokens: output_tokens,
      cachedInputTokens: cache_read_input_tokens,
    });
    const written = Math.max(before.written, cache_creation_input_tokens);
    this.#steps.set(id, { ...before, used: totalUsage([before.used, data]), written });
    const step = { model: before.model, cacheWriteTokens: written - before.written };
    return data.inputTokens + data.outputTokens > 0 ? { data, step } : undefined;
  }

  /** A result's other counters leave sub-agents out, or are totals that a resume may or may not restore. */
  #settle({ model_usage_since_last_result: byModel }: Frame<'result'>): AddedUsage | undefined {
    const counted = totalUsage([...this.#steps.values()].map(({ used }) => used));
    this.#steps.clear();
    this.#latest.clear();
    if (!byModel) return undefined;
    const { costUsd = 0, ...tokens } = totalUsage(Object.values(byModel).map(usageOf));
    return { data: { ...usageSince(counted, tokens), costUsd } };
  }
}

/** One model's totals, in our words. */
export function usageOf(used: z.output<typeof ModelUsage>): Usage {
  return {
    inputTokens: used.inputTokens + used.cacheReadInputTokens + used.cacheCreationInputTokens,
    outputTokens: used.outputTokens,
    cachedInputTokens: used.cacheReadInputTokens,
    costUsd: used.costUSD,
  };
}
