import { z } from 'zod';
import { mapInSlices } from '../core/async/time-slice.js';
import { isTerminal, ReinsError, type ReinsEvent, type SessionView } from '../index.js';
import { absent, check } from './errors.js';
import { listPieces, withList } from './json-pieces.js';
import { reworded } from './rewording.js';
import type { EncodedSnapshot, Scope } from './route.js';
import type { SessionBody, SnapshotBody } from './schemas.js';
import type { Frame } from './sse.js';

const seq = z.string().regex(/^\d{1,15}$/, 'expected the id of an event');

/** The ways in which a request for a stream says where to begin. */
export const resumable = {
  query: z.strictObject({ after: seq.optional().describe('The last seq that you have. Last-Event-ID overrides it.') }),
  headers: z.object({ 'Last-Event-ID': seq.optional() }),
};

/** The seq after which a client wants to go on, if it names one. Refuses one that the session never reached. */
export async function cursorOf(
  scope: Scope,
  id: string,
  request: Request,
  after?: string,
): Promise<number | undefined> {
  const { live } = await scope.sessions.get(id);
  const given = request.headers.get('last-event-id') || after;
  if (given === undefined) return undefined;
  const cursor = Number(check(seq, given, 'Last-Event-ID'));
  const view = await scope.runtime.viewSession(id);
  // The view of a live session judges a cursor at once. Another process may be a little ahead of the store.
  if (live) await view.events({ after: cursor }).return?.();
  else if (cursor > (await view.lastSeq())) {
    throw new ReinsError('invalid_options', `The session has no event ${cursor}. Attach again without Last-Event-ID.`);
  }
  return cursor;
}

/** A session with its transcript so far. Clients that ask together share the making of its rows, and their memory. */
export async function snapshotOf({ runtime, sessions, transcripts }: Scope, id: string): Promise<EncodedSnapshot> {
  const first = await sessions.get(id);
  const { pieces, seq } = await transcripts.get(id, async () => {
    const { rows, seq } = await (await runtime.viewSession(id)).snapshot();
    return {
      pieces: await listPieces(await mapInSlices(rows, (row) => ('error' in row ? reworded(row) : row))),
      seq,
    };
  });
  // Read last, so that its status is no older than the rows.
  const session = await sessions.get(id);
  refuseSuccessor(first, session);
  return { pieces: withList({ session, seq } satisfies Omit<SnapshotBody, 'rows'>, 'rows', pieces), seq };
}

/** One of the runtime's streams as a caller gets it: while its grant holds, and until a signal aborts even a wait. */
export async function* readFor(
  { confirmGrant }: Scope,
  events: AsyncIterableIterator<ReinsEvent>,
  signal: AbortSignal,
): AsyncGenerator<ReinsEvent> {
  if (signal.aborted) return;
  const leave = (): void => void events.return?.().catch(() => {});
  signal.addEventListener('abort', leave);
  try {
    for await (const event of events) {
      await confirmGrant();
      const mayFail = isTerminal(event) || event.type === 'session.retired' || event.type === 'store.failed';
      yield mayFail ? ({ ...event, data: reworded(event.data) } as ReinsEvent) : event;
    }
  } finally {
    signal.removeEventListener('abort', leave);
  }
}

/** An event for a client. `raw` is left out: it is large, and a replay from the store may not have it. */
export function frameOf({ raw: _, ...event }: ReinsEvent): Frame {
  return { id: event.seq, data: event };
}

/** A snapshot, unless it begins at a cursor, and then every later event, through closings and reopenings. */
export async function* follow(
  scope: Scope,
  id: string,
  start: number | EncodedSnapshot,
  signal: AbortSignal,
): AsyncGenerator<Frame> {
  const first = await scope.sessions.get(id);
  let cursor = typeof start === 'number' ? start : start.seq;
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    refuseSuccessor(first, await scope.sessions.get(id));
    // It waits for a reopening that is under way here, so that the view is of the live session.
    await scope.runtime.holds(id);
    const view = await scope.runtime.viewSession(id);
    // The view comes first, so that a client which has the snapshot also hears of a shutdown that follows at once.
    if (isFirst && typeof start !== 'number') {
      await scope.confirmGrant();
      yield { id: cursor, event: 'snapshot', data: start.pieces };
    }
    for await (const event of readFor(scope, view.events({ after: cursor }), signal)) {
      cursor = event.seq;
      yield frameOf(event);
    }
    await nextChange(scope, view, signal);
  }
}

/** The id of a deleted session may be used again, and the cursor means nothing in the new one. */
function refuseSuccessor(first: SessionBody, now: SessionBody): void {
  if (first.createdAt !== now.createdAt) throw absent('session', first.id);
}

/** Resolves when a session whose events have ended may have more, when the client goes, or when the runtime closes. */
async function nextChange({ runtime }: Scope, view: SessionView, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  const wait = new AbortController();
  const stop = (): void => wait.abort();
  signal.addEventListener('abort', stop);
  const own = runtime.observe().subscribe({ next: ({ sessionId }) => sessionId === view.id && stop(), complete: stop });
  try {
    await view.changed({ signal: wait.signal });
  } catch (error) {
    if (!wait.signal.aborted) throw error;
  } finally {
    own.unsubscribe();
    signal.removeEventListener('abort', stop);
  }
}
