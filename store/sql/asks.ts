import { randomUUID } from 'node:crypto';
import { ASK_KIND, type EventDraft, NO_USAGE, type Request, type Response } from '../../machines/contract/index.js';
import { sessionExists } from '../errors.js';
import { insertSession } from '../ownership/claims.js';
import { appendAfter, type Draft, giveUp } from '../ownership/recovery.js';
import type { AskEnd, NewAsk } from '../store.js';
import { announce } from './announce.js';
import { readRequests, readSession } from './queries.js';
import type { Db } from './schema.js';

// A question to a person is stored as a session of one turn and one request, with no agent. So the inbox, transcripts and
// pruning treat it as they do any request. Each write runs in a transaction that has locked the session.

/** See `Store.openAsk`. */
export async function openAsk(db: Db, holder: string, { request, owner, heldBy, at }: NewAsk): Promise<Request> {
  const { sessionId, turnId } = request;
  const known = await readSession(db, sessionId);
  if (known && known.info.kind !== ASK_KIND) throw sessionExists(sessionId);
  if (known) return (await readRequests(db, { sessionId }))[0] as Request;

  const claim = { sessionId, token: randomUUID(), traces: heldBy };
  const options = { plain: { permissions: 'read-only' }, sealed: null };
  const session = { id: sessionId, agent: ASK_KIND, kind: ASK_KIND, cwd: '', owner, options, createdAt: at };
  await insertSession(db, holder, claim, session);
  const drafts: Draft[] = [
    [turnId, { type: 'turn.queued', data: { prompt: request.title ?? '' } }],
    [turnId, { type: 'turn.started', data: {} }],
    [turnId, { type: 'request.created', data: request }],
  ];
  await appendAfter(db, holder, claim, { lastSeq: 0, at, patch: { acknowledged: true } }, drafts);
  if (!heldBy) await giveUp(db, claim, 'busy');
  return request;
}

/** See `Store.settleAsk`. */
export async function settleAsk(
  db: Db,
  holder: string,
  sessionId: string,
  response: Response | undefined,
  at: number,
): Promise<boolean> {
  const session = await readSession(db, sessionId);
  const [request] = await readRequests(db, { sessionId, status: 'pending' });
  if (!request || session?.info.kind !== ASK_KIND) return false;
  const { id, turnId } = request;
  announce(db, 'ask');
  const status = response && response.type !== 'cancel' ? 'completed' : 'cancelled';
  const settled: EventDraft = response
    ? { type: 'request.resolved', data: { id, response } }
    : { type: 'request.expired', data: { id, reason: 'withdrawn' } };
  const claim = { sessionId, token: randomUUID() };
  await db.updateTable('sessions').set({ claim: claim.token }).where('id', '=', sessionId).execute();
  await appendAfter(db, holder, claim, { lastSeq: session.lastSeq, at }, [
    [turnId, settled],
    [turnId, { type: `turn.${status}`, data: { status, text: '', usage: NO_USAGE, denied: [] } }],
    [null, { type: 'session.closed', data: { reason: 'closed' } }],
  ]);
  return true;
}

/** See `Store.settledAsks`. */
export async function readSettledAsks(db: Db, requestIds: string[]): Promise<AskEnd[]> {
  const pending = await db.selectFrom('requests').select('id').where('status', '=', 'pending').execute();
  const open = new Set(pending.map(({ id }) => id));
  const ends: AskEnd[] = [];
  for (const id of requestIds.filter((id) => !open.has(id))) {
    const row = await db.selectFrom('requests').select('response').where('id', '=', id).executeTakeFirst();
    ends.push({ id, response: row?.response ? JSON.parse(row.response) : undefined });
  }
  return ends;
}
