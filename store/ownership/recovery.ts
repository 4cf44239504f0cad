import { randomUUID } from 'node:crypto';
import {
  type EventDraft,
  NO_USAGE,
  type OutcomeData,
  ReinsError,
  type ReinsEvent,
} from '../../machines/contract/index.js';
import { MAX_UNWRITTEN_EVENTS } from '../journal/write-buffer.js';
import { append } from '../sql/append.js';
import { readProgress, readRequests, readSession, readTurn, readWaitingTurns } from '../sql/queries.js';
import type { Db } from '../sql/schema.js';
import type { Claim, ReleaseReason, SessionPatch, StoredSession } from '../store.js';

// What is done to a session in the place of an owner. Each function runs in a transaction that has locked the session.

/** An event to append, and its turn. */
export type Draft = [turnId: string | null, event: EventDraft];

/**
 * Ends a claim whose owner will write no more. After `lostEvents`, the seq skips every number that the owner can have
 * shown to a subscriber without storing it. Turns that were never sent go on waiting.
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
  if (!lostEvents && (state === 'closed' || state === 'retired')) return giveUp(db, claim, state);
  const closed: Draft = [null, { type: 'session.closed', data: { reason: lostEvents ? 'host_died' : 'closed' } }];
  const lastSeq = session.lastSeq + (lostEvents ? 2 * MAX_UNWRITTEN_EVENTS : 0);
  await appendAfter(db, holder, claim, { lastSeq }, [...(await interrupt(db, session)), closed]);
}

/** Ends a turn that waits in a session which nobody holds. */
export async function endWaitingTurn(
  db: Db,
  holder: string,
  { sessionId, turnId }: { sessionId: string; turnId: string },
  outcome: OutcomeData,
): Promise<'ended' | 'held' | 'over'> {
  const [session, turn] = [await readSession(db, sessionId), await readTurn(db, sessionId, turnId)];
  if (!session || !turn || turn.end) return 'over';
  if (session.info.live) return 'held';
  const { postponed } = (await readWaitingTurns(db, sessionId)).find(({ id }) => id === turnId) ?? {};
  const data = postponed ? { ...outcome, usage: postponed.usage, denied: postponed.denied } : outcome;
  await appendUnheld(db, holder, session, [turnId, { type: `turn.${data.status}`, data } as EventDraft]);
  return 'ended';
}

/** Appends the event that settles a parked request. False if the session is held, or the request is not parked. */
export async function settleUnheld(
  db: Db,
  holder: string,
  { sessionId, requestId, at }: { sessionId: string; requestId: string | undefined; at: number },
  draft: Draft,
): Promise<boolean> {
  const session = await readSession(db, sessionId);
  const parked = await readRequests(db, { id: requestId, status: 'parked' });
  if (!session || session.info.live || parked.length === 0) return false;
  await appendUnheld(db, holder, session, draft, at);
  return true;
}

async function appendUnheld(
  db: Db,
  holder: string,
  { info, lastSeq }: StoredSession,
  draft: Draft,
  at?: number,
): Promise<void> {
  const claim = { sessionId: info.id, token: randomUUID() };
  await db.updateTable('sessions').set({ claim: claim.token }).where('id', '=', info.id).execute();
  await appendAfter(db, holder, claim, { lastSeq, at }, [draft]);
  await giveUp(db, claim, info.state);
}

/** Ends a claim with no closing event. */
export async function giveUp(
  db: Db,
  { sessionId, token }: Claim,
  state: StoredSession['info']['state'],
): Promise<void> {
  await db
    .updateTable('sessions')
    .set({ holder: null, claim: null, state })
    .where((eb) => eb.and({ id: sessionId, claim: token }))
    .execute();
}

/** Numbers some events on from `lastSeq`, and writes them. */
export async function appendAfter(
  db: Db,
  holder: string,
  claim: Claim,
  { lastSeq, at = Date.now(), patch = {} }: { lastSeq: number; at?: number; patch?: SessionPatch },
  drafts: Draft[],
): Promise<void> {
  const header = { sessionId: claim.sessionId, at };
  const events = drafts.map(
    ([turnId, draft], index): ReinsEvent => ({ seq: lastSeq + index + 1, ...header, turnId, ...draft }),
  );
  await append(db, holder, [{ claim, events, patch }]);
}

async function interrupt(db: Db, { info, resumable }: StoredSession): Promise<Draft[]> {
  const { id: sessionId, turnId, nativeId } = info;
  const progress = turnId === undefined ? undefined : await readProgress(db, sessionId, turnId);
  if (turnId === undefined || !progress) return [];
  const pending = await readRequests(db, { sessionId, turnId, status: 'pending' });
  const { text = '', usage = NO_USAGE, denied = [], cancelling } = progress;
  const error = new ReinsError(
    cancelling ? 'cancelled' : 'interrupted',
    `The host stopped before it stored the end of this${cancelling ? ' cancelled' : ''} turn. The prompt was not sent again: ` +
      'check the workspace, then continue with openSession().',
    { uncertain: true },
  ).toJSON();
  const settle = (id: string): EventDraft =>
    resumable
      ? { type: 'request.parked', data: { id } }
      : { type: 'request.expired', data: { id, reason: 'turn_ended' } };
  return [
    ...pending.map(({ id }): Draft => [turnId, settle(id)]),
    [turnId, { type: 'turn.interrupted', data: { status: 'interrupted', text, usage, denied, nativeId, error } }],
  ];
}
