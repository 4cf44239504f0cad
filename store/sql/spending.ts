import { createHash } from 'node:crypto';
import { type Insertable, sql } from 'kysely';
import { type BudgetStore, type Charge, countedTokens, type SpendingFilter, type UsageKey } from '../budget-store.js';
import { prepared } from './prepared.js';
import type { Db, Schema } from './schema.js';

/** The columns that add up, by their names in `Spending`. */
const SUMS = {
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  cachedInputTokens: 'cached_tokens',
  cacheWriteTokens: 'cache_write_tokens',
  costUsd: 'cost_usd',
} as const;

const FIELDS = Object.keys(SUMS) as (keyof typeof SUMS)[];

/** The `budget` of the rows that hold all spending once. A charge is in another row for each id that it names. */
const ALL = '';

const addToTotal = prepared((db: Db, row: Insertable<Schema['spending']>) => {
  const added = Object.values(SUMS).map((sum) => [sum, sql`${sql.ref(`spending.${sum}`)} + ${row[sum]}`]);
  return db
    .insertInto('spending')
    .values(row)
    .onConflict((conflict) => conflict.column('hash').doUpdateSet(Object.fromEntries(added)));
});

/** Adds charges to their budgets and to the totals. Hosts share these rows, so each locks them in the same order. */
export async function addCharges(db: Db, charges: Charge[]): Promise<void> {
  const spent = new Map<string, { usd: number; tokens: number }>();
  const totals = new Map<string, Insertable<Schema['spending']>>();
  for (const charge of charges) {
    for (const { name } of charge.budgets) {
      const { usd = 0, tokens = 0 } = spent.get(name) ?? {};
      spent.set(name, { usd: usd + charge.costUsd, tokens: tokens + countedTokens(charge) });
    }
    const ids = charge.budgets.flatMap(({ name, sessionId }) => (sessionId === undefined ? name : []));
    for (const row of [ALL, ...ids].map((budget) => emptyRow(charge, budget))) {
      const total = totals.get(row.hash) ?? row;
      for (const field of FIELDS) total[SUMS[field]] += charge[field];
      totals.set(row.hash, total);
    }
  }
  for (const [name, { usd, tokens }] of inOrder(spent)) {
    await db
      .updateTable('budgets')
      .set((eb) => ({ spent_usd: eb('spent_usd', '+', usd), spent_tokens: eb('spent_tokens', '+', tokens) }))
      .where('name', '=', name)
      .execute();
  }
  for (const [, row] of inOrder(totals)) await addToTotal(db, row);
}

/** See `BudgetStore.spending`. */
export async function readSpending(
  db: Db,
  by: readonly UsageKey[],
  { since, until, ...equal }: SpendingFilter,
): ReturnType<BudgetStore['spending']> {
  const keys = [...new Set([...by, 'model', 'priced'] as const)];
  const rows = await db
    .selectFrom('spending')
    .select(keys)
    .select(({ fn }) => FIELDS.map((field) => fn.sum<number>(SUMS[field]).as(field)))
    .where((eb) => eb.and(equal))
    .where('budget', by.includes('budget') || equal.budget !== undefined ? '!=' : '=', ALL)
    .$if(since !== undefined, (query) => query.where('day', '>=', since ?? ''))
    .$if(until !== undefined, (query) => query.where('day', '<=', until ?? ''))
    .groupBy(keys)
    .$call((query) => keys.reduce((ordered, key) => ordered.orderBy(key), query))
    .execute();
  return rows.map(({ priced, ...row }) => ({ ...row, isPriced: priced === 1 }));
}

/** The keys together can be longer than an index takes. */
function emptyRow({ day, agent, model, owner, isPriced }: Charge, budget: string): Insertable<Schema['spending']> {
  const keys = { day, agent, model, owner, budget, priced: isPriced ? 1 : 0 };
  const hash = createHash('sha256').update(JSON.stringify(keys)).digest('base64url');
  return { hash, ...keys, input_tokens: 0, output_tokens: 0, cached_tokens: 0, cache_write_tokens: 0, cost_usd: 0 };
}

function inOrder<Value>(map: Map<string, Value>): [string, Value][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}
