import { DELTA_TYPES } from '../../machines/contract/index.js';
import { continues, type DeltaRun } from '../journal/delta-run.js';
import { runIn, toRow } from './event-rows.js';
import type { Db } from './schema.js';

/** Fewer rows than this are not worth rewriting. More would hold up the commit, and are left as they are. */
const [MIN_ROWS, MAX_ROWS] = [8, 2_000];

/** A row of more bytes than this has little overhead to save. */
const SMALL_BYTES = 512;

/**
 * Rewrites the short runs of a turn that has ended as long ones. At a model's pace a commit holds a few deltas, and
 * their row takes twice the room of their text. Every event reads back as it did.
 */
export async function joinRuns(db: Db, sessionKey: number, turn: { key: number; seq: number }): Promise<void> {
  const rows = await db
    .selectFrom('events')
    .select(['seq', 'type', 'at', 'data'])
    .where((eb) => eb.and({ session_key: sessionKey, turn_key: turn.key }))
    .where('seq', '>', turn.seq)
    .where('type', 'in', DELTA_TYPES)
    .where(({ eb, fn }) => eb(fn<number>('octet_length', ['data']), '<=', SMALL_BYTES))
    .orderBy('seq')
    .limit(MAX_ROWS)
    .execute();
  const joined: DeltaRun[] = [];
  let lastAt = 0;
  for (const run of rows.map((row) => runIn(row, null))) {
    const last = joined.at(-1);
    if (last && continues(last, run, run.stream, run.seq - run.texts.length + 1)) {
      last.texts.push(...run.texts);
      last.gaps.push(run.at - lastAt, ...run.gaps);
      last.seq = run.seq;
    } else joined.push(run);
    lastAt = run.gaps.reduce((at, gap) => at + gap, run.at);
  }
  if (rows.length - joined.length < MIN_ROWS) return;
  await db
    .deleteFrom('events')
    .where('session_key', '=', sessionKey)
    .where(
      'seq',
      'in',
      rows.map(({ seq }) => seq),
    )
    .execute();
  await db
    .insertInto('events')
    .values(joined.map((run) => toRow(run, sessionKey, turn.key)))
    .execute();
}
