import { type Selectable, sql } from 'kysely';
import { type Amount, UNITS } from '../../machines/contract/index.js';
import type { BudgetNaming, BudgetStore, SpendingFilter, StoredBudget, UsageKey } from '../budget-store.js';
import type { Access } from './access.js';
import type { Db, Schema } from './schema.js';
import { readSpending } from './spending.js';

/** Budgets and totals, on any database that has a `Backend`. */
export class SqlBudgets implements BudgetStore {
  readonly #access: Access;

  constructor(access: Access) {
    this.#access = access;
  }

  async open(naming: BudgetNaming): Promise<StoredBudget | undefined> {
    const { name, limit } = naming;
    const row = await this.#access.read((db) =>
      db.selectFrom('budgets').selectAll().where('name', '=', name).executeTakeFirst(),
    );
    const isNews = UNITS.some((unit) => limit[unit] !== undefined && limit[unit] !== row?.[unit]);
    return isNews ? this.#access.write((db) => writeBudget(db, naming)) : row && fromRow(row);
  }

  async list({ ids, owner }: Parameters<BudgetStore['list']>[0]): Promise<StoredBudget[]> {
    const rows = await this.#access.read((db) =>
      db
        .selectFrom('budgets')
        .selectAll()
        .where('session_key', 'is', null)
        .where((eb) => eb.and({ owner }))
        .$if(ids !== undefined, (query) => query.where('name', 'in', ids ?? []))
        .orderBy('name')
        .execute(),
    );
    return rows.map(fromRow);
  }

  raise(name: string, to: Amount): Promise<void> {
    return this.#access.write(async (db) => {
      for (const unit of UNITS) {
        const [column, value] = [`raised_${unit}` as const, to[unit] ?? 0];
        await db.updateTable('budgets').set(column, value).where('name', '=', name).where(column, '<', value).execute();
      }
    });
  }

  spending(by: readonly UsageKey[], filter: SpendingFilter): ReturnType<BudgetStore['spending']> {
    return this.#access.read((db) => readSpending(db, by, filter));
  }
}

async function writeBudget(db: Db, { name, sessionId, owner, limit }: BudgetNaming): Promise<StoredBudget> {
  const session =
    sessionId === undefined
      ? undefined
      : await db.selectFrom('sessions').select('key').where('id', '=', sessionId).executeTakeFirstOrThrow();
  const row = await db
    .insertInto('budgets')
    .values({
      ...{ name, owner, session_key: session?.key, usd: limit.usd, tokens: limit.tokens },
      ...{ raised_usd: 0, raised_tokens: 0, spent_usd: 0, spent_tokens: 0 },
    })
    .onConflict((conflict) =>
      conflict.column('name').doUpdateSet({
        usd: sql`coalesce(excluded.usd, budgets.usd)`,
        tokens: sql`coalesce(excluded.tokens, budgets.tokens)`,
      }),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
  return fromRow(row);
}

function fromRow(row: Selectable<Schema['budgets']>): StoredBudget {
  return {
    name: row.name,
    owner: row.owner ?? undefined,
    named: { usd: row.usd ?? undefined, tokens: row.tokens ?? undefined },
    raised: { usd: row.raised_usd, tokens: row.raised_tokens },
    spent: { usd: row.spent_usd, tokens: row.spent_tokens },
  };
}
