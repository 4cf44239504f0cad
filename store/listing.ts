import { type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { cursorAt, positionOf } from './cursor.js';
import { unescapeText } from './escape-text.js';
import type { Db, Schema, SessionRow } from './schema.js';
import type { SessionFilter, SessionInfo } from './store.js';

/** Whether the `sessions` row in scope has a request that waits for a response. */
export const hasOpenRequest = sql<SqlBool>`exists (select 1 from requests where session_key = sessions.key and status in ('pending', 'parked'))`;

const openTurnOf = sql<
  string | null
>`(select id from turns where session_key = sessions.key and end_seq is null order by phase desc, seq limit 1)`;

type InfoRow = SessionRow & { turnId: string | null; needsInput: SqlBool };

/** The sessions whose start has been acknowledged. */
export function acknowledged(db: Db): SelectQueryBuilder<Schema, 'sessions', InfoRow> {
  return db
    .selectFrom('sessions')
    .selectAll()
    .select([openTurnOf.as('turnId'), hasOpenRequest.as('needsInput')])
    .where('pending', '=', 0);
}

/** A page of the sessions that match a filter. */
export async function readSessions(db: Db, filter: SessionFilter): Promise<SessionInfo[]> {
  const { threadId, turnId, needsInput, limit, after, ...columns } = filter;
  let query = acknowledged(db).where((eb) => eb.and({ ...columns, thread_id: threadId }));
  if (turnId !== undefined)
    query = query.where('key', 'in', db.selectFrom('turns').select('session_key').where('id', '=', turnId));
  if (needsInput !== undefined) {
    const open = db.selectFrom('requests').select('session_key').where('status', 'in', ['pending', 'parked']);
    query = query.where('key', needsInput ? 'in' : 'not in', open);
  }
  if (after !== undefined) query = query.where(sql<SqlBool>`(updated_at, key) < (${sql.join(positionOf(after))})`);
  if (limit !== undefined) query = query.limit(limit);
  return (await query.orderBy('updated_at', 'desc').orderBy('key', 'desc').execute()).map(toInfo);
}

/** What a listing shows of a row. */
export function toInfo(row: InfoRow): SessionInfo {
  const { id, agent, kind, state, cwd, owner, org, turnId } = row;
  const metadata: unknown = row.metadata === null ? null : JSON.parse(row.metadata);
  const nativeId = row.native_id && unescapeText(row.native_id);
  const optional = Object.entries({ nativeId, turnId, threadId: row.thread_id, owner, org, metadata });
  return {
    id,
    agent,
    kind,
    state,
    live: row.holder !== null,
    needsInput: Boolean(row.needsInput),
    cwd,
    ...Object.fromEntries(optional.filter(([, value]) => value !== null)),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    cursor: cursorAt(row.updated_at, row.key),
  };
}
