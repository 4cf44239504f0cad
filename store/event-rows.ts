import { type DeltaType, isDelta, type ReinsEvent, streamOf } from '../machines/events.js';
import type { EventRow } from './schema.js';

/** A run of deltas: the id of their stream, their texts, and the milliseconds from each to the next. */
type Run = [id: string, texts: string[], gaps: number[]];

type Delta = ReinsEvent<DeltaType>;

/** Bounds the size of a row, and so of a page of replay. */
const MAX_RUN = 256;

/** Turns a session's events into rows. Consecutive deltas of one stream share a row and lose their `raw`. */
export function toRows(events: ReinsEvent[], sessionKey: number, turnKeys: ReadonlyMap<string, number>): EventRow[] {
  return groupRuns(events).map((group) => {
    const first = group[0] as ReinsEvent;
    const delta = isDelta(first);
    return {
      session_key: sessionKey,
      seq: first.seq + group.length - 1,
      turn_key: first.turnId === null ? null : (turnKeys.get(first.turnId) ?? null),
      type: first.type,
      at: first.at,
      data: JSON.stringify(delta ? toRun(group as Delta[]) : first.data),
      raw: delta || first.raw === undefined ? null : JSON.stringify(first.raw),
    };
  });
}

/** The events that a row holds. */
export function fromRow(
  row: Pick<EventRow, 'seq' | 'type' | 'at' | 'data' | 'raw'>,
  sessionId: string,
  turnId: string | null,
): ReinsEvent[] {
  const { seq, type } = row;
  let { at } = row;
  const data: unknown = JSON.parse(row.data);
  if (!isDelta(row as { type: DeltaType })) {
    return [
      { seq, sessionId, turnId, type, at, data, ...(row.raw !== null && { raw: JSON.parse(row.raw) }) } as ReinsEvent,
    ];
  }
  const [id, texts, gaps] = data as Run;
  return texts.map((text, index) => {
    at += gaps[index - 1] ?? 0;
    const piece = type === 'tool.input' ? { toolCallId: id, text } : { messageId: id, text };
    return { seq: seq - texts.length + 1 + index, sessionId, turnId, type, at, data: piece } as Delta;
  });
}

function groupRuns(events: ReinsEvent[]): ReinsEvent[][] {
  const groups: ReinsEvent[][] = [];
  for (const event of events) {
    const group = groups.at(-1);
    if (group && group.length < MAX_RUN && continues(group.at(-1) as ReinsEvent, event)) group.push(event);
    else groups.push([event]);
  }
  return groups;
}

function continues(last: ReinsEvent, next: ReinsEvent): boolean {
  return (
    isDelta(last) &&
    isDelta(next) &&
    next.type === last.type &&
    next.seq === last.seq + 1 &&
    next.turnId === last.turnId &&
    streamOf(next) === streamOf(last)
  );
}

function toRun(deltas: Delta[]): Run {
  const gaps = deltas.slice(1).map((delta, index) => delta.at - (deltas[index] as Delta).at);
  return [streamOf(deltas[0] as Delta), deltas.map((delta) => delta.data.text), gaps];
}
