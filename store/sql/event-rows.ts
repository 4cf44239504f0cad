import { type DeltaType, isDelta, type ReinsEvent } from '../../machines/contract/index.js';
import { type DeltaRun, deltasOf, isRun, type Stored } from '../journal/delta-run.js';
import { withoutRepeats, withRepeats } from './repeated-texts.js';
import type { EventRow } from './schema.js';

/** Stands in a stored frame for its event's text. JSON has no bare control character, so it means nothing else. */
const SAME_TEXT = '\x01';
const MIN_SHARED_TEXT = 64;

/** What a reader needs of a row. */
export type ReadRow = Pick<EventRow, 'seq' | 'type' | 'at' | 'data' | 'raw'>;

/** The row of an event or of a run. */
export function toRow(stored: Stored, session_key: number, turn_key: number | null): EventRow {
  const { seq, type, at } = stored;
  const data = JSON.stringify(isRun(stored) ? [stored.stream, stored.texts, stored.gaps] : stored.data);
  let raw = (!isRun(stored) && JSON.stringify(stored.raw)) || null;
  const shared = raw && sharedText(stored as ReinsEvent);
  if (shared) raw = (raw as string).replaceAll(shared, SAME_TEXT);
  raw &&= withoutRepeats(raw, (stored as ReinsEvent).raw);
  return { session_key, seq, turn_key, type, at, data, raw };
}

/** The events that a row holds. */
export function fromRow(row: ReadRow, sessionId: string, turnId: string | null): ReinsEvent[] {
  if (isDelta(row as { type: DeltaType })) return deltasOf(runIn(row, turnId), sessionId);
  const { seq, type, at, raw } = row;
  const event = { seq, sessionId, turnId, type, at, data: JSON.parse(row.data) } as ReinsEvent;
  if (raw !== null) event.raw = JSON.parse(withRepeats(raw).replaceAll(SAME_TEXT, () => sharedText(event) as string));
  return [event];
}

/** The run in a row of deltas. */
export function runIn({ seq, type, at, data }: Omit<ReadRow, 'raw'>, turnId: string | null): DeltaRun {
  const [stream, texts, gaps] = JSON.parse(data);
  return { type: type as DeltaType, turnId, seq, at, stream, texts, gaps };
}

/** The JSON of a long text that the event's frame is likely to repeat. */
function sharedText(event: ReinsEvent): string | undefined {
  const text =
    event.type === 'message.completed' ? event.data.text : event.type === 'tool.completed' && event.data.output;
  return typeof text === 'string' && text.length >= MIN_SHARED_TEXT ? JSON.stringify(text) : undefined;
}
