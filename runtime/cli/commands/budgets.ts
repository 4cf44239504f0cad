import { type Command, Option } from 'commander';
import type { Amount, BudgetInfo } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { type Listing, printList } from '../table.js';
import { formatDollars } from '../turns/describe-outcome.js';
import { type CommonFlags, type Context, usageError, withRuntime } from '../with-runtime.js';
import { dollars, tokenCount } from './budget-flags.js';
import { type About, define, jsonOption } from './define.js';
import { DOLLARS_NOTE } from './usage.js';

const LIST: About = {
  summary: 'list them (the default)',
  description: 'List the budgets that have an id, with what each has spent.',
  examples: ['reins budgets', 'reins budgets --json'],
  isDefault: true,
};

const RAISE: About = {
  summary: 'give one a higher limit',
  description: 'Give a budget a higher limit, in every process. Turns that wait for a raise go on.',
  examples: ['reins budgets raise tonight --usd 20', 'reins budgets raise tonight --tokens 2m'],
};

const TABLE: Listing<BudgetInfo> = {
  headings: ['ID', 'DOLLARS', 'TOKENS', 'OWNER'],
  row: ({ id, limit, spent, owner = '-' }) => [
    id,
    [spent.usd, limit.usd ?? []].flat().map(formatDollars).join(' of '),
    [spent.tokens, limit.tokens ?? []]
      .flat()
      .map((count) => count.toLocaleString('en'))
      .join(' of '),
    owner,
  ],
  empty: 'No budgets. `reins run --budget 5 --budget-id tonight` makes one.',
};

/** Adds `reins budgets` and its commands. */
export function addBudgetsCommand(program: Command): void {
  const group = program
    .command('budgets')
    .summary('list and raise shared budgets')
    .description('See and raise the budgets that have an id.')
    .addHelpText('after', `\nExamples:\n  ${[LIST, RAISE].map(({ examples }) => examples[0]).join('\n  ')}`);
  define(group, 'list', LIST, [jsonOption()]).action((flags: CommonFlags) =>
    withRuntime(flags, async (context) => print(context, await context.runtime.budgets.list(), flags)),
  );
  define(group, 'raise <id>', RAISE, [
    new Option('--usd <dollars>', 'the new limit in dollars').argParser(dollars),
    new Option('--tokens <count>', 'the new limit in tokens').argParser(tokenCount),
    jsonOption(),
  ]).action((id: string, { usd, tokens, ...flags }: CommonFlags & Amount) =>
    withRuntime(flags, async (context) => {
      if ((usd ?? tokens) === undefined) throw usageError('Give the new limit: --usd 20, or --tokens 2m.');
      return print(context, [await context.runtime.budgets.raise(id, { usd, tokens })], flags);
    }),
  );
}

function print({ screen }: Context, budgets: BudgetInfo[], { json }: CommonFlags): number {
  printList(screen, budgets, json, TABLE);
  if (!json && budgets.length > 0) screen.note(DOLLARS_NOTE, 'dim');
  return EXIT.completed;
}
