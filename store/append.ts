import type { Updateable } from 'kysely';
import { isTerminal, type ReinsEvent } from '../machines/events.js';
import { insertSession } from './claims.js';
import { toRows } from './event-rows.js';
import { lastSeqOf } from './queries.js';
import type { Db, EventRow, Schema } from './schema.js';
import type { SessionPatch, SessionWrite } from './store.js';

type SessionUpdate = Updateable<Schema['sessions']>;

/** A session that this commit writes to. `turnKeys` has its turns that are still open, by id. */
interface Target {
  key: number;
  claim: string | null;
  lastSeq: number;
  turnKeys: Map<string, number>;
}

/** Keeps a statement well under SQLite's limit on parameters. */
const ROWS_PER_INSERT = 1_000;

/**
 * Writes events, and the rows that follow from them, inside the caller's transaction. Returns the stale tokens.
 * A commit of deltas alone costs two statements, however many sessions it serves.
 */
export async function append(db: Db, holder: string, writes: SessionWrite[]): Promise<string[]> {
  for (const { claim, patch } of writes) if (patch.create) await insertSession(db, holder, claim, patch.create);
  const targets = await findTargets(db, writes);
  const stale: string[] = [];
  const rows: EventRow[][] = [];
  for (const { claim, events, patch } of writes) {
    const target = targets.get(claim.sessionId);
    if (target?.claim !== claim.token) {
      stale.push(claim.token);
      continue;
    }
    const fresh = events.filter((event) => event.seq > target.lastSeq);
    const update = patchColumns(patch);
    for (const event of fresh) {
      const projected = project(db, target, event);
      if (projected) Object.assign(update, await projected, { updated_at: event.at });
    }
    if (Object.keys(update).length > 0)
      await db.updateTable('sessions').set(update).where('key', '=', target.key).execute();
    rows.push(toRows(fresh, target.key, target.turnKeys));
  }
  const all = rows.flat();
  for (let start = 0; start < all.length; start += ROWS_PER_INSERT) {
    await db
      .insertInto('events')
      .values(all.slice(start, start + ROWS_PER_INSERT))
      .execute();
  }
  return stale;
}

async function findTargets(db: Db, writes: SessionWrite[]): Promise<Map<string, Target>> {
  const found = await db
    .selectFrom('sessions')
    .leftJoin('turns', (join) => join.onRef('turns.session_key', '=', 'sessions.key').on('turns.end_seq', 'is', null))
    .select(['sessions.id', 'sessions.key', 'sessions.claim', 'turns.id as turnId', 'turns.key as turnKey', lastSeqOf])
    .where(
      'sessions.id',
      'in',
      writes.map((write) => write.claim.sessionId),
    )
    .execute();
  const targets = new Map<string, Target>();
  for (const { id, key, claim, lastSeq, turnId, turnKey } of found) {
    const target = targets.get(id) ?? { key, claim, lastSeq, turnKeys: new Map() };
    if (turnId !== null) target.turnKeys.set(turnId, turnKey);
    targets.set(id, target);
  }
  return targets;
}

function patchColumns({ acknowledged, conversation, options, grants }: SessionPatch): SessionUpdate {
  return {
    ...(acknowledged && { pending: 0 }),
    ...(conversation && { native_id: conversation.nativeId, resume_state: JSON.stringify(conversation.state) ?? null }),
    ...(options && { options: JSON.stringify(options.plain), sealed: options.sealed }),
    ...(grants && { grants: JSON.stringify(grants) }),
  };
}

/** Applies an event to the turn and request rows, and gives the change to its session's row. Most events have none. */
function project(db: Db, target: Target, event: ReinsEvent): Promise<SessionUpdate> | SessionUpdate | undefined {
  switch (event.type) {
    case 'session.ready':
      return { state: 'idle' };
    case 'session.closed':
      return { state: 'closed', holder: null, claim: null };
    case 'session.retired':
      return { state: 'retired', holder: null, claim: null };
    case 'turn.queued':
      return insertTurn(db, target, event);
    case 'request.created':
    case 'request.resolved':
    case 'request.expired':
      return projectRequest(db, target, event);
    default:
      return event.type === 'turn.started' || isTerminal(event) ? updateTurn(db, target, event) : undefined;
  }
}

async function insertTurn(db: Db, target: Target, event: ReinsEvent<'turn.queued'>): Promise<SessionUpdate> {
  const id = event.turnId as string;
  const { key } = await db
    .insertInto('turns')
    .values({ session_key: target.key, id, seq: event.seq, input: JSON.stringify(event.data), started: 0 })
    .returning('key')
    .executeTakeFirstOrThrow();
  target.turnKeys.set(id, key);
  return { state: 'busy' };
}

async function updateTurn(db: Db, target: Target, event: ReinsEvent): Promise<SessionUpdate> {
  const ended = isTerminal(event);
  await db
    .updateTable('turns')
    .set(ended ? { end_seq: event.seq, outcome: JSON.stringify(event.data) } : { started: 1 })
    .where('session_key', '=', target.key)
    .where('id', '=', event.turnId)
    .execute();
  return ended ? { state: 'idle' } : {};
}

async function projectRequest(
  db: Db,
  target: Target,
  event: ReinsEvent<'request.created' | 'request.resolved' | 'request.expired'>,
): Promise<SessionUpdate> {
  const { id } = event.data;
  if (event.type === 'request.created') {
    const request = JSON.stringify(event.data);
    await db
      .insertInto('requests')
      .values({ session_key: target.key, id, turn_id: event.data.turnId, status: 'pending', request })
      .execute();
  } else {
    await db
      .updateTable('requests')
      .set(
        event.type === 'request.resolved'
          ? { status: 'resolved', response: JSON.stringify(event.data.response) }
          : { status: 'expired' },
      )
      .where('id', '=', id)
      .execute();
  }
  return {};
}
