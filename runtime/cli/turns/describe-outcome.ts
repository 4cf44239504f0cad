import prettyMs from 'pretty-ms';
import type { Outcome, TurnEnd, Usage } from '../../index.js';

const ENDS: Record<TurnEnd, string> = {
  completed: 'Completed in',
  failed: 'Failed after',
  cancelled: 'Cancelled after',
  interrupted: 'Interrupted after',
};

/** How a turn ended and what it used, in one line. */
export function describeOutcome({ status, usage }: Pick<Outcome, 'status' | 'usage'>, elapsedMs: number): string {
  const end = `${ENDS[status]} ${prettyMs(elapsedMs, { secondsDecimalDigits: elapsedMs < 60_000 ? 1 : 0 })}`;
  return [end, describeUsage(usage)].filter(Boolean).join(' · ');
}

/** Tokens and cost in one line, which is empty if none were reported. */
export function describeUsage({ inputTokens, outputTokens, costUsd }: Usage): string {
  const parts: string[] = [];
  if (inputTokens + outputTokens > 0) {
    parts.push(`${inputTokens.toLocaleString('en')} tokens in, ${outputTokens.toLocaleString('en')} out`);
  }
  if (costUsd) parts.push(`about ${formatDollars(costUsd)}`);
  return parts.join(' · ');
}

/** Dollars, with more digits for a small sum. */
export function formatDollars(usd: number): string {
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}
