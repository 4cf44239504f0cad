import { ReinsError } from '../machines/errors.js';
import { type EventDraft, NO_USAGE, type ReinsEvent } from '../machines/events.js';
import { append } from './append.js';
import { readRequests, readSession } from './queries.js';
import type { Db } from './schema.js';
import type { Claim, ReleaseReason, StoredSession } from './store.js';
import { MAX_UNWRITTEN_EVENTS } from './write-buffer.js';

/**
 * Ends a claim whose owner will write no more, inside the caller's transaction. After `lostEvents`, the seq skips
 * every number that the owner can have shown to a subscriber without storing it.
 */
export async function settleClaim(db: Db, holder: string, claim: Claim, reason: ReleaseReason): Promise<void> {
  const lostEvents = reason === 'lostEvents';
  const held = { id: claim.sessionId, claim: claim.token };
  await db
    .deleteFrom('sessions')
    // The write that clears the mark may have landed just as the start was given up.
    .where((eb) => eb.and(reason === 'notStarted' ? held : { ...held, pending: 1 }))
    .execute();
  const session = await readSession(db, claim.sessionId);
  if (!session) return;
  const { state } = session.info;
  if (!lostEvents && (state === 'closed' || state === 'retired')) {
    await db
      .updateTable('sessions')
      .set({ holder: null, claim: null })
      .where((eb) => eb.and(held))
      .execute();
    return;
  }
  let seq = session.lastSeq + (lostEvents ? 2 * MAX_UNWRITTEN_EVENTS : 0);
  const stamp = (turnId: string | null, draft: EventDraft): ReinsEvent => ({
    seq: ++seq,
    sessionId: claim.sessionId,
    turnId,
    at: Date.now(),
    ...draft,
  });
  const { turnId } = session.info;
  const events =
    turnId === undefined ? [] : (await interrupt(db, session, turnId)).map((draft) => stamp(turnId, draft));
  events.push(stamp(null, { type: 'session.closed', data: { reason: lostEvents ? 'host_died' : 'closed' } }));
  await append(db, holder, [{ claim, events, patch: {} }]);
}

async function interrupt(db: Db, { info }: StoredSession, turnId: string): Promise<EventDraft[]> {
  const pending = await readRequests(db, { sessionId: info.id, turnId, status: 'pending' });
  const error = new ReinsError(
    'interrupted',
    'The host stopped before it stored the end of this turn. The prompt was not sent again: ' +
      'check the workspace, then continue with openSession().',
    { uncertain: true },
  ).toJSON();
  return [
    ...pending.map(({ id }): EventDraft => ({ type: 'request.expired', data: { id, reason: 'turn_ended' } })),
    {
      type: 'turn.interrupted',
      data: { status: 'interrupted', text: '', usage: NO_USAGE, denied: [], nativeId: info.nativeId, error },
    },
  ];
}
