import type { OutcomeData } from '../machines/contract/index.js';

/**
 * Whether a turn that never started leaves unused the response that began it, so that its request is parked again. The
 * store and the transcript both go by this. A budget that stops the turn may be the very effect of that response.
 */
export function leavesResponseUnused({ status, error }: Pick<OutcomeData, 'status' | 'error'>): boolean {
  return (status === 'failed' || status === 'interrupted') && !error?.uncertain && error?.code !== 'budget_exceeded';
}
