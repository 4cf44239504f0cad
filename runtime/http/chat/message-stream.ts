import { isTerminal, type TerminalEvent, type Turn } from '../../index.js';
import { describeError } from '../errors.js';
import { readFor } from '../follow.js';
import type { Scope } from '../route.js';
import { eventStream } from '../sse.js';
import { Encoder } from './encoder.js';
import type { Chunk } from './tool-parts.js';

/** Where a client's message stopped: at an approval of a turn. */
interface Stop {
  turn: Turn;
  approvalId: string;
}

/** A turn as an assistant's message, up to its end or its next open approval. With `stop`, it continues a message. */
export function messageStream(scope: Scope, turn: Turn, stop?: Stop): Response {
  return eventStream(
    async function* (signal) {
      try {
        for await (const data of message(scope, turn, stop, signal)) yield { data };
      } catch (error) {
        yield { data: { type: 'error', errorText: describeError(error).body.error.message } };
      }
      yield { data: '[DONE]' };
    },
    { 'x-vercel-ai-ui-message-stream': 'v1' },
  );
}

async function* message(scope: Scope, turn: Turn, stop: Stop | undefined, signal: AbortSignal): AsyncGenerator<Chunk> {
  const { sessionId, id: turnId } = turn;
  yield { type: 'start', messageId: stop ? undefined : `${turnId}:answer`, messageMetadata: { sessionId, turnId } };
  const goesOn = stop?.turn.id === turnId;
  // The decision on a parked approval starts a new turn, so the interrupted one's parts are ended first.
  if (stop && !goesOn) yield* parts(scope, stop.turn, stop.approvalId, signal);
  if (!goesOn) yield { type: 'start-step' };
  const end = yield* parts(scope, turn, goesOn ? stop.approvalId : undefined, signal);
  yield { type: 'finish-step' };
  if (end === 'asks') yield { type: 'finish', finishReason: 'tool-calls' };
  else if (end?.type === 'turn.cancelled') yield { type: 'abort' };
  else if (end?.type === 'turn.completed') {
    yield { type: 'finish', finishReason: 'stop', messageMetadata: { usage: end.data.usage } };
  } else yield { type: 'error', errorText: end?.data.error?.message ?? 'The session closed before the turn ended.' };
}

/** The chunks of a turn, less those up to the approval `after`, which the client has. */
async function* parts(
  scope: Scope,
  turn: Turn,
  after: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<Chunk, TerminalEvent | 'asks' | undefined> {
  const encoder = new Encoder();
  let isNew = after === undefined;
  for await (const event of readFor(scope, turn.events(), signal)) {
    for (const chunk of encoder.encode(event)) {
      if (!isNew) isNew = chunk.approvalId === after;
      else if (typeof chunk.approvalId !== 'string') yield chunk;
      else if ((await scope.sessions.requests({ id: chunk.approvalId })).length > 0) {
        yield chunk;
        return 'asks';
      }
    }
    if (isTerminal(event)) return event;
  }
  return undefined;
}
