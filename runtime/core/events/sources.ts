import type { ReinsEvent, Request } from '../../../machines/contract/index.js';
import type { StoredState, StoredTurn } from '../../../store/store.js';
import type { SteerOptions } from '../options/steer-options.js';

/** Where a session stands. */
export interface SessionStatus {
  state: StoredState | 'closing';
  /** `degraded` while writes fail and are retried; `none` without a store. */
  durability: 'durable' | 'degraded' | 'none';
  nativeId?: string;
  /** The turn in progress. */
  turnId?: string;
}

/** A turn's terminal event, in brief. */
export type TurnEnding = NonNullable<StoredTurn['end']>;

/**
 * A session's events after a cursor, in pages, until it ends or `signal` aborts. `'now'` is fixed by the call. A reader who
 * gives a `turn` must stop at its end, and may get no events but that turn's.
 */
type SessionPages = (after: number | 'now', signal: AbortSignal, turn?: StoredTurn) => AsyncIterable<ReinsEvent[]>;

/** What a turn's handle reads from: a turn of this runtime, or a stored one. */
export interface TurnSource extends StoredTurn {
  /** Where its events are, if they are not in the source that it was found by. */
  pages?: SessionPages;
  ended(): Promise<TurnEnding>;
  /** False if the turn has ended. */
  cancel(): boolean | Promise<boolean>;
  steer(text: string, options: SteerOptions): Promise<void>;
}

/** What a session's handle reads from: a session of this runtime, or the store. */
export interface SessionSource {
  readonly id: string;
  status(): SessionStatus;
  pages: SessionPages;
  /** The seq of the latest event that can be read. */
  lastSeq(): Promise<number>;
  /** See `SessionView.changed`. */
  changed(signal: AbortSignal | undefined): Promise<void>;
  findTurn(turnId: string): Promise<TurnSource | undefined>;
  /** A request as the store has it. */
  findRequest(id: string): Promise<Request | undefined>;
  /** The patch of a turn that has ended. */
  diff(turnId: string): Promise<string>;
}
