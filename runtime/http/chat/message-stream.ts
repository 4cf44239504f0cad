import { describeError } from '../errors.js';
import type { Scope } from '../route.js';
import { eventStream } from '../sse.js';
import { answer } from './answer.js';

/** A turn's answer as a UI message stream. With `after`, it continues a message that stopped at that approval. */
export function messageStream(scope: Scope, turn: { sessionId: string; id: string }, after?: string): Response {
  return eventStream(
    async function* (signal) {
      try {
        const view = await scope.runtime.viewSession(turn.sessionId);
        for await (const data of answer({ scope, view, signal, after }, turn.id)) yield { data };
      } catch (error) {
        yield { data: { type: 'error', errorText: describeError(error).body.error.message } };
      }
      yield { data: '[DONE]' };
    },
    { 'x-vercel-ai-ui-message-stream': 'v1' },
  );
}
