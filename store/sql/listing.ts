import { type Expression, type RawBuilder, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { ASK_KIND } from '../../machines/contract/index.js';
import type { HeldBy, SessionFilter, SessionInfo } from '../store.js';
import { cursorAt, positionOf } from './cursor.js';
import { unescapeText } from './escape-text.js';
import type { Db, Schema, SessionRow } from './schema.js';

/** Whether the `sessions` row in scope has a request that waits for a response. */
export const hasOpenRequest = sql<SqlBool>`exists (select 1 from requests where session_key = sessions.key and status in ('pending', 'parked'))`;

/** Whether the `sessions` row in scope has a turn that has not ended. */
export const hasOpenTurn = sql<SqlBool>`exists (select 1 from turns where session_key = sessions.key and end_seq is null)`;

const openTurnOf = sql<
  string | null
>`(select id from turns where session_key = sessions.key and end_seq is null order by phase desc, seq limit 1)`;

const postponedOf = sql<
  string | null
>`(select max(postponed) from turns where session_key = sessions.key and end_seq is null)`;

type InfoRow = SessionRow & { turnId: string | null; postponed: string | null; needsInput: SqlBool };

/** Whether a column starts with some text. `like` would ignore case, and take `_` and `%` for wildcards. */
export function startsWith(column: string, prefix: string): Expression<SqlBool> {
  return sql`substr(${sql.ref(column)}, 1, ${[...prefix].length}) = ${prefix}`;
}

/** The sessions whose start has been acknowledged. */
export function acknowledged(db: Db): SelectQueryBuilder<Schema, 'sessions', InfoRow> {
  return db
    .selectFrom('sessions')
    .selectAll()
    .select([openTurnOf.as('turnId'), postponedOf.as('postponed'), hasOpenRequest.as('needsInput')])
    .where('pending', '=', 0);
}

/** A page of the sessions that match a filter. */
export async function readSessions(db: Db, filter: SessionFilter): Promise<SessionInfo[]> {
  const { idPrefix, threadId, turnId, needsInput, limit, after, ...columns } = filter;
  let query = acknowledged(db).where((eb) => eb.and({ ...columns, thread_id: threadId }));
  if (idPrefix !== undefined) query = query.where(startsWith('id', idPrefix));
  else if (columns.id === undefined) query = query.where('kind', '!=', ASK_KIND);
  if (turnId !== undefined)
    query = query.where('key', 'in', db.selectFrom('turns').select('session_key').where('id', '=', turnId));
  if (needsInput !== undefined) {
    const open = db.selectFrom('requests').select('session_key').where('status', 'in', ['pending', 'parked']);
    query = query.where('key', needsInput ? 'in' : 'not in', open);
  }
  if (after !== undefined) query = query.where(sql<SqlBool>`(updated_at, key) < (${sql.join(positionOf(after))})`);
  if (limit !== undefined) query = query.limit(limit);
  const rows = await query
    .select([
      totalOf('input_tokens').as('inputTokens'),
      totalOf('output_tokens').as('outputTokens'),
      totalOf('cached_tokens').as('cachedInputTokens'),
      totalOf('cost_usd').as('costUsd'),
    ])
    .orderBy('updated_at', 'desc')
    .orderBy('key', 'desc')
    .execute();
  return rows.map(({ inputTokens, outputTokens, cachedInputTokens, costUsd, ...row }) => {
    const tokens = {
      inputTokens: inputTokens ?? 0,
      outputTokens: outputTokens ?? 0,
      cachedInputTokens: cachedInputTokens ?? 0,
    };
    return { ...toInfo(row), usage: { ...tokens, ...(costUsd !== null && { costUsd }) } };
  });
}

/** The sum over the turns of the `sessions` row in scope. */
function totalOf(column: keyof Schema['turns']): RawBuilder<number | null> {
  return sql`(select sum(${sql.ref(column)}) from turns where session_key = sessions.key)`;
}

/** Who holds a row. Its traces outlast the claim. */
export function heldByOf({ holder, traces }: Pick<SessionRow, 'holder' | 'traces'>): HeldBy | undefined {
  if (holder === null || traces === null) return undefined;
  const { pid, hostname } = JSON.parse(traces) as HeldBy;
  return { pid, hostname };
}

/** What a listing shows of a row. */
export function toInfo(row: InfoRow): SessionInfo {
  const { id, agent, kind, state, cwd, owner, org, turnId } = row;
  const metadata: unknown = row.metadata === null ? null : JSON.parse(row.metadata);
  const { permissions, model = null, place, executor, cwd: source } = JSON.parse(row.options);
  const { since, resetsAt } = JSON.parse(row.postponed ?? '{}');
  const sourceCwd = place?.worktree ? source : null;
  const optional = Object.entries({
    sourceCwd,
    sandboxed: executor?.type === 'sandbox' || null,
    model,
    heldBy: heldByOf(row) ?? null,
    nativeId: row.native_id && unescapeText(row.native_id),
    turnId,
    postponed: since === undefined ? null : { since, ...(resetsAt && { resetsAt }) },
    threadId: row.thread_id,
    owner,
    org,
    metadata,
  });
  return {
    id,
    agent,
    kind,
    state,
    live: row.holder !== null,
    needsInput: Boolean(row.needsInput),
    cwd,
    permissions,
    ...Object.fromEntries(optional.filter(([, value]) => value !== null)),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    cursor: cursorAt(row.updated_at, row.key),
  };
}
