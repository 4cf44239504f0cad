import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { ScriptedMessage, ScriptedReply, ScriptedText } from './script.js';
import type { Decoded, JsonResponse, Message, Part, WireProtocol } from './wire-protocol.js';

/** A probe is no part of the script, so it must not add to the usage that a test expects. */
const FREE = { inputTokens: 0, outputTokens: 0 };

/** Plays one reply in a protocol's words. Rejects if the client leaves during a pause. */
export async function sendReply(
  response: ServerResponse,
  protocol: WireProtocol,
  { request, stream, probe }: Decoded,
  reply: ScriptedReply,
): Promise<void> {
  const scripted = typeof reply === 'string' ? { text: reply } : reply;
  if ('hang' in scripted) return;
  if ('error' in scripted) return sendJson(response, protocol.encodeError(scripted.error));

  const left = new AbortController();
  response.once('close', () => left.abort());
  const message = toMessage(probe ? { ...scripted, usage: FREE } : scripted, request.model, left.signal);
  if (stream) {
    response.writeHead(200, { 'content-type': 'text/event-stream', ...scripted.headers });
    // Waiting for each write means that a cut loses nothing that came before it.
    for await (const event of protocol.encodeStream(message)) await new Promise((sent) => response.write(event, sent));
    if (message.finished) response.end();
  } else if (message.finished) {
    sendJson(response, { status: 200, headers: scripted.headers, body: await protocol.encodeWhole(message) });
  }
  if (scripted.end === 'cut') response.destroy();
}

/** Ends a response with a JSON body. */
export function sendJson(response: ServerResponse, { status, headers, body }: JsonResponse): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function toMessage(scripted: ScriptedMessage, model: string, signal: AbortSignal): Message {
  const parts: Part[] = [];
  for (const type of ['thinking', 'text'] as const) {
    const text = scripted[type];
    if (text !== undefined) parts.push({ type, pieces: paced(text, scripted.paceMs, signal) });
  }
  for (const { id = newId('call'), name, input } of scripted.toolCalls ?? []) {
    parts.push({ type: 'toolCall', call: { id, name, input } });
  }
  const usage = { inputTokens: 10, outputTokens: 5, cachedInputTokens: 0, ...scripted.usage };
  return { id: newId('msg'), model, parts, usage, stop: scripted.stop, finished: scripted.end === undefined };
}

async function* paced(text: ScriptedText, paceMs: number | undefined, signal: AbortSignal): AsyncIterable<string> {
  for (const piece of typeof text === 'string' ? [text] : text) {
    if (typeof piece === 'string') yield paceMs ? await delay(paceMs, piece, { signal }) : piece;
    else await Promise.allSettled([piece]);
  }
}

function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}
