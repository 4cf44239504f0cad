/** What one turn used, sub-agents included. */
export interface Usage {
  /** All input, cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  /** The part of `inputTokens` that was read from a cache. */
  cachedInputTokens: number;
  /** An estimate: the agent's own, or by Reins' prices under a budget in dollars or if the agent gives none. */
  costUsd?: number;
}

/** What prices the part that a `usage` event adds. It is not published. */
export interface UsageStep {
  /** The model that answered, if that may be another than the turn's, as a sub-agent's is. */
  model?: string;
  /** The part of the added input that was written to a cache. */
  cacheWriteTokens?: number;
}

/** The usage of a turn for which the agent reported none. */
export const NO_USAGE: Readonly<Usage> = { inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 };

/** The usage of several parts together. It has a cost if any part has. */
export function totalUsage(parts: readonly Usage[]): Usage {
  const sum = (field: keyof Usage): number => parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  return {
    inputTokens: sum('inputTokens'),
    outputTokens: sum('outputTokens'),
    cachedInputTokens: sum('cachedInputTokens'),
    ...(parts.some(({ costUsd }) => costUsd !== undefined) && { costUsd: sum('costUsd') }),
  };
}
