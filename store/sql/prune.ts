import type { Claim, Erased } from '../store.js';
import { lenderOf } from './agents.js';
import { hasOpenRequest, hasOpenTurn } from './listing.js';
import type { Db } from './schema.js';
import { servesWorkflow } from './workflow-queries.js';

// A session is deleted in steps, each a short transaction, since one long one would hold up every other session.

const ROWS_PER_STEP = 5_000;

/** The least recently changed session that nobody holds and that has no work waiting, other than the `spared` newest. */
export async function firstPrunable(db: Db, before: number, spared: number): Promise<string | undefined> {
  const candidates = db
    .selectFrom('sessions')
    .select('id')
    .where('holder', 'is', null)
    .where('updated_at', '<', before)
    .where(({ not, or }) => not(or([hasOpenRequest, hasOpenTurn, servesWorkflow])));
  const rows = await candidates
    .orderBy('updated_at')
    .orderBy('key')
    .limit(spared + 1)
    .execute();
  return rows.length > spared ? rows[0]?.id : undefined;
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
  const erased = { id: sessionId, options: home ? { plain: JSON.parse(options), sealed } : undefined };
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
