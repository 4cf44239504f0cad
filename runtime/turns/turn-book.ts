import type { ReinsError } from '../../machines/errors.js';
import type { TerminalEvent } from '../../machines/events.js';
import type { RequestStatus } from '../../machines/requests.js';
import type { StoredTurn } from '../../store/store.js';
import { type Deferred, deferred } from '../deferred.js';
import type { TurnEnding, TurnSource } from '../reading/sources.js';
import { notRunning } from './steering.js';
import { stillQueued } from './turn-error.js';

type Settled = Exclude<RequestStatus, 'pending'>;

/** A turn of this runtime, as its handles see it. */
export interface LiveTurn extends TurnSource {
  /** Why `send` must fail although it made this turn. */
  refusal?: ReinsError;
}

interface Page {
  turn: LiveTurn;
  ended: Deferred<TurnEnding>;
  requestIds: string[];
}

/** A session's turn in progress, and a bounded cache of its ended turns with their settled requests. */
export class TurnBook {
  readonly #capacity: number;
  readonly #pages = new Map<string, Page>();
  readonly #requests = new Map<string, Settled>();
  #cached = 0;
  /** Whether a turn has left the cache. */
  hasEvicted = false;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  find(turnId: string): LiveTurn | undefined {
    return this.#pages.get(turnId)?.turn;
  }

  statusOf(requestId: string): Settled | undefined {
    return this.#requests.get(requestId);
  }

  add(record: StoredTurn, controls: Pick<TurnSource, 'cancel' | 'steer'>): LiveTurn {
    const ended = deferred<TurnEnding>();
    const turn: LiveTurn = { ...record, ended: () => ended.promise, ...controls };
    this.#pages.set(record.id, { turn, ended, requestIds: [] });
    return turn;
  }

  requestSettled(turnId: string, requestId: string, status: Settled): void {
    this.#pages.get(turnId)?.requestIds.push(requestId);
    this.#requests.set(requestId, status);
  }

  /** Marks a turn that could not be stored. With `forget`, its id is free again. */
  refuse(turnId: string, error: ReinsError, forget: boolean): void {
    (this.#pages.get(turnId) as Page).turn.refusal = error;
    if (forget) this.#pages.delete(turnId);
  }

  /** Tells those who wait for a turn that it stays in the store, for the session's next owner. */
  leave(turnId: string, sessionId: string): void {
    const { turn, ended } = this.#pages.get(turnId) as Page;
    const error = stillQueued(sessionId, turnId);
    turn.cancel = () => Promise.reject(error);
    ended.reject(error);
  }

  /** Drops the ended turns, which the store has. */
  forget(): void {
    while (this.#cached > 0) this.#evictOldest();
  }

  /** Records a terminal event once it is published. */
  end({ turnId, seq, data }: TerminalEvent): void {
    const { turn, ended } = this.#pages.get(turnId as string) as Page;
    turn.end = { seq, outcome: data };
    // Lets go of the driver and all that it holds.
    turn.cancel = () => false;
    turn.steer = () => Promise.reject(notRunning());
    ended.resolve(turn.end);
    if (++this.#cached > this.#capacity) this.#evictOldest();
  }

  #oldestEnded(): [string, Page] {
    for (const entry of this.#pages) if (entry[1].turn.end) return entry;
    throw new Error('No turn has ended.');
  }

  #evictOldest(): void {
    const [id, { requestIds }] = this.#oldestEnded();
    this.#pages.delete(id);
    this.#cached--;
    this.hasEvicted = true;
    for (const requestId of requestIds) this.#requests.delete(requestId);
  }
}
