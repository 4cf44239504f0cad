import { setImmediate } from 'node:timers/promises';
import { type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import type { SessionFilter } from '../store.js';
import { positionOf } from './cursor.js';
import { matching, matchingByIndex } from './matching.js';
import type { Db, Schema, SessionRow } from './schema.js';

/** Where a session stands in a listing. */
export type Place = Pick<SessionRow, 'key' | 'updated_at'>;

type Places = SelectQueryBuilder<Schema, 'sessions', Place>;

/** How many sessions one statement tries a filter on. */
const ROWS_PER_SCAN = 4_000;

/** The places of the sessions that may match a filter, latest first. A session that moves meanwhile is there once. */
export async function readPlaces(db: Db, filter: SessionFilter): Promise<Place[]> {
  const { id, after, limit } = filter;
  let all: Places = db
    .selectFrom('sessions')
    .select(['key', 'updated_at'])
    .orderBy('updated_at', 'desc')
    .orderBy('key', 'desc');
  if (after !== undefined) all = all.where(sql<SqlBool>`(updated_at, key) < (${sql.join(positionOf(after))})`);
  let wanted = all.where('pending', '=', 0).where(matching(filter));
  if (limit !== undefined) wanted = wanted.limit(limit);
  // A list of ids is shorter than a scan.
  const edge = id === undefined && (await lastOfScan(all.where(matchingByIndex(filter))));
  if (!edge) return wanted.execute();
  if (limit !== undefined) {
    const latest = await wanted.where(sql<SqlBool>`(updated_at, key) >= (${edge.updated_at}, ${edge.key})`).execute();
    if (latest.length === limit) return latest;
  }
  return (await scanByKey(db, wanted)).sort((a, b) => b.updated_at - a.updated_at || b.key - a.key).slice(0, limit);
}

/** Runs a query on one range of keys after another. A session's time may change between two statements, but not its key. */
async function scanByKey(db: Db, wanted: Places): Promise<Place[]> {
  const byKey = db.selectFrom('sessions').select(['key', 'updated_at']).orderBy('key');
  const places: Place[] = [];
  for (let after = 0; ; ) {
    await setImmediate();
    const last = await lastOfScan(byKey.where('key', '>', after));
    // With an open range, SQLite would rather walk the whole index of times than sort.
    const through = last?.key ?? Number.MAX_SAFE_INTEGER;
    places.push(...(await wanted.where('key', '>', after).where('key', '<=', through).execute()));
    if (!last) return places;
    after = last.key;
  }
}

/** Nothing if a query has fewer rows than a scan takes. */
function lastOfScan(query: Places): Promise<Place | undefined> {
  return query
    .offset(ROWS_PER_SCAN - 1)
    .limit(1)
    .executeTakeFirst();
}
