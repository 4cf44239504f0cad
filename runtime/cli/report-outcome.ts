import type { Outcome, TurnEnd } from '../index.js';
import type { Screen } from './screen.js';

const ENDS: Record<TurnEnd, string> = {
  completed: 'Completed in',
  failed: 'Failed after',
  cancelled: 'Cancelled after',
  interrupted: 'Interrupted after',
};

/** Says how a turn ended, what it used, and which session holds it. */
export function reportOutcome(screen: Screen, { status, usage }: Outcome, sessionId: string, elapsedMs: number): void {
  const { inputTokens, outputTokens, costUsd } = usage;
  const parts = [`${ENDS[status]} ${(elapsedMs / 1000).toFixed(1)} s`];
  if (inputTokens + outputTokens > 0) {
    parts.push(`${inputTokens.toLocaleString('en')} tokens in, ${outputTokens.toLocaleString('en')} out`);
  }
  if (costUsd) parts.push(`about $${costUsd.toFixed(costUsd < 0.1 ? 4 : 2)}`);
  screen.note(`\n${parts.join(' · ')}\nSession ${sessionId}`, 'dim');
}
