import { setImmediate } from 'node:timers/promises';
import { type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import type { Claim, Erased } from '../store.js';
import type { Access } from './access.js';
import { lenderOf } from './agents.js';
import { hasOpenRequest, hasOpenTurn, ROWS_PER_READ } from './listing.js';
import type { Db, Schema, SessionRow } from './schema.js';
import { servesWorkflow } from './workflow-queries.js';

// A session is deleted in steps, each a short transaction, since one long one would hold up every other session.

const ROWS_PER_STEP = 5_000;

/** A session that was prunable when it was read. */
export type Candidate = Pick<SessionRow, 'id' | 'key' | 'changed_at'>;

/** Whether nobody holds the `sessions` row in scope, and it has no work waiting. */
const isIdle = sql<SqlBool>`(holder is null and not (${hasOpenRequest} or ${hasOpenTurn} or ${servesWorkflow}))`;

/** The prunable sessions, least recently changed first, up to the time that `before` gives. It reads each row once. */
export async function* candidates(access: Access, before: () => number): AsyncGenerator<Candidate> {
  for (let last: Candidate | undefined; ; await setImmediate()) {
    const rows = await access.read((db) =>
      following(db, last, before()).select(isIdle.as('isIdle')).limit(ROWS_PER_READ).execute(),
    );
    for (const row of rows) if (row.isIdle && row.changed_at < before()) yield row;
    last = rows[ROWS_PER_READ - 1];
    if (!last) return;
  }
}

/** Whether a candidate is as it was, and still prunable. */
export async function isPrunable(db: Db, { id, changed_at }: Candidate): Promise<boolean> {
  const same = db
    .selectFrom('sessions')
    .select('key')
    .where((eb) => eb.and({ id, changed_at }));
  return (await same.where(isIdle).executeTakeFirst()) !== undefined;
}

/** Whether a candidate is among the `count` newest. */
export async function isAmongNewest(db: Db, candidate: Candidate, before: number, count: number): Promise<boolean> {
  return count > 0 && (await following(db, candidate, before).where(isIdle).limit(count).execute()).length < count;
}

function following(
  db: Db,
  last: Candidate | undefined,
  before: number,
): SelectQueryBuilder<Schema, 'sessions', Candidate> {
  const all = db
    .selectFrom('sessions')
    .select(['id', 'key', 'changed_at'])
    .where('changed_at', '<', before)
    .orderBy('changed_at')
    .orderBy('key');
  return last ? all.where(sql<SqlBool>`(changed_at, key) > (${last.changed_at}, ${last.key})`) : all;
}

/** Hides a session like an unacknowledged start, so that recovery finishes a deletion that is cut off. Gives its homes. */
export async function condemn(
  db: Db,
  holder: string,
  { sessionId, token }: Claim,
): Promise<{ erased: Erased; homes: string[] }> {
  const { home, options, sealed } = await db
    .updateTable('sessions')
    .set({ pending: 1, holder, claim: token, traces: null })
    .where('id', '=', sessionId)
    .returning(['home', 'options', 'sealed'])
    .executeTakeFirstOrThrow();
  const plain = JSON.parse(options);
  const erased = { id: sessionId, options: home || 'checkpoints' in plain ? { plain, sealed } : undefined };
  return { erased, homes: [home ?? [], lenderOf(options) ?? []].flat() };
}

/** Deletes some rows of a condemned session, and says whether it is gone. */
export async function eraseSome(db: Db, { sessionId, token }: Claim): Promise<boolean> {
  const key = db
    .selectFrom('sessions')
    .select('key')
    .where((eb) => eb.and({ id: sessionId, claim: token }));
  for (const table of ['events', 'turns'] as const) {
    const rows = db.selectFrom(table).select('seq').where('session_key', '=', key);
    const last = await rows.orderBy('seq').offset(ROWS_PER_STEP).limit(1).executeTakeFirst();
    if (!last) continue;
    await db.deleteFrom(table).where('session_key', '=', key).where('seq', '<', last.seq).execute();
    return false;
  }
  await db.deleteFrom('sessions').where('key', '=', key).execute();
  return true;
}
