import { z } from 'zod';
import type { Request, RequestStatus } from '../../../machines/contract/index.js';
import { liesWithin } from '../../../store/lies-within.js';
import { isFoundBy } from '../../../store/search.js';
import { CURSOR, cursorAt, positionOf } from '../../../store/sql/cursor.js';
import type { RequestFilter, SessionFilter, SessionInfo, Store } from '../../../store/store.js';
import { titleOf } from '../../../store/title.js';
import { mapInSlices } from '../async/time-slice.js';
import { liveSource } from '../events/live-source.js';
import { defined, identifier, parse, systemText } from '../options/parse.js';
import type { SessionDriver } from './session-driver.js';

// The store may be behind this runtime's own sessions, or absent, so they answer for themselves.

const sessionFilter = z
  .strictObject({
    id: z.union([identifier, z.array(identifier).max(1_000)], { error: 'expected an id, or a list of up to 1 000' }),
    idPrefix: identifier,
    agent: identifier,
    state: z.enum(['idle', 'busy', 'asleep', 'retired', 'closed']),
    cwd: systemText,
    within: z.array(systemText),
    threadId: identifier,
    owner: identifier,
    org: identifier,
    search: z.string().max(200),
    turnId: identifier,
    needsInput: z.boolean(),
    postponed: z.boolean(),
    limit: z.int().min(1),
    after: z.string().regex(CURSOR, 'expected the "cursor" of a listed session'),
  })
  .partial();

const status = z.enum(['pending', 'parked', 'resolved', 'expired']);

const requestFilter = z
  .strictObject({
    id: identifier,
    idPrefix: identifier,
    sessionId: identifier,
    withResponse: z.boolean(),
    turnId: identifier,
    status: z.union([status, z.array(status)], {
      error: 'expected pending, parked, resolved, expired, or a list of them',
    }),
  })
  .partial();

/** The sessions that match a filter, most recently active first. */
export async function listSessions(store: Store, live: SessionDriver[], given: SessionFilter): Promise<SessionInfo[]> {
  const filter = defined(parse(sessionFilter, given, 'session filter'));
  await store.recover();
  const unstored = live.filter((driver) => store.retention === 'none' || driver.journal.failure);
  const { limit, after, turnId, within, postponed, search = '', ...fields } = filter;
  const ids = new Set(unstored.map(({ id }) => id));
  const stored = await store.sessions({ ...filter, limit: limit && limit + ids.size });
  const own = unstored
    .map(infoOf)
    .filter((info, index) => matches(info, fields) && (turnId === undefined || unstored[index]?.turns.find(turnId)))
    .filter((info) => postponed === undefined || postponed === (info.postponed !== undefined))
    .filter((info) => (!within || liesWithin(info, within)) && isFoundBy(info, search))
    .filter(({ cursor }) => after === undefined || compare(cursor, after) > 0);
  const others = stored.filter(({ id }) => !ids.has(id));
  if (own.length === 0) return others.slice(0, limit);
  return [...own, ...others].sort((a, b) => compare(a.cursor, b.cursor)).slice(0, limit);
}

/** Negative if `a` comes first in a listing. */
function compare(a: string, b: string): number {
  const [[timeOfA, keyOfA], [timeOfB, keyOfB]] = [positionOf(a), positionOf(b)];
  return timeOfB - timeOfA || keyOfB - keyOfA;
}

/** The requests that match a filter, oldest first; by default, those that can be answered. */
export async function listRequests(store: Store, live: SessionDriver[], given: RequestFilter): Promise<Request[]> {
  const parsed = defined(parse(requestFilter, given, 'request filter'));
  const { status = ['pending', 'parked'], withResponse, ...filter } = parsed;
  const statuses = [status].flat() as RequestStatus[];
  await store.recover();
  const stored = await store.requests({ ...filter, status: statuses, withResponse });
  if (!statuses.includes('pending')) return stored;
  const ids = new Set(live.map((driver) => driver.id));
  const shown = live.flatMap(({ queue }) => queue.current?.requests.shown ?? []).sort((a, b) => a.at - b.at);
  const own = await mapInSlices(
    shown.filter(({ request }) => matches(request, filter)),
    ({ request }) => structuredClone(request),
  );
  // Each takes the place of its stored form, and one that has none yet is the newest.
  const places = new Map(stored.map(({ id }, index) => [id, index]));
  const placeOf = ({ id }: Request): number => places.get(id) ?? stored.length;
  const others = stored.filter((request) => request.status !== 'pending' || !ids.has(request.sessionId));
  return [...others, ...own].sort((a, b) => placeOf(a) - placeOf(b));
}

function infoOf(driver: SessionDriver, index: number): SessionInfo {
  const { id, config, createdAt, feed } = driver;
  const { cwd } = driver.agent;
  const { pid, hostname } = driver.services.supervisor.traces;
  const { agent, threadId, owner, org, metadata, permissions, model, place, executor } = config.options;
  const { state, nativeId, turnId } = liveSource(driver).status();
  return defined({
    id,
    title: titleOf(metadata, feed.gist),
    agent,
    kind: config.adapter.kind,
    state: state === 'closing' ? 'closed' : state,
    live: true,
    heldBy: { pid, hostname },
    needsInput: Boolean(driver.queue.current?.requests.pending.length),
    cwd,
    sourceCwd: place?.worktree && config.options.cwd,
    onStoredAgent: config.options.storedAgent && true,
    sandboxed: executor?.type === 'sandbox' || undefined,
    checkpoints: config.options.checkpoints || undefined,
    permissions,
    model,
    nativeId,
    turnId,
    postponed: driver.queue.first?.limit.wait,
    threadId,
    owner,
    org,
    metadata,
    createdAt,
    updatedAt: feed.activeAt ?? createdAt,
    cursor: cursorAt(feed.activeAt ?? createdAt, index),
  });
}

function matches(item: { id: string }, { idPrefix = '', ...filter }: { idPrefix?: string }): boolean {
  return (
    item.id.startsWith(idPrefix) &&
    Object.entries(filter).every(([name, value]) => [value].flat().includes((item as Record<string, unknown>)[name]))
  );
}
