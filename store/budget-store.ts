import type { Amount, Usage } from '../machines/contract/index.js';

/** A budget as a turn names it. */
export interface BudgetNaming {
  /** What it is stored under: its id, or for one without, a name that no id can be. */
  name: string;
  /** Set on one without an id, which is deleted with that session. */
  sessionId?: string;
  /** It counts only if the budget is new. */
  owner?: string;
  limit: Amount;
}

/** All that is stored of a budget. `raised` and `spent` only grow. */
export interface StoredBudget {
  name: string;
  owner?: string;
  /** The limits that it was last named with. */
  named: Amount;
  raised: Amount;
  spent: { usd: number; tokens: number };
}

/** What spending is totalled by. A `day` is a date in UTC, such as `2026-03-14`. */
export const USAGE_KEYS = ['day', 'agent', 'model', 'owner', 'budget'] as const;

/** One of `USAGE_KEYS`. */
export type UsageKey = (typeof USAGE_KEYS)[number];

/** Tokens and their cost. Unless it `isPriced`, the cost is only what the agent reported. */
export interface Spending extends Required<Usage> {
  cacheWriteTokens: number;
  isPriced: boolean;
}

/** What a `usage` event adds to the totals. It is committed with that event, and so exactly once. */
export interface Charge extends Spending, Record<Exclude<UsageKey, 'budget'>, string> {
  budgets: Pick<BudgetNaming, 'name' | 'sessionId'>[];
}

/** Narrows totals. `since` and `until` are days, and both are included. */
export interface SpendingFilter extends Partial<Record<Exclude<UsageKey, 'day'>, string | undefined>> {
  /** Counts only the work of this agent. Default: all. */
  agent?: string | undefined;
  /** Counts only the work on this model. Default: all. */
  model?: string | undefined;
  /** Counts only the work of this owner. Default: all. */
  owner?: string | undefined;
  /** Counts only the work under the shared budget of this id. Default: all. */
  budget?: string | undefined;
  /** The first day to count, such as `2026-03-14`. Default: no limit. */
  since?: string | undefined;
  /** The last day to count. Default: no limit. */
  until?: string | undefined;
}

/** Where budgets and totals are kept. Deleting a session takes nothing from those that it shares. */
export interface BudgetStore {
  /** Creates a budget, or notes the limits that it is named with now. Without limits, it only reads. */
  open(naming: BudgetNaming): Promise<StoredBudget | undefined>;
  /** Those that have an id, in order. */
  list(filter: { ids?: string[]; owner?: string | undefined }): Promise<StoredBudget[]>;
  /** It never undoes a higher raise. */
  raise(name: string, to: Amount): Promise<void>;
  /** Totals by some keys, by model, and by whether they are priced. A key that was not set is empty. */
  spending(by: readonly UsageKey[], filter: SpendingFilter): Promise<(Spending & Record<UsageKey, string>)[]>;
}

/** The tokens that count against a budget. */
export function countedTokens({ inputTokens, cachedInputTokens, outputTokens }: Usage): number {
  return Math.max(0, inputTokens - cachedInputTokens) + outputTokens;
}
