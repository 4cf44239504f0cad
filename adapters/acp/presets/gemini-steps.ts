import { z } from 'zod';
import { TO_HOST } from '../preload/names.js';
import type { Dialect } from '../preset.js';

const count = z.number().catch(0);
const Step = z.object({
  id: z.string().optional(),
  model: z.string().optional().catch(undefined),
  reason: z.string(),
  usage: z
    .object({
      promptTokenCount: count,
      cachedContentTokenCount: count,
      candidatesTokenCount: count,
      thoughtsTokenCount: count,
    })
    .optional(),
});

/** Makes the reader of the preload's reports of model steps, for one process. */
export function stepReader(): NonNullable<Dialect['extension']> {
  let lastId: string | undefined;
  return (method, params) => {
    const step = method === TO_HOST.step ? Step.safeParse(params).data : undefined;
    if (!step) return undefined;
    const { id, model, reason: stopReason, usage } = step;
    // Gemini CLI may parse a copy of a response.
    const isNew = id === undefined || id !== lastId;
    lastId = id;
    if (!usage?.promptTokenCount || !isNew) return { events: [], stopReason };
    const data = {
      inputTokens: usage.promptTokenCount,
      outputTokens: usage.candidatesTokenCount + usage.thoughtsTokenCount,
      cachedInputTokens: usage.cachedContentTokenCount,
    };
    return { events: [{ type: 'usage', data, step: { model } }], stopReason };
  };
}
