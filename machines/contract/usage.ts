/** What one turn used, sub-agents included. */
export interface Usage {
  /** All input, cached tokens included. */
  inputTokens: number;
  outputTokens: number;
  /** The part of `inputTokens` that was read from a cache. */
  cachedInputTokens: number;
  /** The agent's own estimate, where it gives one. */
  costUsd?: number;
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
