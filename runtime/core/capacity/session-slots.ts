import type { SlotUse } from '../../../machines/charts/effects.js';
import type { Holder, SlotPool } from './slot-pool.js';

/**
 * One session's slots in the pools for a process and for a running turn. They are always taken in one order, the
 * agent's pool before the overall one and a process before a turn, so that no two sessions can wait for each other.
 */
export class SessionSlots implements Holder {
  readonly giveWay: () => void;
  readonly #process: readonly SlotPool[];
  readonly #turn: readonly SlotPool[];

  constructor(process: readonly SlotPool[], turn: readonly SlotPool[], giveWay: () => void) {
    this.#process = process;
    this.#turn = turn;
    this.giveWay = giveWay;
  }

  /** Whether other work waits for a process that this session could give up. */
  get isProcessWanted(): boolean {
    return this.#process.some((pool) => pool.isWanted);
  }

  takeProcess(signal: AbortSignal): Promise<void> {
    return this.#take(this.#process, signal);
  }

  takeTurn(signal: AbortSignal): Promise<void> {
    return this.#take([...this.#process, ...this.#turn], signal);
  }

  /** Whether a turn could run without waiting. */
  get hasRoomForTurn(): boolean {
    return this.#turn.every((pool) => pool.hasRoomFor(this));
  }

  /** Takes a turn's slots whether or not there is room. */
  seizeTurn(): void {
    for (const pool of this.#turn) pool.seize(this);
  }

  mark(use: SlotUse): void {
    for (const pool of [...this.#process, ...this.#turn]) pool.mark(this, use);
  }

  freeTurn(): void {
    for (const pool of this.#turn) pool.free(this);
  }

  /** Gives up every slot and every wait. */
  free(): void {
    for (const pool of [...this.#turn, ...this.#process]) pool.free(this);
  }

  async #take(pools: readonly SlotPool[], signal: AbortSignal): Promise<void> {
    for (const pool of pools) {
      signal.throwIfAborted();
      await pool.take(this);
    }
  }
}
