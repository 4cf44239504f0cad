import { noSuchSession } from '../errors.js';
import { announce } from '../sql/announce.js';
import type { Db } from '../sql/schema.js';
import type { Message } from '../store.js';

// Calls from one process to the owner of a session in another.

/** Leaves a message, and gives its key. */
export async function postMessage(db: Db, sessionId: string, body: unknown): Promise<number> {
  const session = await db.selectFrom('sessions').select('key').where('id', '=', sessionId).executeTakeFirst();
  if (!session) throw noSuchSession(sessionId);
  announce(db, 'call');
  const values = { session_key: session.key, body: JSON.stringify(body) };
  return (await db.insertInto('messages').values(values).returning('key').executeTakeFirstOrThrow()).key;
}

/** The unanswered messages for a holder's sessions, oldest first. */
export async function readMessages(db: Db, holder: string): Promise<Message[]> {
  const rows = await db
    .selectFrom('messages')
    .select(({ selectFrom }) => [
      'key',
      'body',
      selectFrom('sessions')
        .select('id')
        .whereRef('sessions.key', '=', 'session_key')
        .where('holder', '=', holder)
        .as('sessionId'),
    ])
    .where('result', 'is', null)
    .orderBy('key')
    .execute();
  return rows.flatMap(({ key, body, sessionId }) =>
    sessionId === null ? [] : { key, sessionId, body: JSON.parse(body) },
  );
}

/** The answer to a message, if it has one. */
export async function readResult(db: Db, key: number): Promise<unknown> {
  const row = await db.selectFrom('messages').select('result').where('key', '=', key).executeTakeFirst();
  return row?.result ? JSON.parse(row.result) : undefined;
}
