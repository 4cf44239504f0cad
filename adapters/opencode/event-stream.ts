import { setTimeout as delay } from 'node:timers/promises';
import { createParser } from 'eventsource-parser';
import { ReinsError } from '../../machines/contract/index.js';
import { type JsonObject, parseJsonObject } from '../shared/json-lines.js';
import type { Client } from './client.js';

const RECONNECT_MS = 200;

/** Who follows the stream. */
interface StreamListener {
  /** The stream is live, and what came before is lost. Its frames wait until this resolves. */
  connected(): Promise<void>;
  receive(frame: JsonObject): void;
}

/**
 * Follows the server's events, and connects again when the stream drops or falls silent. It ends only by rejecting:
 * when `signal` aborts, at a frame that cannot be taken, or once no stream has worked for `patienceMs`.
 */
export async function followEvents(
  client: Client,
  listener: StreamListener,
  patienceMs: number,
  signal: AbortSignal,
): Promise<never> {
  // By default this is longer than the 15 s between heartbeats, and leaves time to recover before a command expires.
  const silenceMs = (patienceMs * 2) / 3;
  let failingSince: number | undefined;
  for (;;) {
    try {
      for await (const frame of framesOf(client, silenceMs)) {
        if (frame.type !== 'server.connected') listener.receive(frame);
        else {
          await listener.connected();
          failingSince = undefined;
        }
      }
      throw new Error('its event stream ended');
    } catch (error) {
      failingSince ??= performance.now();
      const final = error instanceof ReinsError && !error.retryable;
      if (final || performance.now() - failingSince >= patienceMs) throw await client.explain(error);
    }
    await delay(RECONNECT_MS, undefined, { signal });
  }
}

async function* framesOf(client: Client, silenceMs: number): AsyncIterable<JsonObject> {
  const texts: string[] = [];
  const parser = createParser({
    maxBufferSize: client.maxFrameBytes,
    onEvent: ({ data }) => texts.push(data),
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') throw client.tooLarge();
    },
  });
  const response = await client.open('GET', '/event', undefined, silenceMs);
  for await (const chunk of response.setEncoding('utf8')) {
    parser.feed(chunk);
    for (const text of texts.splice(0)) {
      // The parser counts characters, and only of an event that is not yet whole.
      if (Buffer.byteLength(text) > client.maxFrameBytes) throw client.tooLarge();
      const frame = parseJsonObject(client.redact(text));
      if (frame) yield frame;
    }
  }
}
