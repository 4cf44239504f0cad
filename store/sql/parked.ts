import type { SessionPatch } from '../store.js';
import { announce } from './announce.js';
import type { Db } from './schema.js';

/** Applies `request.dismissed`. */
export async function dismissParked(db: Db, id: string): Promise<void> {
  announce(db, 'workflow');
  await db
    .updateTable('requests')
    .set({ status: 'resolved', response: JSON.stringify({ type: 'cancel' }) })
    .where((eb) => eb.and({ id, status: 'parked' }))
    .execute();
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
