import { type Command, InvalidArgumentError, Option } from 'commander';
import { USAGE_KEYS, type UsageKey, type UsageQuery } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { printList } from '../table.js';
import { formatDollars } from '../turns/describe-outcome.js';
import { type CommonFlags, type Context, withRuntime } from '../with-runtime.js';
import { type About, define, jsonOption } from './define.js';

type Flags = CommonFlags & UsageQuery & { by: UsageKey[] };

/** What every table of dollars needs said beside it. */
export const DOLLARS_NOTE = 'Dollars are estimates. On a plan login, they are what the API would have charged.';

const ABOUT: About = {
  summary: 'total the tokens and dollars',
  description: `Total what all turns have used, those of deleted sessions included. Days are in UTC. ${DOLLARS_NOTE}`,
  examples: ['reins usage', 'reins usage --by agent,model --since 2026-03-01', 'reins usage --budget tonight --json'],
};

/** Adds `reins usage`. */
export function addUsageCommand(program: Command): void {
  define(program, 'usage', ABOUT, [
    new Option('--by <keys>', `any of ${USAGE_KEYS.join(', ')}, with commas`).argParser(keysOf).default(['day']),
    new Option('--since <day>', 'from this day on, such as 2026-03-14'),
    new Option('--until <day>', 'up to and including this day'),
    ...['agent', 'model', 'owner', 'budget'].map((key) => new Option(`--${key} <name>`, `only this ${key}'s`)),
    jsonOption(),
  ]).action((flags: Flags) => withRuntime(flags, (context) => printUsage(context, flags)));
}

async function printUsage({ runtime, screen }: Context, { json, store: _, ...query }: Flags): Promise<number> {
  const totals = await runtime.usage(query);
  printList(screen, totals, json, {
    headings: [...query.by.map((key) => key.toUpperCase()), 'INPUT', 'CACHED', 'OUTPUT', 'COST'],
    row: (total) => [
      ...query.by.map((key) => total[key] ?? '-'),
      ...[total.inputTokens, total.cachedInputTokens, total.outputTokens].map((count) => count.toLocaleString('en')),
      formatDollars(total.costUsd) + (total.unpricedTokens > 0 ? '+' : ''),
    ],
    empty: 'No usage.',
  });
  if (json || totals.length === 0) return EXIT.completed;
  screen.note(DOLLARS_NOTE, 'dim');
  if (totals.some(({ unpricedTokens }) => unpricedTokens > 0))
    screen.note('A cost with + leaves out a model that has no price. REINS_PRICES can give it one.', 'dim');
  return EXIT.completed;
}

function keysOf(text: string): UsageKey[] {
  const keys = text.split(',') as UsageKey[];
  if (keys.every((key) => USAGE_KEYS.includes(key))) return [...new Set(keys)];
  throw new InvalidArgumentError(`Give any of ${USAGE_KEYS.join(', ')}, with commas.`);
}
