import { sql } from 'kysely';
import type { TurnInput } from '../../machines/contract/index.js';
import { gistOf } from '../title.js';
import { escapeText } from './escape-text.js';
import type { Db } from './schema.js';
import { turnInput } from './turn-input.js';

/** Few, since an input may hold images. */
const SESSIONS_PER_STEP = 50;

/** What the column `sessions.gist` holds of a first prompt. */
export function gistColumn(input: Partial<TurnInput>): string | null {
  const gist = gistOf(input);
  return gist === undefined ? null : escapeText(gist);
}

/** Fills that column in for the sessions of format 1. */
export async function fillGists(db: Db): Promise<void> {
  const firstInput = db.selectFrom('turns').select(turnInput).where(sql`session_key`, '=', sql`sessions.key`);
  const sessions = db.selectFrom('sessions').select(['key', firstInput.orderBy('seq').limit(1).as('input')]);
  for (let after = 0; ; ) {
    const rows = await sessions.where('key', '>', after).orderBy('key').limit(SESSIONS_PER_STEP).execute();
    const last = rows.at(-1);
    if (!last) return;
    const cases = rows.map(({ key, input }) => sql`when ${key} then ${gistColumn(JSON.parse(input ?? '{}'))}`);
    await db
      .updateTable('sessions')
      .set({ gist: sql`case key ${sql.join(cases, sql` `)} end` })
      .where((eb) => eb.between('key', after + 1, last.key))
      .execute();
    after = last.key;
  }
}
