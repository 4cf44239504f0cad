import { setImmediate } from 'node:timers/promises';
import { type SelectQueryBuilder, sql } from 'kysely';
import type { OutcomeData, ReinsEvent, Request } from '../../machines/contract/index.js';
import type { RequestFilter, SessionHead, StoredSession, StoredTurn } from '../store.js';
import { fromRow } from './event-rows.js';
import { acknowledged, ROWS_PER_READ, toInfo } from './listing.js';
import { startsWith } from './matching.js';
import { fromPack, rowBytes } from './packs.js';
import { prepared } from './prepared.js';
import { type Db, PHASE, type Schema } from './schema.js';
import { turnInput } from './turn-input.js';

const PAGE_ROWS = 256;
const PAGE_BYTES = 1 << 20;
/** Well under either database's limit on parameters. */
const IDS_PER_READ = 10_000;

interface EventCursor {
  sessionId: string;
  after: number;
  turnId: string | undefined;
}

/** The highest stored seq of the `sessions` row in scope. */
export const lastSeqOf = sql<number>`coalesce((select max(seq) from events where session_key = sessions.key), 0)`.as(
  'lastSeq',
);

const phaseOf = sql<
  number | null
>`(select max(phase) from turns where session_key = sessions.key and rewound is null)`.as('phase');

const selectSession = prepared((db: Db, id: string) =>
  acknowledged(db).select([lastSeqOf, phaseOf]).where('id', '=', id),
);

const selectTurn = prepared((db: Db, [sessionId, turnId]: [string, string]) =>
  db
    .selectFrom('turns')
    .innerJoin('sessions', 'sessions.key', 'turns.session_key')
    .select(['turns.id', 'seq', turnInput, 'end_seq', 'outcome'])
    .where('sessions.id', '=', sessionId)
    .where('turns.id', '=', turnId),
);

const selectSizes = prepared((db: Db, from: EventCursor) => following(db, from).select(rowBytes).limit(PAGE_ROWS));

const selectEvents = prepared((db: Db, [from, count]: [EventCursor, number]) =>
  following(db, from)
    .leftJoin('turns', 'turns.key', 'events.turn_key')
    .select(['events.seq', 'type', 'at', 'data', 'raw', 'pack', 'turns.id as turnId'])
    .limit(count),
);

/** One session, unless its start is still unacknowledged. */
export async function readSession(db: Db, sessionId: string): Promise<StoredSession | undefined> {
  const [row] = await selectSession(db, sessionId);
  if (!row) return undefined;
  const state: unknown = row.resume_state === null ? undefined : JSON.parse(row.resume_state);
  const info = toInfo(row);
  return {
    info,
    options: { plain: JSON.parse(row.options), sealed: row.sealed },
    conversation: info.nativeId === undefined ? undefined : { nativeId: info.nativeId, state },
    grants: JSON.parse(row.grants),
    lastSeq: row.lastSeq,
    history:
      (row.phase ?? PHASE.waiting) >= PHASE.started ? 'started' : row.phase === PHASE.dispatched ? 'queued' : 'none',
    resumable: row.resumable === 1,
    callKey: info.live ? JSON.parse(row.traces ?? '{}').callKey : undefined,
  };
}

/** See `Store.heads`. */
export async function readHeads(db: Db, sessionIds: string[]): Promise<SessionHead[]> {
  const rows = await forSessions(sessionIds, (some) =>
    db
      .selectFrom('sessions')
      .select(['id', 'holder', 'created_at as createdAt', lastSeqOf])
      .where('id', 'in', some)
      .where('pending', '=', 0)
      .execute(),
  );
  return rows.map(({ holder, ...head }) => ({ ...head, live: holder !== null }));
}

/** See `Store.parkedRequests`. */
export async function readParkedIds(db: Db, sessionIds: string[]): Promise<string[]> {
  const rows = await forSessions(sessionIds, (some) =>
    db
      .selectFrom('requests')
      .innerJoin('sessions', 'sessions.key', 'requests.session_key')
      .select('requests.id')
      .where('sessions.id', 'in', some)
      .where('status', '=', 'parked')
      .execute(),
  );
  return rows.map(({ id }) => id);
}

/** Reads by many keys, a few at a time. */
export async function forSessions<Row>(ids: string[], read: (some: string[]) => Promise<Row[]>): Promise<Row[]> {
  const rows: Row[] = [];
  for (let start = 0; start < ids.length; start += IDS_PER_READ)
    rows.push(...(await read(ids.slice(start, start + IDS_PER_READ))));
  return rows;
}

/** One turn. */
export async function readTurn(db: Db, sessionId: string, turnId: string): Promise<StoredTurn | undefined> {
  const [row] = await selectTurn(db, [sessionId, turnId]);
  if (!row) return undefined;
  const { id, seq, input, end_seq, outcome } = row;
  const end = end_seq === null || outcome === null ? undefined : { seq: end_seq, outcome: JSON.parse(outcome) };
  return { id, seq, input: JSON.parse(input), end };
}

/** See `Store.waitingTurns`. */
export async function readWaitingTurns(db: Db, sessionId: string): Promise<StoredTurn[]> {
  const rows = await db
    .selectFrom('turns')
    .innerJoin('sessions', 'sessions.key', 'turns.session_key')
    .select(['turns.id', 'seq', turnInput, 'postponed'])
    .where('sessions.id', '=', sessionId)
    .where((eb) => eb.or([eb('phase', '=', PHASE.waiting), eb('postponed', 'is not', null)]))
    .where('end_seq', 'is', null)
    .orderBy('phase', 'desc')
    .orderBy('seq')
    .execute();
  return rows.map(({ postponed, ...row }) => ({
    ...row,
    input: JSON.parse(row.input),
    ...(postponed && { postponed: JSON.parse(postponed) }),
  }));
}

/** The last whole message and the last usage of a turn, or nothing if it only waits. */
export async function readProgress(
  db: Db,
  sessionId: string,
  turnId: string,
): Promise<(Partial<Pick<OutcomeData, 'text' | 'usage' | 'denied'>> & { cancelling: boolean }) | undefined> {
  const turn = await db
    .selectFrom('turns')
    .innerJoin('sessions', 'sessions.key', 'turns.session_key')
    .select(['session_key', 'turns.key as turn_key', 'seq', 'phase', 'postponed', 'outcome'])
    .where((eb) => eb.and({ 'sessions.id': sessionId, 'turns.id': turnId }))
    .executeTakeFirstOrThrow();
  if (turn.phase === PHASE.waiting || turn.postponed !== null) return undefined;
  const last = async (
    type: 'usage' | 'message.completed',
  ): Promise<(OutcomeData & OutcomeData['usage']) | undefined> => {
    const row = await db
      .selectFrom('events')
      .select('data')
      .where((eb) => eb.and({ session_key: turn.session_key, turn_key: turn.turn_key, type }))
      .where('seq', '>', turn.seq)
      .where('data', 'not like', '%"parentToolCallId":"%')
      .orderBy('seq', 'desc')
      .limit(1)
      .executeTakeFirst();
    return row && JSON.parse(row.data);
  };
  return {
    text: (await last('message.completed'))?.text,
    usage: await last('usage'),
    denied: JSON.parse(turn.outcome ?? '{}').denied,
    cancelling: turn.phase === PHASE.cancelling,
  };
}

/** The requests that match a filter. */
export async function readRequests(db: Db, filter: RequestFilter): Promise<Request[]> {
  const { id, idPrefix, sessionId, turnId, status, withResponse } = filter;
  const matching = db
    .selectFrom('requests')
    .innerJoin('sessions', 'sessions.key', 'requests.session_key')
    .where((eb) => eb.and({ 'requests.id': id, 'sessions.id': sessionId, turn_id: turnId }))
    .$if(idPrefix !== undefined, (query) => query.where(startsWith('requests.id', idPrefix ?? '')))
    .$if(status !== undefined, (query) => query.where('status', 'in', [status ?? []].flat()))
    .select(['requests.key', 'request', 'status', 'response'])
    .orderBy('requests.key')
    .limit(ROWS_PER_READ);
  const found: Request[] = [];
  for (let query = matching; ; await setImmediate()) {
    const rows = await query.execute();
    for (const { request, status, response } of rows)
      found.push({
        ...JSON.parse(request),
        status,
        ...(withResponse && response && { response: JSON.parse(response) }),
      });
    const last = rows[ROWS_PER_READ - 1];
    if (!last) return found;
    query = matching.where('requests.key', '>', last.key);
  }
}

/** See `Store.events`. A page is bounded in rows and in bytes, and holds at least one row, however large. */
export async function readEvents(db: Db, sessionId: string, after: number, turnId?: string): Promise<ReinsEvent[]> {
  const sizes = await selectSizes(db, { sessionId, after, turnId });
  if (sizes.length === 0) return [];
  let count = 0;
  for (let bytes = 0; count < sizes.length && bytes < PAGE_BYTES; count++) bytes += sizes[count]?.bytes ?? 0;
  const rows = await selectEvents(db, [{ sessionId, after, turnId }, count]);
  return rows
    .flatMap((row) =>
      row.pack
        ? fromPack({ pack: row.pack, data: row.data }, sessionId, row.turnId, after)
        : fromRow(row, sessionId, row.turnId),
    )
    .filter((event) => event.seq > after);
}

function following(db: Db, { sessionId, after, turnId }: EventCursor): SelectQueryBuilder<Schema, 'events', object> {
  const session = db.selectFrom('sessions').select('key').where('id', '=', sessionId);
  const all = db
    .selectFrom('events')
    .where('events.session_key', '=', session)
    .where('events.seq', '>', after)
    .orderBy('events.seq');
  if (turnId === undefined) return all;
  // A session that is being deleted may have lost the first events of the turn.
  const turn = db
    .selectFrom('turns')
    .where('session_key', '=', session.where('pending', '=', 0))
    .where('id', '=', turnId);
  return all
    .where('turn_key', '=', turn.select('key'))
    .where('events.seq', '<=', turn.select('end_seq').$castTo<{ end_seq: number }>());
}
