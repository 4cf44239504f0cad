import { InvalidArgumentError, Option } from 'commander';
import type { Budget } from '../../index.js';
import { quantity } from './quantity.js';

/** The options that describe a budget. */
export interface BudgetFlags {
  budget?: number;
  budgetTokens?: number;
  budgetId?: string;
  onExceeded?: Budget['onExceeded'];
}

/** Parses dollars, such as `5` or `$0.50`. */
export function dollars(text: string): number {
  if (/^\$?(\d+(\.\d+)?|\.\d+)$/.test(text)) return Number(text.replace('$', ''));
  throw new InvalidArgumentError('Give it in dollars, like 5 or 0.50.');
}

/** Parses a count of tokens, such as `200k`. */
export const tokenCount = quantity({ '': 1, k: 1e3, m: 1e6 }, '50000, 200k or 2m');

/** The options of `BudgetFlags`. `subject` is what the budget covers. */
export function budgetOptions(subject: string): Option[] {
  return [
    new Option('--budget <dollars>', `stop ${subject} at this cost`).argParser(dollars),
    new Option('--budget-tokens <count>', 'or at this much output and uncached input').argParser(tokenCount),
    new Option('--budget-id <id>', 'share the budget with all that name this id'),
    new Option('--on-exceeded <action>', 'when it is spent, fail (default) or ask to raise it').choices([
      'fail',
      'ask',
    ]),
  ];
}

/** The budget that a command line describes, if any. */
export function budgetOf({
  budget: usd,
  budgetTokens: tokens,
  budgetId: id,
  onExceeded,
}: BudgetFlags): Budget | undefined {
  return (usd ?? tokens ?? id ?? onExceeded) === undefined ? undefined : { usd, tokens, id, onExceeded };
}
