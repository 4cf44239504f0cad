import { hasOpenRequest } from './listing.js';
import type { Db } from './schema.js';

/** Few enough that one transaction holds up no other session for long. */
const SESSIONS_PER_STEP = 20;

/** The least recently changed sessions that nobody holds and that have no work waiting, changed before a time. */
export async function prunable(db: Db, before: number): Promise<string[]> {
  const rows = await db
    .selectFrom('sessions')
    .select('id')
    .where('holder', 'is', null)
    .where('updated_at', '<', before)
    .where(({ not }) => not(hasOpenRequest))
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('turns').select('key').whereRef('session_key', '=', 'sessions.key').where('end_seq', 'is', null),
        ),
      ),
    )
    .orderBy('updated_at')
    .orderBy('key')
    .limit(SESSIONS_PER_STEP)
    .execute();
  return rows.map(({ id }) => id);
}

/** Deletes some of those, for as long as `isWanted` says so, inside the caller's transaction. Gives their ids. */
export async function pruneSome(db: Db, before: number, isWanted: () => boolean): Promise<string[]> {
  const deleted: string[] = [];
  for (const id of await prunable(db, before)) {
    if (!isWanted()) break;
    await db.deleteFrom('sessions').where('id', '=', id).execute();
    deleted.push(id);
  }
  return deleted;
}
