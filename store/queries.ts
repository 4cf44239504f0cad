import { type SelectQueryBuilder, sql } from 'kysely';
import type { ReinsEvent } from '../machines/events.js';
import type { Request } from '../machines/requests.js';
import { fromRow } from './event-rows.js';
import type { Db, Schema, SessionRow } from './schema.js';
import type { RequestFilter, SessionFilter, SessionInfo, StoredSession, StoredTurn } from './store.js';

const PAGE_ROWS = 256;
const PAGE_BYTES = 1 << 20;

/** The highest stored seq of the `sessions` row in scope. */
export const lastSeqOf = sql<number>`coalesce((select max(seq) from events where session_key = sessions.key), 0)`.as(
  'lastSeq',
);

const openTurnOf = sql<string | null>`(select id from turns where session_key = sessions.key and end_seq is null)`.as(
  'turnId',
);
const startedOf = sql<0 | 1 | null>`(select max(started) from turns where session_key = sessions.key)`.as('started');

/** One session, unless its start is still unacknowledged. */
export async function readSession(db: Db, sessionId: string): Promise<StoredSession | undefined> {
  const row = await acknowledged(db).select([lastSeqOf, startedOf]).where('id', '=', sessionId).executeTakeFirst();
  if (!row) return undefined;
  const state: unknown = row.resume_state === null ? undefined : JSON.parse(row.resume_state);
  return {
    info: toInfo(row),
    options: { plain: JSON.parse(row.options), sealed: row.sealed },
    conversation: row.native_id === null ? undefined : { nativeId: row.native_id, state },
    grants: JSON.parse(row.grants),
    lastSeq: row.lastSeq,
    history: row.started === null ? 'none' : row.started === 0 ? 'queued' : 'started',
  };
}

/** The sessions that match a filter. */
export async function readSessions(db: Db, { threadId, ...filter }: SessionFilter): Promise<SessionInfo[]> {
  const rows = await acknowledged(db)
    .where((eb) => eb.and({ ...filter, thread_id: threadId }))
    .orderBy('updated_at', 'desc')
    .orderBy('key', 'desc')
    .execute();
  return rows.map(toInfo);
}

/** One turn. */
export async function readTurn(db: Db, sessionId: string, turnId: string): Promise<StoredTurn | undefined> {
  const row = await db
    .selectFrom('turns')
    .innerJoin('sessions', 'sessions.key', 'turns.session_key')
    .select(['turns.id', 'seq', 'input', 'end_seq', 'outcome'])
    .where('sessions.id', '=', sessionId)
    .where('turns.id', '=', turnId)
    .executeTakeFirst();
  if (!row) return undefined;
  const { id, seq, input, end_seq, outcome } = row;
  const end = end_seq === null || outcome === null ? undefined : { seq: end_seq, outcome: JSON.parse(outcome) };
  return { id, seq, input: JSON.parse(input), end };
}

/** The requests that match a filter. */
export async function readRequests(db: Db, { id, sessionId, turnId, status }: RequestFilter): Promise<Request[]> {
  const rows = await db
    .selectFrom('requests')
    .innerJoin('sessions', 'sessions.key', 'requests.session_key')
    .select(['request', 'status'])
    .where((eb) => eb.and({ 'requests.id': id, 'sessions.id': sessionId, turn_id: turnId, status }))
    .orderBy('requests.key')
    .execute();
  return rows.map((row) => ({ ...JSON.parse(row.request), status: row.status }));
}

/** A page of events, bounded in rows and in bytes. It holds at least one row, however large. */
export async function readEvents(db: Db, sessionId: string, after: number): Promise<ReinsEvent[]> {
  const following = db
    .selectFrom('events')
    .where('events.session_key', '=', db.selectFrom('sessions').select('key').where('id', '=', sessionId))
    .where('events.seq', '>', after)
    .orderBy('events.seq');
  const sizes = await following
    .select(sql<number>`octet_length(data) + coalesce(octet_length(raw), 0)`.as('bytes'))
    .limit(PAGE_ROWS)
    .execute();
  let count = 0;
  for (let bytes = 0; count < sizes.length && bytes < PAGE_BYTES; count++) bytes += sizes[count]?.bytes ?? 0;
  const rows = await following
    .leftJoin('turns', 'turns.key', 'events.turn_key')
    .select(['events.seq', 'type', 'at', 'data', 'raw', 'turns.id as turnId'])
    .limit(count)
    .execute();
  return rows.flatMap((row) => fromRow(row, sessionId, row.turnId)).filter((event) => event.seq > after);
}

type InfoRow = SessionRow & { turnId: string | null };

function acknowledged(db: Db): SelectQueryBuilder<Schema, 'sessions', InfoRow> {
  return db.selectFrom('sessions').selectAll().select(openTurnOf).where('pending', '=', 0);
}

function toInfo(row: InfoRow): SessionInfo {
  const { id, agent, kind, state, cwd, owner, org, turnId } = row;
  const metadata: unknown = row.metadata === null ? null : JSON.parse(row.metadata);
  const optional = Object.entries({ nativeId: row.native_id, turnId, threadId: row.thread_id, owner, org, metadata });
  return {
    id,
    agent,
    kind,
    state,
    live: row.holder !== null,
    cwd,
    ...Object.fromEntries(optional.filter(([, value]) => value !== null)),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}
