import { isSliceOver, nextSlice } from '../core/async/time-slice.js';
import { describeError } from './errors.js';
import { piecesOf } from './json-pieces.js';

/** One server-sent event. Its data is sent as JSON, which has no line break, unless it is a string or in pieces. */
export interface Frame {
  id?: number;
  event?: string;
  /** Pieces are taken out as they are sent, so that a long stream does not keep them in memory. */
  data: Uint8Array[] | object | string;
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
  /** What is left of the frame that is being sent, last piece first. */
  let rest: Uint8Array[] = [];
  const body = new ReadableStream<Uint8Array>(
    {
      // Some servers hold the headers back until the first bytes.
      start: (controller) => controller.enqueue(comment()),
      async pull(controller) {
        let frame: Frame | undefined;
        if (rest.length === 0) {
          const timer = setInterval(() => {
            if (controller.desiredSize === 0 && !gone.signal.aborted) controller.enqueue(comment());
          }, KEEP_ALIVE_MS).unref();
          frame = (await frames.next().finally(() => clearInterval(timer))).value;
        }
        if (isSliceOver()) await nextSlice();
        if (gone.signal.aborted) return;
        if (frame) rest = encoded(frame).reverse();
        const piece = rest.pop();
        if (piece) controller.enqueue(piece);
        else controller.close();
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

function encoded({ id, event, data }: Frame): Uint8Array[] {
  const head = `${id === undefined ? '' : `id: ${id}\n`}${event ? `event: ${event}\n` : ''}data: `;
  if (Array.isArray(data)) return [...piecesOf(head), ...data.splice(0), ...piecesOf('\n\n')];
  return piecesOf(`${head}${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`);
}
