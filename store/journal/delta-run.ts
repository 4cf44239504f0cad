import { type DeltaType, type ReinsEvent, streamOf } from '../../machines/contract/index.js';

type Delta = ReinsEvent<DeltaType>;

/** Consecutive deltas of one stream, as they wait for the store and lie in it. They have no `raw`. */
export interface DeltaRun {
  type: DeltaType;
  turnId: string | null;
  /** That of the last delta. */
  seq: number;
  /** That of the first. */
  at: number;
  /** The message or tool call. */
  stream: string;
  texts: string[];
  /** For each delta but the first, the milliseconds since the one before. */
  gaps: number[];
}

/** What a journal stores. */
export type Stored = ReinsEvent | DeltaRun;

/** Bounds the size of a row, and so of a page of replay. */
const MAX_RUN = 256;

/** Whether something that is stored is a run. */
export function isRun(stored: Stored): stored is DeltaRun {
  return 'texts' in stored;
}

/** A run of one delta. */
export function runOf(delta: Delta): DeltaRun {
  const { type, turnId, seq, at, data } = delta;
  return { type, turnId, seq, at, stream: streamOf(delta), texts: [data.text], gaps: [] };
}

/** Whether deltas that begin at `seq` can go on the end of a run. */
export function continues(
  run: DeltaRun,
  next: Pick<DeltaRun, 'type' | 'turnId'>,
  stream: string,
  seq: number,
): boolean {
  return (
    run.texts.length < MAX_RUN &&
    seq === run.seq + 1 &&
    next.type === run.type &&
    next.turnId === run.turnId &&
    stream === run.stream
  );
}

/** The events of a run. */
export function deltasOf(
  { type, turnId, seq: last, at: first, stream, texts, gaps }: DeltaRun,
  sessionId: string,
): Delta[] {
  let at = first;
  return texts.map((text, index) => {
    if (index > 0) at += gaps[index - 1] as number;
    const data = type === 'tool.input' ? { toolCallId: stream, text } : { messageId: stream, text };
    return { seq: last - texts.length + 1 + index, sessionId, turnId, type, at, data } as Delta;
  });
}
