import type { VNode } from 'preact';
import { Budgets } from '../spending/budgets.js';
import { LimitWaits } from '../spending/limit-waits.js';
import { Totals } from '../spending/totals.js';

/** What has been spent, what may be, and what waits for a plan's limit. */
export function SpendingPage(): VNode {
  return (
    <div class="page spending">
      <h1>Spending</h1>
      <Budgets />
      <LimitWaits />
      <Totals />
    </div>
  );
}
