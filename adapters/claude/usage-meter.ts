import type { z } from 'zod';
import { NO_USAGE, totalUsage, type Usage, type UsageStep } from '../../machines/contract/index.js';
import { plainName } from '../shared/plain-name.js';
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

  /** What a frame adds to all that was counted before. Only a result can add to several models. */
  add(frame: Frame | undefined): AddedUsage[] {
    switch (frame?.type) {
      case 'assistant':
        return this.#count(frame.parent_tool_use_id, frame.message.usage, frame.message);
      case 'stream_event': {
        const { event, parent_tool_use_id: parent } = frame;
        if (event.type === 'message_start') return this.#count(parent, event.message.usage, event.message);
        return event.type === 'message_delta' ? this.#count(parent, event.usage) : [];
      }
      case 'user': {
        const [block] = frame.message.content;
        const usage = SubagentResult.safeParse(frame.tool_use_result).data?.usage;
        return block?.type === 'tool_result' ? this.#count(block.tool_use_id, usage) : [];
      }
      case 'result':
        return this.#settle(frame);
      default:
        return [];
    }
  }

  /** A step is reported several times, with counts that only grow. */
  #count(
    parent: string | undefined,
    reported: StepUsage | undefined,
    { id = this.#latest.get(parent), model }: { id?: string; model?: string } = {},
  ): AddedUsage[] {
    if (id === undefined || !reported) return [];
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
    return data.inputTokens + data.outputTokens > 0 ? [{ data, step }] : [];
  }

  /** A result's other counters leave sub-agents out, or are totals that a resume may or may not restore. */
  #settle({ model_usage_since_last_result: byModel }: Frame<'result'>): AddedUsage[] {
    // A failure's message is a step of no model, and has no tokens.
    const steps = [...this.#steps.values()].filter(({ used }) => used.inputTokens + used.outputTokens > 0);
    this.#steps.clear();
    this.#latest.clear();
    if (!byModel) return [];
    const models = Object.entries(byModel).map(([name, used]) => ({
      name,
      total: usageOf(used),
      counted: steps.filter(({ model }) => model !== undefined && plainName(model) === plainName(name)),
    }));
    // A gateway may answer under another name than it was asked by, and then no model's steps can be told apart.
    if (models.length === 0 || models.flatMap(({ counted }) => counted).length !== steps.length)
      return [{ data: restOf(totalUsage(models.map(({ total }) => total)), steps) }];
    return models.map(({ name, total, counted }) => ({
      data: restOf(total, counted),
      step: { model: counted[0]?.model ?? name },
    }));
  }
}

/** What a total has beyond some steps. Steps have no cost. */
function restOf(total: Usage, steps: { used: Usage }[]): Usage {
  return { ...usageSince(totalUsage(steps.map(({ used }) => used)), total), costUsd: total.costUsd ?? 0 };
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
