import type { Updateable } from 'kysely';
import { isTerminal, type ReinsEvent, type TurnInput, type Usage } from '../../machines/contract/index.js';
import { isActivity } from '../activity.js';
import type { Charge } from '../budget-store.js';
import { isRun } from '../journal/delta-run.js';
import { insertSession } from '../ownership/claims.js';
import type { SessionPatch, SessionWrite } from '../store.js';
import { announce } from './announce.js';
import {
  advanceTurn,
  expireParked,
  insertEvents,
  insertWaitingTurn,
  selectOpenTurns,
  updateSession,
  updateTurnRow,
} from './append-statements.js';
import { markRewound, writeCheckpoints } from './checkpoints.js';
import { escapeText } from './escape-text.js';
import { toRow } from './event-rows.js';
import { gistColumn } from './gists.js';
import { joinRuns } from './join-runs.js';
import { packTurn } from './packs.js';
import { dismissParked, replaceContinuation } from './parked.js';
import { type Db, type EventRow, PHASE, type Schema } from './schema.js';
import { addCharges } from './spending.js';
import { inputColumn } from './turn-input.js';
import { writeUsageLimit } from './usage-limits.js';

type SessionUpdate = Updateable<Schema['sessions']>;

/** A session that this commit writes to. `turnKeys` has its turns that are still open, by id. */
interface Target {
  key: number;
  claim: string | null;
  gist: string | null;
  lastSeq: number;
  turnKeys: Map<string, number>;
  openTurns: number;
}

/** Keeps a statement well under SQLite's limit on parameters. */
const ROWS_PER_INSERT = 1_000;
/** A turn with fewer has too few rows to pack or join. */
const MANY_EVENTS = 40;

/**
 * Writes events, and the rows that follow from them, inside the caller's transaction. Returns the stale tokens,
 * among them those of the sessions in `lapsed`. A commit of deltas alone costs two statements, however many sessions it serves.
 */
export async function append(db: Db, holder: string, writes: SessionWrite[], lapsed: string[] = []): Promise<string[]> {
  for (const { claim, patch } of writes) if (patch.create) await insertSession(db, holder, claim, patch.create);
  const targets = await findTargets(db, writes);
  for (const id of lapsed) targets.delete(id);
  const stale: string[] = [];
  const rows: EventRow[] = [];
  const charged: Charge[] = [];
  for (const { claim, events, charges, patch } of writes) {
    const target = targets.get(claim.sessionId);
    if (target?.claim !== claim.token) {
      stale.push(claim.token);
      continue;
    }
    const fresh = events.filter((event) => event.seq > target.lastSeq);
    const update = patchColumns(patch);
    const { key: session_key } = target;
    for (const event of fresh) {
      const projected = !isRun(event) && project(db, target, event);
      if (projected) Object.assign(update, await projected, { changed_at: event.at });
      if (isActivity(event)) update.updated_at = event.at;
      const charge = charges?.get(event.seq);
      if (charge) charged.push(charge);
      rows.push(toRow(event, target.key, target.turnKeys.get(event.turnId ?? '') ?? null));
    }
    if (patch.unsealed) await replaceContinuation(db, target.key, patch.unsealed);
    if (patch.checkpoints) await writeCheckpoints(db, target.key, patch.checkpoints);
    if (patch.dispatched !== undefined)
      await advanceTurn(db, [{ session_key, id: patch.dispatched }, PHASE.dispatched]);
    if (patch.cancelling !== undefined)
      await advanceTurn(db, [{ session_key, id: patch.cancelling }, PHASE.cancelling]);
    if (patch.denied) await noteDenied(db, target, patch.denied);
    if (patch.limit) await writeUsageLimit(db, patch.limit);
    if (Object.keys(update).length > 0) await updateSession(db, [target.key, update]);
  }
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT)
    await insertEvents(db, rows.slice(start, start + ROWS_PER_INSERT));
  if (charged.length > 0) await addCharges(db, charged);
  return stale;
}

async function findTargets(db: Db, writes: SessionWrite[]): Promise<Map<string, Target>> {
  const ids = writes.map(({ claim }) => claim.sessionId);
  const found = await selectOpenTurns(db, ids);
  const targets = new Map<string, Target>();
  for (const { id, key, claim, gist, lastSeq, turnId, turnKey } of found) {
    const target = targets.get(id) ?? { key, claim, gist, lastSeq, turnKeys: new Map(), openTurns: 0 };
    if (turnId !== null) target.openTurns = target.turnKeys.set(turnId, turnKey).size;
    targets.set(id, target);
  }
  return targets;
}

function patchColumns({ acknowledged, conversation, options, place, resumable, grants }: SessionPatch): SessionUpdate {
  return {
    ...(acknowledged && { pending: 0 }),
    ...(conversation === null && { native_id: null, resume_state: null }),
    ...(conversation && {
      native_id: escapeText(conversation.nativeId),
      resume_state: JSON.stringify(conversation.state) ?? null,
    }),
    ...(options && { options: JSON.stringify(options.plain), sealed: options.sealed }),
    ...(place && { cwd: place.cwd, home: place.home ?? null }),
    ...(resumable !== undefined && { resumable: resumable ? 1 : 0 }),
    ...(grants && { grants: JSON.stringify(grants) }),
  };
}

/** Applies an event to the turn and request rows, and gives the change to its session's row. Most events have none. */
function project(db: Db, target: Target, event: ReinsEvent): Promise<SessionUpdate> | SessionUpdate | undefined {
  switch (event.type) {
    case 'session.ready':
      return restingAs(target, 'idle');
    case 'session.asleep':
      return restingAs(target, 'asleep');
    case 'session.rewound':
      return noteRewind(db, target, event);
    case 'session.closed':
      return { state: 'closed', holder: null, claim: null };
    case 'session.retired':
      return { state: 'retired', holder: null, claim: null };
    case 'turn.queued':
      return insertTurn(db, target, event);
    case 'turn.postponed':
      return postponeTurn(db, target, event);
    case 'usage':
      return noteUsage(db, target, event);
    case 'request.created':
    case 'request.resolved':
    case 'request.expired':
    case 'request.parked':
      return projectRequest(db, target, event);
    case 'request.dismissed':
      return dismissParked(db, event.data.id).then(() => ({}));
    default:
      return event.type === 'turn.started' || isTerminal(event) ? updateTurn(db, target, event) : undefined;
  }
}

async function insertTurn(db: Db, target: Target, event: ReinsEvent<'turn.queued'>): Promise<SessionUpdate> {
  const id = event.turnId as string;
  const [row] = await insertWaitingTurn(db, {
    session_key: target.key,
    id,
    seq: event.seq,
    input: inputColumn(event.data),
  });
  target.turnKeys.set(id, row?.key as number);
  target.openTurns++;
  await settleParked(db, target, event.data);
  target.gist ??= gistColumn(event.data);
  return { state: 'busy', gist: target.gist };
}

async function updateTurn(db: Db, target: Target, event: ReinsEvent): Promise<SessionUpdate> {
  const ended = isTerminal(event);
  const own = { session_key: target.key, id: event.turnId as string };
  const columns = ended
    ? { end_seq: event.seq, outcome: JSON.stringify(event.data), postponed: null, ...usageColumns(event.data.usage) }
    : { phase: PHASE.started };
  const [turn] = await updateTurnRow(db, [own, columns]);
  if (ended && turn && event.seq - turn.seq > MANY_EVENTS) {
    await packTurn(db, target.key, turn);
    await joinRuns(db, target.key, turn);
  }
  if (ended) target.openTurns--;
  // A turn that was queued before a request was parked is a new prompt too.
  else await settleParked(db, target, {});
  if (ended && event.data.parkedAgain) await parkAgain(db, event.data.parkedAgain);
  return restingAs(target, 'idle');
}

async function postponeTurn(db: Db, target: Target, event: ReinsEvent<'turn.postponed'>): Promise<SessionUpdate> {
  const own = { session_key: target.key, id: event.turnId as string };
  await updateTurnRow(db, [own, { postponed: JSON.stringify(event.data) }]);
  return {};
}

/** A parked request is of the latest turn, whose work a rewind takes back. */
async function noteRewind(db: Db, target: Target, { data }: ReinsEvent<'session.rewound'>): Promise<SessionUpdate> {
  await markRewound(db, target.key, data);
  await settleParked(db, target, {});
  return {};
}

async function noteUsage(db: Db, target: Target, { turnId, data }: ReinsEvent<'usage'>): Promise<SessionUpdate> {
  if (turnId !== null && target.turnKeys.has(turnId))
    await updateTurnRow(db, [{ session_key: target.key, id: turnId }, usageColumns(data)]);
  return {};
}

async function noteDenied(
  db: Db,
  { key }: Target,
  { turnId, denied }: NonNullable<SessionPatch['denied']>,
): Promise<void> {
  await db
    .updateTable('turns')
    .set({ outcome: JSON.stringify({ denied }) })
    .where((eb) => eb.and({ session_key: key, id: turnId }))
    .where('end_seq', 'is', null)
    .execute();
}

/** A value that is no number would spoil a commit that other sessions share. */
function usageColumns({ inputTokens, outputTokens, cachedInputTokens, costUsd }: Usage): Updateable<Schema['turns']> {
  const count = (value: unknown): number | null => (typeof value === 'number' ? value : null);
  return {
    input_tokens: count(inputTokens),
    output_tokens: count(outputTokens),
    cached_tokens: count(cachedInputTokens),
    cost_usd: count(costUsd),
  };
}

async function parkAgain(db: Db, requestId: string): Promise<void> {
  await db.updateTable('requests').set({ status: 'parked', response: null }).where('id', '=', requestId).execute();
}

function restingAs({ openTurns }: Target, state: 'idle' | 'asleep'): SessionUpdate {
  return { state: openTurns > 0 ? 'busy' : state };
}

/** A new prompt expires what was parked, other than the request that it answers. */
async function settleParked(db: Db, target: Target, { continues }: Partial<TurnInput>): Promise<void> {
  if (continues) {
    announce(db, 'workflow');
    await db
      .updateTable('requests')
      .set({ status: 'resolved', response: JSON.stringify(continues.response) })
      .where((eb) => eb.and({ session_key: target.key, status: 'parked', id: continues.request.id }))
      .execute();
  }
  await expireParked(db, target.key);
}

async function projectRequest(
  db: Db,
  target: Target,
  event: ReinsEvent<'request.created' | 'request.resolved' | 'request.expired' | 'request.parked'>,
): Promise<SessionUpdate> {
  const { id } = event.data;
  // Some workflow may have begun or ceased to need input.
  announce(db, 'workflow');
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
          : { status: event.type === 'request.parked' ? 'parked' : 'expired' },
      )
      .where('id', '=', id)
      .execute();
  }
  return {};
}
