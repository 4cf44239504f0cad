import { isTerminal, type ReinsEvent, type Request, type Response, type SessionView } from '../../index.js';
import { readFor } from '../follow.js';
import type { Scope } from '../route.js';
import { Encoder } from './encoder.js';
import { eventsSoFar } from './events-so-far.js';
import type { Chunk } from './tool-parts.js';

/** What is read of an answer. */
export interface Reading {
  scope: Scope;
  view: SessionView;
  signal: AbortSignal;
  /** The approval at which the client's copy stopped. What comes before it is left out. */
  after?: string;
  /** The turns to read, each up to a seq. Default: all, to their ends. */
  limits?: ReadonlyMap<string, number>;
  /** Where a turn's events come from. Default: its own stream. */
  eventsOf?: (turnId: string) => AsyncIterableIterator<ReinsEvent>;
}

type Queued = ReinsEvent<'turn.queued'>;

/**
 * The chunks of an assistant's message, up to its end or its next open approval. It is a turn, and the turns that
 * responses to its parked requests have started. The stream and the history are both made from these.
 */
export async function* answer(reading: Reading, turnId: string): AsyncGenerator<Chunk> {
  let isNew = reading.after === undefined;
  const messageMetadata = { sessionId: reading.view.id, turnId };
  yield { type: 'start', messageId: isNew ? `${turnId}:answer` : undefined, messageMetadata };
  for await (const chunk of chunksFrom(reading, turnId)) {
    if (isNew) yield chunk;
    else isNew = chunk.approvalId === reading.after;
  }
}

async function* chunksFrom(reading: Reading, turnId: string): AsyncGenerator<Chunk> {
  const { scope, view, signal, limits, eventsOf } = reading;
  const encoder = new Encoder();
  let wasParked = false;
  yield { type: 'start-step' };
  for await (const event of readFor(scope, eventsOf?.(turnId) ?? (await view.turn(turnId)).events(), signal)) {
    wasParked ||= event.type === 'request.parked';
    yield* encoder.encode(event);
    if (event.type === 'request.parked' && !(await isOpen(reading, event.data.id))) {
      yield* encoder.settle(event.data.id, await responseTo(reading, event.data.id, turnId, event.seq - 1));
    } else if (event.type === 'request.created' && event.data.kind === 'approval') {
      const { id } = event.data;
      if (await isOpen(reading, id))
        return yield* [{ type: 'finish-step' }, { type: 'finish', finishReason: 'tool-calls' }];
      yield* encoder.settle(id, await responseTo(reading, id, turnId, event.seq));
    } else if (isTerminal(event)) {
      yield { type: 'finish-step' };
      const next = wasParked && (await continuationOf(view, turnId, event.seq))?.turnId;
      if (!next || limits?.has(next) === false) return yield* encoder.end(event);
      yield { type: 'message-metadata', messageMetadata: { turnId: next } };
      return yield* chunksFrom(reading, next);
    }
    if (event.seq >= (limits?.get(turnId) ?? Number.POSITIVE_INFINITY)) return;
  }
  yield { type: 'error', errorText: 'The session closed before the turn ended.' };
}

/** The approval that the client has just decided counts as settled, although the store may not have that yet. */
async function isOpen({ scope, after }: Reading, id: Request['id']): Promise<boolean> {
  return id !== after && (await scope.sessions.requests({ id })).length > 0;
}

/** Looks ahead for the response to a settled request, since its event may follow the call's result or the next approval. */
async function responseTo(reading: Reading, id: string, turnId: string, after: number): Promise<Response | undefined> {
  const { scope, view, signal } = reading;
  for await (const { type, data, seq } of readFor(scope, (await view.turn(turnId)).events({ after }), signal)) {
    if (type === 'request.resolved' && data.id === id) return data.response;
    if (type === 'request.expired' && data.id === id) break;
    if (type !== 'request.parked' || data.id !== id) continue;
    const { request, response } = (await continuationOf(view, turnId, seq))?.data.continues ?? {};
    return request?.id === id ? response : undefined;
  }
  return undefined;
}

/** The latest, because a request is parked again if the turn that takes it up fails before it is sent. */
async function continuationOf(view: SessionView, turnId: string, after: number): Promise<Queued | undefined> {
  let latest: Queued | undefined;
  for await (const event of eventsSoFar(view, after)) {
    if (event.type === 'turn.queued' && event.data.continues?.request.turnId === turnId) latest = event;
  }
  return latest;
}

/** The turn that began the answer which a turn belongs to. */
export async function firstTurnOf(view: SessionView, turnId: string): Promise<string> {
  for await (const { type, data } of (await view.turn(turnId)).events()) {
    return type === 'turn.queued' && data.continues ? firstTurnOf(view, data.continues.request.turnId) : turnId;
  }
  return turnId;
}
