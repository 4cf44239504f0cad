/** An amount of spending, in dollars, tokens or both. */
export interface Amount {
  /** Dollars, by the model's price. */
  usd?: number | undefined;
  /** Output tokens, plus input tokens that were not read from a cache. */
  tokens?: number | undefined;
}

/** The keys of `Amount`. */
export const UNITS = ['usd', 'tokens'] as const;

/** The most that some work may spend. Set a limit in `usd`, in `tokens` or in both. */
export interface Budget extends Amount {
  /**
   * Makes the budget shared. All that name this id spend from one total, in any process on the store.
   * Default: not shared.
   */
  id?: string | undefined;
  /**
   * What happens at the limit. With `fail`, the turn fails with `budget_exceeded`. With `ask`, it waits on a request to
   * raise the limit. Default: `fail`.
   */
  onExceeded?: 'fail' | 'ask' | undefined;
}

/** Whose option a budget is. */
export type BudgetScope = 'agent' | 'session' | 'turn';

/** What a request to raise a budget is about. */
export interface BudgetRaise {
  id?: string;
  scope: BudgetScope;
  limit: Amount;
  spent: Required<Amount>;
  /** The limit that an approval sets. */
  raiseTo: Amount;
  /** Set if the limit is above the one that the budget was named with. */
  wasRaised?: true;
}
