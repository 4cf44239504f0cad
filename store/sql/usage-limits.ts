import type { SessionPatch, UsageLimit } from '../store.js';
import type { Db } from './schema.js';

/** See `Store.usageLimit`. */
export async function readUsageLimit(db: Db, login: string): Promise<UsageLimit | undefined> {
  const row = await db.selectFrom('usage_limits').selectAll().where('login', '=', login).executeTakeFirst();
  return row && { login, resetsAt: row.resets_at ?? undefined, retryAt: row.retry_at };
}

/** Replaces what is known of a login's limit, unless that still holds and is due sooner. */
export async function writeUsageLimit(db: Db, limit: Required<SessionPatch>['limit']): Promise<void> {
  const { login, resetsAt, retryAt, metAt } = limit;
  const known = 'usage_limits.retry_at';
  const times = { resets_at: resetsAt ?? null, retry_at: retryAt };
  await db
    .insertInto('usage_limits')
    .values({ login, ...times })
    .onConflict((conflict) =>
      conflict
        .column('login')
        .doUpdateSet(times)
        .where((eb) => eb(known, '<=', metAt).or(known, '>', retryAt)),
    )
    .execute();
}
