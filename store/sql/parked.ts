import type { Claim, SessionPatch } from '../store.js';
import { announce } from './announce.js';
import type { Db } from './schema.js';

// A response that continues a turn resolves its request in the commit that queues the new turn. Until then the owner
// keeps its token in the request's `response`, so a reservation ends with the claim, however that ends.
// Each function runs in a transaction that has locked the session.

/** See `Store.reserve`. */
export async function reserveParked(db: Db, { sessionId, token }: Claim, id: string): Promise<boolean> {
  if ((await tokenOf(db, sessionId)) !== token) return false;
  const { numUpdatedRows } = await db
    .updateTable('requests')
    .set({ response: JSON.stringify(token) })
    .where((eb) => eb.and({ id, status: 'parked' }))
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** Ends the reservations of a session whose requests are still parked. */
export async function unreserveParked(db: Db, sessionKey: number): Promise<void> {
  await db
    .updateTable('requests')
    .set({ response: null })
    .where((eb) => eb.and({ session_key: sessionKey, status: 'parked' }))
    .execute();
}

/** See `Store.dismiss`. */
export async function dismissParked(db: Db, sessionId: string, id: string): Promise<boolean> {
  announce(db, 'workflow');
  const reserved = JSON.stringify(await tokenOf(db, sessionId));
  const { numUpdatedRows } = await db
    .updateTable('requests')
    .set({ status: 'resolved', response: JSON.stringify({ type: 'cancel' }) })
    .where((eb) => eb.and({ id, status: 'parked' }))
    .where((eb) => eb.or([eb('response', 'is', null), eb('response', '!=', reserved)]))
    .executeTakeFirstOrThrow();
  return numUpdatedRows > 0;
}

/** See `SessionPatch.unsealed`. */
export async function replaceContinuation(
  db: Db,
  session_key: number,
  { turnId: id, input }: NonNullable<SessionPatch['unsealed']>,
): Promise<void> {
  const data = JSON.stringify(input);
  const { seq } = await db
    .updateTable('turns')
    .set({ input: data })
    .where((eb) => eb.and({ session_key, id }))
    .returning('seq')
    .executeTakeFirstOrThrow();
  await db
    .updateTable('events')
    .set({ data })
    .where((eb) => eb.and({ session_key, seq }))
    .execute();
  await db
    .updateTable('requests')
    .set({ response: JSON.stringify(input.continues?.response) })
    .where((eb) => eb.and({ id: input.continues?.request.id ?? '', status: 'resolved' }))
    .execute();
}

async function tokenOf(db: Db, sessionId: string): Promise<string | null> {
  const session = await db.selectFrom('sessions').select('claim').where('id', '=', sessionId).executeTakeFirst();
  return session?.claim ?? null;
}
