import {
  type Action,
  type AgentEventData,
  isDelta,
  isTerminal,
  type OutcomeData,
  type ReinsEvent,
  type Request,
  type Response,
  type Rewind,
  type TurnInput,
} from '../../machines/contract/index.js';

/** What every row has. `seq` and `at` are those of its first event. */
interface RowHeader {
  seq: number;
  at: number;
  turnId: string | null;
  /** The tool call that started the sub-agent whose work this is. */
  parentToolCallId?: string;
  /** Set on the rows of a turn that a rewind has taken out of the conversation. */
  rewound?: true;
}

type RowBody =
  | { type: 'prompt'; text: string; images: number; origin?: TurnInput['origin'] }
  | { type: 'steer'; text: string }
  | { type: 'message' | 'thinking'; messageId: string; text: string }
  /** It has no `output` while it runs, or if its turn ended first. */
  | {
      type: 'tool';
      toolCallId: string;
      name: string;
      input?: unknown;
      action?: Action;
      output?: string;
      isError?: boolean;
    }
  | ({ type: 'diff' } & AgentEventData['file.changed'])
  | { type: 'decision'; request: Request; response?: Response }
  | { type: 'warning'; text: string }
  | ({ type: 'rewind' } & Rewind)
  | ({ type: 'end' } & Omit<OutcomeData, 'text' | 'nativeId'>);

/** One thing that a person reads in a session: a union on `type`. */
export type TranscriptRow = RowHeader & RowBody;

/** Folds events into rows, so that a growing transcript costs each event once. */
export class Transcript {
  readonly #rows = new Map<string | number, TranscriptRow>();
  readonly #parked: Extract<TranscriptRow, { type: 'decision' }>[] = [];

  /** It continues from the rows of a snapshot, which it leaves as they are. */
  constructor(rows: readonly TranscriptRow[] = []) {
    for (const given of rows) {
      const row = { ...given };
      this.#rows.set(keyOf(row.type, row.turnId, idOf(row) ?? row.seq), row);
      if (row.type === 'decision' && row.request.status === 'parked') this.#parked.push(row);
    }
  }

  get rows(): TranscriptRow[] {
    return [...this.#rows.values()].filter((row) => row.type === 'prompt' || !('text' in row) || row.text !== '');
  }

  add(event: ReinsEvent): void {
    const { seq, at, turnId } = event;
    if (event.type === 'message.discarded') this.#rows.delete(keyOf('message', turnId, event.data.messageId));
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
      const key = keyOf(body.type, turnId, idOf(body) ?? seq);
      const row = this.#rows.get(key);
      const { parentToolCallId } = event.data as { parentToolCallId?: string };
      if (isDelta(event) && row && 'text' in row) row.text += event.data.text;
      else
        this.#rows.set(key, {
          seq,
          at,
          turnId,
          ...(parentToolCallId && { parentToolCallId }),
          ...row,
          ...body,
        } as TranscriptRow);
    }
  }

  #mark({ rewoundTurns, restoredTurns }: Rewind): void {
    const [rewound, restored] = [new Set<string | null>(rewoundTurns), new Set<string | null>(restoredTurns)];
    for (const row of this.#rows.values()) {
      if (rewound.has(row.turnId)) row.rewound = true;
      if (restored.has(row.turnId)) delete row.rewound;
    }
    this.#unpark({});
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

/** What an event adds to a row. */
function bodyOf(event: ReinsEvent): RowBody | undefined {
  if (isTerminal(event)) {
    const { text: _text, nativeId: _nativeId, ...outcome } = event.data;
    return { type: 'end', ...outcome };
  }
  switch (event.type) {
    case 'turn.queued': {
      const { prompt: text, parts = [], origin } = event.data;
      const images = parts.filter(({ type }) => type === 'image').length;
      return { type: 'prompt', text, images, ...(origin && { origin }) };
    }
    case 'turn.steered':
      return { type: 'steer', text: event.data.text };
    case 'message.delta':
    case 'message.completed':
      return { type: 'message', messageId: event.data.messageId, text: event.data.text };
    case 'thinking.delta':
      return { type: 'thinking', messageId: event.data.messageId, text: event.data.text };
    case 'tool.started':
    case 'tool.completed':
      return { type: 'tool', ...event.data };
    case 'file.changed':
      return { type: 'diff', ...event.data };
    case 'request.created':
      return { type: 'decision', request: event.data };
    case 'turn.postponed': {
      const { resetsAt } = event.data;
      const when = resetsAt === undefined ? '' : ` at ${new Date(resetsAt).toISOString()}`;
      return { type: 'warning', text: `The turn waits for a usage limit to lift${when}.` };
    }
    case 'session.rewound':
      return { type: 'rewind', ...event.data };
    case 'warning':
      return { type: 'warning', text: event.data.message };
    default:
      return undefined;
  }
}
