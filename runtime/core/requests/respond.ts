import { randomUUID } from 'node:crypto';
import { ASK_KIND, ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import { sessionOwned } from '../../../store/errors.js';
import type { Store } from '../../../store/store.js';
import { parseResponse } from '../options/response.js';
import { restoreSchema, type Schema } from '../schema/compile-schema.js';
import type { LiveSessions } from '../session/live-sessions.js';
import type { Located, Place } from '../session/owner-calls.js';
import type { SessionDriver } from '../session/session-driver.js';
import { settledError } from '../turns/turn-error.js';
import { requireWorkspace } from '../workspaces/missing-folder.js';
import { continuationOf } from './continuation.js';
import { recordedContinuation, withKeyCheck } from './recorded-response.js';

/** The turn that got a response. */
interface Recipient {
  sessionId: string;
  turnId: string;
}

/**
 * Gets a response to its request: in this runtime, by way of the session's owner, or by reopening the session, which
 * `place` does elsewhere. For a turn whose program will come back, it only stores the continuation.
 */
export async function respond(sessions: LiveSessions, id: string, value: unknown, place?: Place): Promise<Recipient> {
  return sessions.services.ownerCalls.deliver(async () => {
    const here = await respondIfPending(sessions.all(), id, value);
    return here ? { value: here } : locate(sessions, id, value, place);
  });
}

/** Gives the response where that needs no other runtime, and otherwise says which one it needs. */
async function locate(sessions: LiveSessions, id: string, value: unknown, place?: Place): Promise<Located<Recipient>> {
  const { store, asks } = sessions.services;
  await store.recover();
  const request = await openRequest(store, id);
  const response = parseResponse(request, value);
  const { sessionId, turnId } = request;
  await sessions.whenStarted(sessionId);
  if (request.status === 'parked' && response.type === 'cancel') return dismiss(sessions, request);
  const stored = await sessions.stored(sessionId);
  const { live: held, kind } = stored?.info ?? {};
  if (kind === ASK_KIND) return (await asks.settle(sessionId, response)) ? { value: { sessionId, turnId } } : 'moved';
  if (!held && place) return { sessionId, place: () => place(sessionId) };
  const onWorker = sessions.fleets.responderOf(stored?.options.plain.fleet as string | undefined);
  if (!held && onWorker) return { value: { sessionId, turnId: (await onWorker(id, response)).turn.id } };
  if (!held && (await store.turn(sessionId, turnId))?.input.awaited) {
    // The program has the handlers, the tools and the schema that the rest of the turn needs.
    const next = { sessionId, turnId: randomUUID() };
    const input = await recordedContinuation(sessions.services, request, response);
    return (await store.queueContinuation(next, input, sessions.services.clock.now())) ? { value: next } : 'moved';
  }
  let own = sessions.find(sessionId);
  try {
    if (own) await requireWorkspace({ ...own.config.options, cwd: own.agent.cwd });
    else if (!held) own = await sessions.borrow(sessionId);
  } catch (error) {
    // A denial needs no agent to take effect, so it holds even where none can be told.
    if (response.type === 'deny' && (error as ReinsError).code === 'resume_failed') return dismiss(sessions, request);
    throw error;
  }
  if (own) return { value: await continueTurn(own, id, response) };
  return { sessionId, call: { type: 'respond', requestId: id, response } };
}

/** Settles a parked request, and starts nothing. Only its owner can add the event to a session that is held. */
async function dismiss(sessions: LiveSessions, { id, sessionId, turnId }: Request): Promise<Located<Recipient>> {
  const done = { value: { sessionId, turnId } };
  const own = sessions.find(sessionId);
  if (!own || own.isEnding) {
    if (await sessions.services.store.dismiss(sessionId, id, sessions.services.clock.now())) return done;
    await openRequest(sessions.services.store, id);
    return { sessionId, call: { type: 'respond', requestId: id, response: { type: 'cancel' } } };
  }
  return own.inOrder(async () => {
    await parkedIn(own, id);
    if (own.isEnding) return 'moved';
    own.journal.append(null, { type: 'request.dismissed', data: { id } });
    await requireStored(own);
    return done;
  });
}

/** An earlier response or a new prompt may have settled it, which only the store shows. Call it in the session's order. */
async function parkedIn(session: SessionDriver, id: string): Promise<Request> {
  const { store, ownerCalls } = session.services;
  await requireStored(session);
  const isOwner = (await store.session(session.id))?.callKey === ownerCalls.publicKey;
  const request = await openRequest(store, id);
  if (!isOwner && !session.isEnding) throw sessionOwned(session.id);
  return request;
}

async function requireStored({ journal }: SessionDriver): Promise<void> {
  await journal.synced();
  if (journal.failure) throw journal.failure;
}

async function respondIfPending(drivers: SessionDriver[], id: string, value: unknown): Promise<Recipient | undefined> {
  for (const driver of drivers) {
    const turn = driver.queue.current;
    if (turn?.requests.has(id)) {
      await turn.requests.respond(id, value);
      return { sessionId: driver.id, turnId: turn.id };
    }
    const status = driver.turns.statusOf(id);
    if (status === 'parked') await driver.journal.synced();
    else if (status) throw settledError(id, status);
  }
  return undefined;
}

async function openRequest(store: Store, id: string): Promise<Request> {
  const [request] = await store.requests({ id });
  if (!request) throw new ReinsError('not_found', `There is no request "${id}". listRequests() shows the open ones.`);
  if (request.status === 'resolved' || request.status === 'expired') throw settledError(id, request.status);
  return request;
}

/**
 * Begins the turn that takes up a parked request, in a session of this runtime. A caller that still has the
 * turn's schema passes it, since the stored JSON Schema has lost its refinements.
 */
export async function continueTurn(
  session: SessionDriver,
  id: string,
  response: Response,
  ownSchema?: Schema,
): Promise<Recipient> {
  const { journal } = session;
  const { store, sealer } = session.services;
  const turn = await session.inOrder(async () => {
    try {
      const request = await parkedIn(session, id);
      const input = await withKeyCheck(await continuationOf(store, request, response), sealer);
      const schema = ownSchema ?? (input.outputSchema && restoreSchema(input.outputSchema));
      session.refuseEnded();
      return session.accept(randomUUID(), input, { named: true, schema }).turn;
    } finally {
      session.tell({ type: 'proceed' });
    }
  });
  await journal.synced();
  if (turn.refusal) throw turn.refusal;
  return { sessionId: session.id, turnId: turn.id };
}
