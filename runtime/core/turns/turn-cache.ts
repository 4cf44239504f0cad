import type { ReinsError, RequestStatus, TerminalEvent } from '../../../machines/contract/index.js';
import type { StoredTurn } from '../../../store/store.js';
import { type Deferred, deferred } from '../async/deferred.js';
import type { TurnEnding, TurnSource } from '../events/sources.js';
import { notRunning, stillQueued } from './turn-error.js';

type Settled = Exclude<RequestStatus, 'pending'>;

/** A turn of this runtime, as its handles see it. */
export interface LiveTurn extends TurnSource {
  /** Why `send` must fail although it made this turn. */
  refusal?: ReinsError;
}

/** The controls of a turn that has ended. */
export const ENDED = { cancel: (): boolean => false, steer: (): Promise<void> => Promise.reject(notRunning()) };

interface Entry {
  turn: LiveTurn;
  ended: Deferred<TurnEnding>;
  requestIds: string[];
}

/** A session's turn in progress, and a bounded cache of its ended turns with their settled requests. */
export class TurnCache {
  readonly #capacity: number;
  readonly #entries = new Map<string, Entry>();
  readonly #requests = new Map<string, Settled>();
  /** The ids of the ended turns, oldest first. */
  readonly #ended = new Set<string>();
  /** Whether a turn has left the cache. */
  hasEvicted = false;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  find(turnId: string): LiveTurn | undefined {
    return this.#entries.get(turnId)?.turn;
  }

  statusOf(requestId: string): Settled | undefined {
    return this.#requests.get(requestId);
  }

  add(record: StoredTurn, controls: Pick<TurnSource, 'cancel' | 'steer'>): LiveTurn {
    const ended = deferred<TurnEnding>();
    const turn: LiveTurn = { ...record, ended: () => ended.promise, ...controls };
    this.#entries.set(record.id, { turn, ended, requestIds: [] });
    return turn;
  }

  requestSettled(turnId: string, requestId: string, status: Settled): void {
    this.#entries.get(turnId)?.requestIds.push(requestId);
    this.#requests.set(requestId, status);
  }

  /** Marks a turn that could not be stored. With `forget`, its id is free again. */
  refuse(turnId: string, error: ReinsError, forget: boolean): void {
    const { turn, ended } = this.#entries.get(turnId) as Entry;
    turn.refusal = error;
    if (!forget) return;
    ended.reject(error);
    this.#entries.delete(turnId);
  }

  /** Tells those who wait for a turn that it stays in the store, for the session's next owner. */
  leave(turnId: string, sessionId: string): void {
    const { turn, ended } = this.#entries.get(turnId) as Entry;
    const error = stillQueued(sessionId, turnId);
    turn.cancel = () => Promise.reject(error);
    ended.reject(error);
  }

  /** Drops the ended turns, which the store has. */
  forget(): void {
    while (this.#ended.size > 0) this.#evictOldest();
  }

  /** Records a terminal event once it is published. */
  end({ turnId, seq, data }: TerminalEvent): void {
    const { turn, ended } = this.#entries.get(turnId as string) as Entry;
    turn.end = { seq, outcome: data };
    // Lets go of the driver and all that it holds.
    Object.assign(turn, ENDED);
    ended.resolve(turn.end);
    if (this.#ended.add(turn.id).size > this.#capacity) this.#evictOldest();
  }

  #evictOldest(): void {
    const [id = ''] = this.#ended;
    for (const requestId of this.#entries.get(id)?.requestIds ?? []) this.#requests.delete(requestId);
    this.#entries.delete(id);
    this.#ended.delete(id);
    this.hasEvicted = true;
  }
}
