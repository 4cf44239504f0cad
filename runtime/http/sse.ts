import { describeError } from './errors.js';

/** One server-sent event. Its data is sent as JSON, which has no line break, unless it is a string. */
export interface Frame {
  id?: number;
  event?: string;
  data: object | string;
}

/** Proxies drop a connection that is silent for long, and only a write shows that a client has gone. */
const KEEP_ALIVE_MS = 15_000;

/**
 * An event stream that takes a frame only when the client has room for it, so a slow client costs no memory here.
 * `signal` aborts when the client goes. A failure is sent as a last event, named `error`.
 */
export function eventStream(
  open: (signal: AbortSignal) => AsyncGenerator<Frame>,
  headers: Record<string, string> = {},
): Response {
  const gone = new AbortController();
  const frames = reporting(open(gone.signal));
  const encoder = new TextEncoder();
  const comment = (): Uint8Array => encoder.encode(':\n\n');
  const body = new ReadableStream<Uint8Array>(
    {
      // Some servers hold the headers back until the first bytes.
      start: (controller) => controller.enqueue(comment()),
      async pull(controller) {
        const timer = setInterval(() => {
          if (controller.desiredSize === 0 && !gone.signal.aborted) controller.enqueue(comment());
        }, KEEP_ALIVE_MS).unref();
        const next = await frames.next().finally(() => clearInterval(timer));
        if (gone.signal.aborted) return;
        if (next.done) controller.close();
        else controller.enqueue(encoder.encode(textOf(next.value)));
      },
      async cancel() {
        gone.abort();
        await frames.return(undefined);
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, {
    headers: {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
      'x-accel-buffering': 'no',
      ...headers,
    },
  });
}

async function* reporting(frames: AsyncGenerator<Frame>): AsyncGenerator<Frame> {
  try {
    yield* frames;
  } catch (error) {
    yield { event: 'error', data: describeError(error).body };
  }
}

function textOf({ id, event, data }: Frame): string {
  const head = `${id === undefined ? '' : `id: ${id}\n`}${event ? `event: ${event}\n` : ''}`;
  return `${head}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`;
}
