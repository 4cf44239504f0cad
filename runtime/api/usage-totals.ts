import { z } from 'zod';
import { NO_USAGE, totalUsage, type Usage } from '../../machines/contract/index.js';
import { type Spending, type SpendingFilter, USAGE_KEYS, type UsageKey } from '../../store/budget-store.js';
import { costOf, type Prices } from '../core/budgets/prices.js';
import type { SharedBudgets } from '../core/budgets/shared-budgets.js';
import { identifier, parse } from '../core/options/parse.js';

/** The options of `usage`. */
export interface UsageQuery extends SpendingFilter {
  /** There is a total for each combination of these. Default: one for everything. */
  by?: readonly UsageKey[] | undefined;
}

/** One total, with the keys that it was asked by. A key is `null` for work that had no owner, or an unknown model. */
export interface UsageTotal extends Required<Usage>, Partial<Record<UsageKey, string | null>> {
  /** The tokens that `costUsd` leaves out, as their model has no price. */
  unpricedTokens: number;
}

const query = z
  .strictObject({
    by: z.array(z.enum(USAGE_KEYS)),
    since: z.iso.date('expected a day such as 2026-03-14'),
    until: z.iso.date('expected a day such as 2026-03-14'),
    agent: identifier,
    model: identifier,
    owner: identifier,
    budget: identifier,
  })
  .partial();

/** See `Runtime.usage`. */
export async function usageTotals(service: SharedBudgets, given: UsageQuery): Promise<UsageTotal[]> {
  const { by = [], ...filter } = parse(query, given, 'usage query');
  // Prices change, so those of each day apply to it.
  const rows = await service.requireStore().spending([...by, 'day'], filter);
  if (rows.some(({ isPriced }) => !isPriced)) await service.prices.load();
  const totals = new Map<string, UsageTotal>();
  for (const row of rows) {
    const keys = Object.fromEntries(by.map((key) => [key, row[key] || null]));
    const name = JSON.stringify(keys);
    const before = totals.get(name) ?? { ...NO_USAGE, costUsd: 0, unpricedTokens: 0 };
    const costUsd = row.isPriced ? row.costUsd : lateCostOf(row, service.prices);
    const unpricedTokens = before.unpricedTokens + (costUsd === undefined ? row.inputTokens + row.outputTokens : 0);
    totals.set(name, { ...keys, ...(totalUsage([before, { ...row, costUsd }]) as Required<Usage>), unpricedTokens });
  }
  return [...totals.values()];
}

/** The cost of work that needed no price while it ran. The size of each step is not known any more. */
function lateCostOf(row: Spending & Record<UsageKey, string>, prices: Prices): number | undefined {
  const own = prices.own(row.model);
  if (own) return costOf(row, own);
  const builtIn = prices.builtIn(row.model, 0, Date.parse(row.day));
  return builtIn ? Math.max(row.costUsd, costOf(row, builtIn)) : row.costUsd || undefined;
}
