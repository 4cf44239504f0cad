import {
  type Action,
  type AgentEventData,
  type ErrorInfo,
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

/** What a row has beside its header. */
export type RowBody =
  | {
      type: 'prompt';
      /** The caller's words. A turn that has an `origin` has none. */
      text: string;
      images: number;
      /** Who began a turn that no caller sent: the agent, or Reins to take up an earlier one. */
      origin?: 'agent' | 'reins';
      /** What Reins told the agent, if Reins began the turn. */
      instructions?: string;
      /** `waiting` until the agent takes it, and `unsent` if its turn ended before that. */
      status?: 'waiting' | 'unsent';
    }
  | {
      type: 'steer';
      text: string;
      /** `dropped` if the model never got it. `unanswered` if the turn was cut short with no sign of whether it had. */
      status?: 'dropped' | 'unanswered';
    }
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
  /** The latest of some failed model calls in a row. */
  | ({ type: 'retry' } & AgentEventData['retry'])
  /** A wait for a usage limit. It has no `endedAt` while it lasts. */
  | { type: 'limit'; resetsAt?: number; endedAt?: number }
  | ({ type: 'rewind' } & Rewind)
  | ({ type: 'end' } & Omit<OutcomeData, 'text' | 'nativeId'>)
  | { type: 'retired'; error: ErrorInfo };

/**
 * One thing that a person reads in a session. Every row has `seq`, `at`, `turnId` and one of these as its `type`:
 *
 * - `prompt` has `text` and a count of `images`. Its `status` is `waiting` until the agent takes it, and `unsent` if its
 *   turn ended before that. If the agent began the turn, `origin` is `agent`. If Reins began it, to continue an
 *   interrupted one, `origin` is `reins`, and `instructions` has what the agent was told. Either way `text` is empty.
 * - `message` and `thinking` have `messageId` and `text`.
 * - `steer` has `text`. Its `status` is `dropped` if the model never got it, and `unanswered` if the turn was cut short
 *   with no sign of whether it had.
 * - `tool` has `name`, `input` and `action`. Once the call has ended, it has `output` and `isError`.
 * - `diff` has a file's `path`, `change` and `diff`.
 * - `decision` has the `request` and any `response`. A parked request that was dismissed is `resolved`, with none.
 * - `warning` has `text`.
 * - `retry` has `attempt`, `maxAttempts`, `delayMs` and `reason`. Of several in a row, only the latest is kept.
 * - `limit` is a wait for a usage limit. It has `resetsAt` if that is known, and `endedAt` once the wait is over.
 * - `end` has the turn's `status`, `usage`, `denied`, `output` and `error`.
 * - `rewind` has the fields of a `Rewind`.
 * - `retired` has the `error` that retired the session.
 */
export type TranscriptRow = RowHeader & RowBody;

/** The rows of one `type`. */
export type RowOf<Type extends RowBody['type']> = Extract<TranscriptRow, { type: Type }>;

/** What an event adds to a row. */
export function bodyOf(event: ReinsEvent): RowBody | undefined {
  if (isTerminal(event)) {
    const { text: _text, nativeId: _nativeId, ...outcome } = event.data;
    return { type: 'end', ...outcome };
  }
  switch (event.type) {
    case 'turn.queued':
      return promptOf(event.data);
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
    case 'retry':
      return { type: 'retry', ...event.data };
    case 'turn.postponed': {
      const { resetsAt } = event.data;
      return { type: 'limit', ...(resetsAt !== undefined && { resetsAt }) };
    }
    case 'session.rewound':
      return { type: 'rewind', ...event.data };
    case 'session.retired':
      return { type: 'retired', error: event.data.error };
    case 'warning':
      return { type: 'warning', text: event.data.message };
    default:
      return undefined;
  }
}

function promptOf({ prompt, parts = [], origin, continues, takesUp }: TurnInput): RowBody {
  const waiting = { type: 'prompt', status: 'waiting' } as const;
  if (continues || takesUp !== undefined)
    return { ...waiting, text: '', images: 0, origin: 'reins', instructions: prompt };
  const images = parts.filter(({ type }) => type === 'image').length;
  return { ...waiting, text: prompt, images, ...(origin && { origin }) };
}
