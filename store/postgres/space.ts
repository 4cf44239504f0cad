import { type RawBuilder, sql } from 'kysely';
import type { Space } from '../sql/backend.js';
import type { Db } from '../sql/schema.js';

/** About what a row takes beside its long values, with its index entries. */
const ROW_BYTES = 100;

const LONG_COLUMNS = {
  sessions: ['options', 'sealed', 'metadata', 'grants', 'resume_state'],
  turns: ['input', 'outcome'],
  requests: ['request', 'response'],
  events: ['data', 'raw', 'pack'],
  conversations: ['manifest'],
  conversation_pieces: ['data'],
};

/** Counts the rows that are there. A table's own size stays the same after a deletion, until new rows fill the gap. */
export const rowSpace: Space = {
  used: (db) => weigh(db),
  usedBy: (db, sessionId) => weigh(db, sql`(select key from sessions where id = ${sessionId})`),
};

async function weigh(db: Db, key?: RawBuilder<unknown>): Promise<number> {
  const sums = Object.entries(LONG_COLUMNS).map(([table, columns]) => {
    const sizes = columns.map((column) => sql`coalesce(pg_column_size(${sql.ref(column)}), 0)`);
    const wanted = key ? sql`${sql.ref(table === 'sessions' ? 'key' : 'session_key')} = ${key}` : sql`true`;
    return sql`(select coalesce(sum(${sql.lit(ROW_BYTES)} + ${sql.join(sizes, sql` + `)}), 0) from ${sql.table(table)} where ${wanted})`;
  });
  const { rows } = await sql<{ bytes: number }>`select ${sql.join(sums, sql` + `)} as bytes`.execute(db);
  return rows[0]?.bytes ?? 0;
}
