import type { Usage } from '../../machines/contract/index.js';

/** The tokens that were used between two running totals. A count that has fallen gives zero. */
export function usageSince(before: Usage, after: Usage): Usage {
  return {
    inputTokens: Math.max(0, after.inputTokens - before.inputTokens),
    outputTokens: Math.max(0, after.outputTokens - before.outputTokens),
    cachedInputTokens: Math.max(0, after.cachedInputTokens - before.cachedInputTokens),
  };
}
