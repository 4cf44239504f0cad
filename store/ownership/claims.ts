import type { Insertable } from 'kysely';
import { noSuchSession, sessionExists, sessionOwned } from '../errors.js';
import type { Locks } from '../sql/backend.js';
import { escapeText } from '../sql/escape-text.js';
import { heldByOf } from '../sql/listing.js';
import { prepared } from '../sql/prepared.js';
import { readSession } from '../sql/queries.js';
import type { Db, Schema } from '../sql/schema.js';
import type { Claim, NewSession, StoredSession } from '../store.js';

// Each function runs in a transaction that has locked the session, if it is stored.

const selectKey = prepared((db: Db, id: string) => db.selectFrom('sessions').select('key').where('id', '=', id));

const insertUnlessTaken = prepared((db: Db, row: Insertable<Schema['sessions']>) =>
  db
    .insertInto('sessions')
    .values(row)
    .onConflict((conflict) => conflict.column('id').doNothing()),
);

/** Inserts and claims a new session. */
export async function createSession(
  db: Db,
  locks: Locks,
  holder: string,
  claim: Claim,
  session: NewSession,
): Promise<void> {
  await locks.name(db, 'session', session.id);
  const [taken] = await selectKey(db, session.id);
  if (taken) throw sessionExists(session.id);
  await refuseHeldConversation(db, locks, session);
  await insertSession(db, holder, claim, session);
}

/** Inserts a session's row, marked pending, unless it is there already. */
export async function insertSession(db: Db, holder: string, claim: Claim, session: NewSession): Promise<void> {
  const { id, agent, kind, cwd, owner, org, options, createdAt } = session;
  await insertUnlessTaken(db, {
    id,
    agent,
    kind,
    cwd,
    owner,
    org,
    holder,
    claim: claim.token,
    traces: JSON.stringify(claim.traces),
    resumable: 0,
    state: 'idle',
    pending: 1,
    native_id: session.nativeId && escapeText(session.nativeId),
    thread_id: session.threadId,
    metadata: JSON.stringify(session.metadata),
    options: JSON.stringify(options.plain),
    sealed: options.sealed,
    grants: '[]',
    created_at: createdAt,
    updated_at: createdAt,
    changed_at: createdAt,
  });
}

/** Claims a stored session that nobody holds. */
export async function claimSession(
  db: Db,
  locks: Locks,
  holder: string,
  { sessionId, token, traces }: Claim,
): Promise<StoredSession> {
  const session = await readUnheld(db, sessionId);
  await refuseHeldConversation(db, locks, session.info);
  await db
    .updateTable('sessions')
    .set({ holder, claim: token, traces: JSON.stringify(traces) ?? null })
    .where('id', '=', sessionId)
    .execute();
  return session;
}

/** A stored session that nobody holds. */
export async function readUnheld(db: Db, sessionId: string): Promise<StoredSession> {
  const session = await readSession(db, sessionId);
  if (!session) throw noSuchSession(sessionId);
  if (session.info.live) throw sessionOwned(sessionId, session.info.heldBy);
  return session;
}

/** Two sessions can name one conversation through `resume`, and two processes on it would corrupt it. */
async function refuseHeldConversation(
  db: Db,
  locks: Locks,
  { kind, nativeId }: { kind: string; nativeId?: string },
): Promise<void> {
  if (nativeId === undefined) return;
  await locks.name(db, 'conversation', kind, nativeId);
  const other = await db
    .selectFrom('sessions')
    .select(['id', 'holder', 'traces'])
    .where((eb) => eb.and({ kind, native_id: escapeText(nativeId) }))
    .where('holder', 'is not', null)
    .executeTakeFirst();
  if (other) throw sessionOwned(other.id, heldByOf(other));
}
