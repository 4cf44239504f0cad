import { isSliceOver, nextSlice } from '../core/async/time-slice.js';

/** The most that is encoded, or written to one client, in a step. */
const PIECE_SIZE = 64 << 10;

const encoder = new TextEncoder();

/** Text as UTF-8, in pieces that are quick to write. Clients may share them. */
export function piecesOf(text: string): Uint8Array[] {
  const bytes = encoder.encode(text);
  const pieces: Uint8Array[] = [];
  for (let start = 0; start < bytes.length; start += PIECE_SIZE) pieces.push(bytes.subarray(start, start + PIECE_SIZE));
  return pieces;
}

/** The JSON of a list that may be long, made in slices. */
export async function listPieces(items: readonly object[]): Promise<Uint8Array[]> {
  const pieces: Uint8Array[] = [];
  let text = '[';
  for (const [index, item] of items.entries()) {
    text += (index > 0 ? ',' : '') + JSON.stringify(item);
    if (text.length < PIECE_SIZE) continue;
    pieces.push(...piecesOf(text));
    text = '';
    if (isSliceOver()) await nextSlice();
  }
  return [...pieces, ...piecesOf(`${text}]`)];
}

/** The JSON of an object that has some fields, and then a list that is JSON already. */
export function withList(fields: object, name: string, list: Uint8Array[]): Uint8Array[] {
  const opening = JSON.stringify({ ...fields, [name]: [] }).slice(0, -'[]}'.length);
  return [...piecesOf(opening), ...list, ...piecesOf('}')];
}

/** A JSON reply that is written as the client takes it. */
export function jsonReply(pieces: Uint8Array[]): Response {
  const rest = pieces.values();
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        if (isSliceOver()) await nextSlice();
        const next = rest.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
    },
    { highWaterMark: 0 },
  );
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  return new Response(body, { headers: { 'content-type': 'application/json', 'content-length': String(length) } });
}
