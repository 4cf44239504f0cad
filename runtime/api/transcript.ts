import {
  isDelta,
  isTerminal,
  type ReinsEvent,
  type Request,
  type Rewind,
  type TurnInput,
} from '../../machines/contract/index.js';
import { bodyOf, type RowBody, type RowOf, type TranscriptRow } from './transcript-rows.js';
import { OpenTurn } from './transcript-turn.js';

export type { TranscriptRow };

/**
 * Folds events into rows, so that a growing transcript costs each event once. A turn's rows stay together: a prompt that
 * waits is last, until its turn begins.
 */
export class Transcript {
  readonly #rows = new Map<string | number, TranscriptRow>();
  /** The rows that follow those: of the turns that wait, and of those that were withdrawn behind the running one. */
  #behind: TranscriptRow[] = [];
  readonly #open = new Map<string | null, OpenTurn>();
  /** The turn that has begun, and has not ended. */
  #running?: OpenTurn;
  readonly #parked: RowOf<'decision'>[] = [];

  /** It continues from the rows of a snapshot, which it leaves as they are. */
  constructor(rows: readonly TranscriptRow[] = []) {
    const settled = settledCount(rows);
    for (let index = 0; index < rows.length; index++) {
      const row = { ...(rows[index] as TranscriptRow) };
      // No later event names such a row, so a long history needs no keys made for it.
      if (index < settled && row.turnId !== null && row.type !== 'decision') this.#rows.set(row.seq, row);
      else this.#insert(row, false);
      if (row.type === 'decision' && row.request.status === 'parked') this.#parked.push(row);
    }
  }

  get rows(): TranscriptRow[] {
    return [...this.#rows.values(), ...this.#behind]
      .filter((row) => row.type === 'prompt' || !('text' in row) || row.text !== '')
      .filter((row, index, rows) => row.type !== 'retry' || rows[index + 1]?.type !== 'retry');
  }

  add(event: ReinsEvent): void {
    const { seq, at, turnId } = event;
    const turn = this.#open.get(turnId);
    turn?.hear(event);
    if (isTerminal(event) && event.data.parkedAgain) this.#parkAgain(event.data.parkedAgain);
    if (event.type === 'turn.started') this.#begin(turn);
    if (event.type === 'message.discarded') this.#rows.delete(keyOf('message', turnId, event.data.messageId));
    else if (event.type === 'request.dismissed') this.#dismiss(event.data.id);
    else if (event.type === 'request.resolved' || event.type === 'request.expired' || event.type === 'request.parked') {
      const row = this.#rows.get(keyOf('decision', turnId, event.data.id));
      if (row?.type !== 'decision') return;
      row.request = { ...row.request, status: event.type.slice('request.'.length) as Request['status'] };
      if (event.type === 'request.parked') this.#parked.push(row);
      if (event.type === 'request.resolved') row.response = event.data.response;
    } else {
      if (event.type === 'turn.queued' || event.type === 'turn.started') this.#unpark(event.data);
      if (event.type === 'session.rewound') this.#mark(event.data);
      const body = bodyOf(event);
      if (!body) return;
      const row = this.#rows.get(keyOf(body.type, turnId, idOf(body) ?? seq));
      const { parentToolCallId } = event.data as { parentToolCallId?: string };
      const goesFirst = event.type === 'turn.queued' && event.data.continues !== undefined;
      if (!row) this.#insert({ seq, at, turnId, ...(parentToolCallId && { parentToolCallId }), ...body }, goesFirst);
      else if (isDelta(event) && 'text' in row) row.text += event.data.text;
      else this.#append({ ...(parentToolCallId && { parentToolCallId }), ...row, ...body } as TranscriptRow);
    }
  }

  /** Finds a new row its place. A turn that a response to a parked request starts goes ahead of the queue. */
  #insert(row: TranscriptRow, goesFirst: boolean): void {
    if (row.type === 'prompt') {
      const turn = new OpenTurn(row);
      this.#open.set(row.turnId, turn);
      this.#behind.splice(goesFirst ? 0 : this.#behind.length, 0, row);
      if (!row.status) this.#begin(turn);
      return;
    }
    const turn = this.#open.get(row.turnId);
    if (row.type === 'end') this.#open.delete(row.turnId);
    const waited = turn?.prompt.status === 'unsent' && this.#running && this.#running !== turn;
    if (waited) return void this.#behind.splice(this.#behind.indexOf(turn.prompt) + 1, 0, row);
    this.#begin(turn);
    turn?.keep(row);
    this.#append(row);
    if (row.type !== 'end' || !turn) return;
    this.#running = undefined;
    this.#release(({ turnId }) => !this.#open.has(turnId));
  }

  #begin(turn: OpenTurn | undefined): void {
    if (!turn || turn === this.#running) return;
    this.#running = turn;
    this.#release((row) => row === turn.prompt);
  }

  #release(isDue: (row: TranscriptRow) => boolean): void {
    for (const row of this.#behind.filter(isDue)) this.#append(row);
    this.#behind = this.#behind.filter((row) => !isDue(row));
  }

  /** A row that is there already keeps its place. */
  #append(row: TranscriptRow): void {
    this.#rows.set(keyOf(row.type, row.turnId, idOf(row) ?? row.seq), row);
  }

  #mark({ rewoundTurns, restoredTurns }: Rewind): void {
    const [rewound, restored] = [new Set<string | null>(rewoundTurns), new Set<string | null>(restoredTurns)];
    for (const row of this.#rows.values()) {
      if (rewound.has(row.turnId)) row.rewound = true;
      if (restored.has(row.turnId)) delete row.rewound;
    }
    this.#unpark({});
  }

  #dismiss(id: string): void {
    const at = this.#parked.findIndex(({ request }) => request.id === id);
    for (const row of at < 0 ? [] : this.#parked.splice(at, 1)) row.request = { ...row.request, status: 'resolved' };
  }

  #parkAgain(requestId: string): void {
    for (const row of this.#rows.values()) {
      if (row.type !== 'decision' || row.request.id !== requestId) continue;
      row.request = { ...row.request, status: 'parked' };
      delete row.response;
      this.#parked.push(row);
    }
  }

  /** A new prompt settles what was parked, as it does in the store. */
  #unpark({ continues }: Partial<TurnInput>): void {
    for (const row of this.#parked.splice(0)) {
      const answered = continues?.request.id === row.request.id;
      row.request = { ...row.request, status: answered ? 'resolved' : 'expired' };
      if (answered) row.response = continues.response;
    }
  }
}

/** How many rows come before the first of a turn that has not ended. */
function settledCount(rows: readonly TranscriptRow[]): number {
  let [count, open] = [0, 0];
  rows.forEach(({ type }, index) => {
    if (type === 'prompt') open++;
    else if (type === 'end' && --open === 0) count = index + 1;
  });
  return count;
}

/** A seq is unique by itself. A turn's id has no control character. */
function keyOf(type: RowBody['type'], turnId: string | null, id: string | number): string | number {
  return typeof id === 'number' ? id : [type, turnId, id].join('\n');
}

/** The id of a row that several events make. */
function idOf(row: RowBody): string | undefined {
  if (row.type === 'message' || row.type === 'thinking') return row.messageId;
  if (row.type === 'tool') return row.toolCallId;
  return row.type === 'decision' ? row.request.id : undefined;
}
