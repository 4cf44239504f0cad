import { sql } from 'kysely';
import type { ReinsEvent } from '../../machines/contract/index.js';
import { fromRow, type ReadRow } from './event-rows.js';
import type { Db } from './schema.js';

// A pack is one compressed row in the place of consecutive rows of a turn, under the seq of the last. Its `data` is their size.
// A file that a tool writes is in its input's deltas, its call, its request, its diff and their frames, and only together do these shrink.

/** A reader unpacks a whole pack, wherever in it its cursor is. Less than the least saves no page. */
const PACK_BYTES = { least: 8 << 10, most: 1 << 20 };

/** More would hold up the commit. The rest of such a turn is left as it is. */
const LIMITS = { rows: 5_000, bytes: 4 << 20 };

/** Many programs never need it, and should not wait for it to load. */
const zlib = (): typeof import('node:zlib') => process.getBuiltinModule('node:zlib');

/** The bytes of the `events` row in scope, once it is read. */
export const rowBytes =
  sql<number>`case when pack is null then octet_length(data) + coalesce(octet_length(raw), 0) else cast(data as integer) end`.as(
    'bytes',
  );

const LINE_END = 10;

type Head = [seq: number, type: ReadRow['type'], at: number];

/** The seqs of the rows for one pack. */
interface Span {
  first: number;
  last: number;
  bytes: number;
}

/** Packs the rows of a turn that has ended, if it called a tool. Every event reads back as it did. */
export async function packTurn(db: Db, session_key: number, turn: { key: number; seq: number }): Promise<void> {
  const ofSession = db.selectFrom('events').where('session_key', '=', session_key).orderBy('seq');
  const sizes = await ofSession
    .select(['seq', 'type', 'turn_key', rowBytes])
    .where('seq', '>', turn.seq)
    .limit(LIMITS.rows)
    .execute();
  if (!sizes.some(({ type, turn_key }) => type === 'tool.started' && turn_key === turn.key)) return;
  for (const { first, last, bytes } of spansOf(sizes, turn.key)) {
    const rows = await db
      .deleteFrom('events')
      .where('session_key', '=', session_key)
      .where((eb) => eb.between('seq', first, last))
      .returning(['seq', 'type', 'at', 'data', 'raw'])
      .execute();
    const pack = packOf(rows.sort((a, b) => a.seq - b.seq));
    await db
      .insertInto('events')
      .values({ session_key, seq: last, turn_key: turn.key, type: 'pack', at: 0, data: `${bytes}`, raw: null, pack })
      .execute();
  }
}

/** The events in a pack, from the row that reaches past `after`. */
export function fromPack(
  { pack, data }: { pack: Uint8Array; data: string },
  sessionId: string,
  turnId: string | null,
  after: number,
): ReinsEvent[] {
  // One chunk has room for it all, so nothing is copied.
  const bytes = zlib().brotliDecompressSync(pack, { chunkSize: 2 * Number(data) });
  let start = 0;
  // Each is decoded alone, since one wide character would make all of a longer string slow to parse.
  const line = (): string => {
    const end = bytes.indexOf(LINE_END, start);
    const text = bytes.toString('utf8', start, end);
    start = end + 1;
    return text;
  };
  const heads: Head[] = JSON.parse(line());
  const events: ReinsEvent[] = [];
  for (const [seq, type, at] of heads) {
    const row = { seq, type, at, data: line(), raw: line() || null };
    if (seq > after) events.push(...fromRow(row, sessionId, turnId));
  }
  return events;
}

/** A line of all the heads, and then a line each for a row's data and its frame. JSON has no bare line end. */
function packOf(rows: ReadRow[]): Uint8Array {
  const heads = JSON.stringify(rows.map(({ seq, type, at }): Head => [seq, type, at]));
  const lines = [heads, ...rows.flatMap(({ data, raw }) => [data, raw ?? ''])];
  const bytes = Buffer.allocUnsafe(lines.reduce((size, line) => size + Buffer.byteLength(line) + 1, 0));
  let end = 0;
  for (const line of lines) {
    end += bytes.write(line, end);
    bytes[end++] = LINE_END;
  }
  const { brotliCompressSync, constants } = zlib();
  // It is as fast as deflate on code, and much faster on an image.
  return brotliCompressSync(bytes, { chunkSize: 1 << 16, params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });
}

/** A row of another turn, or one that is too large, lies between two packs. */
function spansOf(sizes: { seq: number; turn_key: number | null; bytes: number }[], turnKey: number): Span[] {
  const spans: Span[] = [];
  let open: Span | undefined;
  let total = 0;
  for (const { seq, turn_key, bytes } of sizes) {
    const fits = turn_key === turnKey && bytes <= PACK_BYTES.most;
    if (!fits || (open && open.bytes + bytes > PACK_BYTES.most)) open = undefined;
    if (!fits) continue;
    total += bytes;
    if (total > LIMITS.bytes) break;
    if (!open) {
      open = { first: seq, last: seq, bytes: 0 };
      spans.push(open);
    }
    open.last = seq;
    open.bytes += bytes;
  }
  return spans.filter(({ bytes }) => bytes >= PACK_BYTES.least);
}
