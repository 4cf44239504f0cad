/** Dollars and tokens. `tokens` counts output and uncached input. */
export interface Amount {
  usd?: number | undefined;
  tokens?: number | undefined;
}

/** The keys of `Amount`. */
export const UNITS = ['usd', 'tokens'] as const;

/** The most that some work may use. */
export interface Budget extends Amount {
  /** All that name one id share what it has spent, in any process on the store. */
  id?: string | undefined;
  /** With `ask`, the turn waits on a request to raise it. Default: `fail`, with `budget_exceeded`. */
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
