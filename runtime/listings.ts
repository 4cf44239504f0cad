import { z } from 'zod';
import type { Request } from '../machines/requests.js';
import type { RequestFilter, SessionFilter, SessionInfo, Store } from '../store/store.js';
import { defined, identifier, parse } from './options/parse.js';
import { liveSource } from './reading/live-source.js';
import type { SessionDriver } from './session/session-driver.js';

// The store may be behind this runtime's own sessions, or absent, so they answer for themselves.

const sessionFilter = z
  .strictObject({
    agent: identifier,
    state: z.enum(['idle', 'busy', 'retired', 'closed']),
    threadId: identifier,
    owner: identifier,
    org: identifier,
  })
  .partial();

const requestFilter = z
  .strictObject({
    id: identifier,
    sessionId: identifier,
    turnId: identifier,
    status: z.enum(['pending', 'resolved', 'expired']),
  })
  .partial();

/** The sessions that match a filter, most recently updated first. */
export async function listSessions(store: Store, live: SessionDriver[], given: SessionFilter): Promise<SessionInfo[]> {
  const filter = defined(parse(sessionFilter, given, 'session filter'));
  await store.recover();
  const stored = await store.sessions(filter);
  const unstored = live.filter((driver) => store.retention === 'none' || driver.journal.failure).map(infoOf);
  const ids = new Set(unstored.map((info) => info.id));
  return [...unstored.filter((info) => matches(info, filter)), ...stored.filter((info) => !ids.has(info.id))].sort(
    (a, b) => b.updatedAt - a.updatedAt,
  );
}

/** The requests that match a filter; by default, the pending ones. */
export async function listRequests(store: Store, live: SessionDriver[], given: RequestFilter): Promise<Request[]> {
  const filter = { status: 'pending' as const, ...defined(parse(requestFilter, given, 'request filter')) };
  await store.recover();
  const stored = await store.requests(filter);
  if (filter.status !== 'pending') return stored;
  const ids = new Set(live.map((driver) => driver.id));
  const own = live.flatMap((driver) =>
    [...(driver.turn?.requests.values() ?? [])].flatMap(({ request }) => request ?? []),
  );
  return [
    ...stored.filter((request) => !ids.has(request.sessionId)),
    ...structuredClone(own).filter((request) => matches(request, filter)),
  ];
}

function infoOf(driver: SessionDriver): SessionInfo {
  const { id, config, createdAt, feed } = driver;
  const { agent, cwd, threadId, owner, org, metadata } = config.options;
  const { state, nativeId, turnId } = liveSource(driver).status();
  return defined({
    id,
    agent,
    kind: config.adapter.kind,
    state: state === 'closing' ? 'closed' : state,
    live: true,
    cwd,
    nativeId,
    turnId,
    threadId,
    owner,
    org,
    metadata,
    createdAt,
    updatedAt: feed.lastAt ?? createdAt,
  });
}

function matches(item: object, filter: object): boolean {
  return Object.entries(filter).every(([name, value]) => (item as Record<string, unknown>)[name] === value);
}
