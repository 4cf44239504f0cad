import { setImmediate } from 'node:timers/promises';
import { type RawBuilder, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { liesWithin } from '../lies-within.js';
import { isFoundBy } from '../search.js';
import type { HeldBy, SessionFilter, SessionInfo } from '../store.js';
import { titleOf } from '../title.js';
import { cursorAt } from './cursor.js';
import { unescapeText } from './escape-text.js';
import { matching } from './matching.js';
import { type Place, readPlaces } from './places.js';
import type { Db, Schema, SessionRow } from './schema.js';

/** How many rows a long read takes before it lets other work run. SQLite answers without leaving the event loop. */
export const ROWS_PER_READ = 200;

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

/** The sessions whose start has been acknowledged. */
export function acknowledged(db: Db): SelectQueryBuilder<Schema, 'sessions', InfoRow> {
  return db
    .selectFrom('sessions')
    .selectAll()
    .select([openTurnOf.as('turnId'), postponedOf.as('postponed'), hasOpenRequest.as('needsInput')])
    .where('pending', '=', 0);
}

/**
 * A page of the sessions that match a filter. Their places are read first and their rows in steps, so that a long listing
 * holds up nothing, and misses no session that changes meanwhile.
 */
export async function readSessions(db: Db, filter: SessionFilter): Promise<SessionInfo[]> {
  const { limit = Number.POSITIVE_INFINITY, within, search = '' } = filter;
  const found: SessionInfo[] = [];
  for (let { after } = filter; ; await setImmediate()) {
    const places = await readPlaces(db, { ...filter, after });
    for (let start = 0; start < places.length; start += ROWS_PER_READ) {
      if (places.length > ROWS_PER_READ) await setImmediate();
      const infos = await readInfos(db, filter, places.slice(start, start + ROWS_PER_READ));
      found.push(...infos.filter((info) => (!within || liesWithin(info, within)) && isFoundBy(info, search)));
    }
    const last = places[limit - 1];
    if (!last || found.length >= limit) return found.slice(0, limit);
    after = cursorAt(last.updated_at, last.key);
  }
}

/** Those of the sessions at these places that still match. */
async function readInfos(db: Db, filter: SessionFilter, places: Place[]): Promise<SessionInfo[]> {
  const rows = await acknowledged(db)
    .select([
      totalOf('input_tokens').as('inputTokens'),
      totalOf('output_tokens').as('outputTokens'),
      totalOf('cached_tokens').as('cachedInputTokens'),
      totalOf('cost_usd').as('costUsd'),
    ])
    // As a condition, it could make the planner choose another index than the key's.
    .select((eb) => matching(filter)(eb).as('matches'))
    .where(
      'key',
      'in',
      places.map(({ key }) => key),
    )
    .execute();
  const byKey = new Map(rows.map((row) => [row.key, row]));
  return places.flatMap(({ key, updated_at }) => {
    const row = byKey.get(key);
    if (!row?.matches) return [];
    const usage = {
      inputTokens: row.inputTokens ?? 0,
      outputTokens: row.outputTokens ?? 0,
      cachedInputTokens: row.cachedInputTokens ?? 0,
      ...(row.costUsd !== null && { costUsd: row.costUsd }),
    };
    return Object.assign(toInfo({ ...row, updated_at }), { usage });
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
  const metadata = JSON.parse(row.metadata ?? 'null');
  const { permissions, model = null, place, executor, checkpoints, storedAgent, cwd: source } = JSON.parse(row.options);
  const { since, resetsAt } = JSON.parse(row.postponed ?? '{}');
  const sourceCwd = place?.worktree ? source : null;
  const optional = Object.entries({
    title: titleOf(metadata, row.gist === null ? undefined : unescapeText(row.gist)) ?? null,
    sourceCwd,
    onStoredAgent: storedAgent ? true : null,
    sandboxed: executor?.type === 'sandbox' || null,
    checkpoints: checkpoints || null,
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
    permissions: (row.holder !== null && JSON.parse(row.traces ?? '{}').mode) || permissions,
    ...Object.fromEntries(optional.filter(([, value]) => value !== null)),
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    cursor: cursorAt(row.updated_at, row.key),
  };
}
