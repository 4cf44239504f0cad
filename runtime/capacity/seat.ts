import type { Holder, Line, Stance } from './line.js';

/**
 * One session's places in the lines for a process and for a running turn. They are always taken in one order, the
 * agent's line before the overall one and a process before a turn, so that no two sessions can wait for each other.
 */
export class Seat implements Holder {
  readonly giveWay: () => void;
  readonly #process: readonly Line[];
  readonly #turn: readonly Line[];

  constructor(process: readonly Line[], turn: readonly Line[], giveWay: () => void) {
    this.#process = process;
    this.#turn = turn;
    this.giveWay = giveWay;
  }

  /** Whether other work waits for a process that this session could give up. */
  get isProcessWanted(): boolean {
    return this.#process.some((line) => line.isWanted);
  }

  takeProcess(signal: AbortSignal): Promise<void> {
    return this.#take(this.#process, signal);
  }

  takeTurn(signal: AbortSignal): Promise<void> {
    return this.#take([...this.#process, ...this.#turn], signal);
  }

  /** Takes a turn's places if that needs no wait. Work that has begun already takes them `regardless`. */
  tryTurn(regardless = false): boolean {
    if (!regardless && !this.#turn.every((line) => line.hasRoomFor(this))) return false;
    for (const line of this.#turn) line.seize(this);
    return true;
  }

  setStance(stance: Stance): void {
    for (const line of [...this.#process, ...this.#turn]) line.setStance(this, stance);
  }

  freeTurn(): void {
    for (const line of this.#turn) line.free(this);
  }

  /** Gives up every place and every wait. */
  free(): void {
    for (const line of [...this.#turn, ...this.#process]) line.free(this);
  }

  async #take(lines: readonly Line[], signal: AbortSignal): Promise<void> {
    for (const line of lines) {
      signal.throwIfAborted();
      await line.take(this);
    }
  }
}
