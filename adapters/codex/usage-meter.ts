import { NO_USAGE, type Usage } from '../../machines/events.js';

/** Turns a thread's running totals, which last across resumes and are often repeated, into one turn's usage. */
export class UsageMeter {
  #total?: Usage;
  #turn: Usage = NO_USAGE;

  /** Starts a turn at zero. */
  reset(): void {
    this.#turn = NO_USAGE;
  }

  /** Takes a total that no running turn of ours has caused. */
  skipTo(total: Usage): void {
    this.#total = total;
  }

  /** Takes a total with the last model call's share of it, and gives the turn's usage so far. */
  add(total: Usage, last: Usage): Usage {
    const before = this.#total ?? sum(total, last, -1);
    const restarted = total.inputTokens < before.inputTokens;
    this.#turn = sum(this.#turn, restarted ? total : sum(total, before, -1), 1);
    this.#total = total;
    return this.#turn;
  }
}

function sum(a: Usage, b: Usage, sign: 1 | -1): Usage {
  return {
    inputTokens: a.inputTokens + sign * b.inputTokens,
    outputTokens: a.outputTokens + sign * b.outputTokens,
    cachedInputTokens: a.cachedInputTokens + sign * b.cachedInputTokens,
  };
}
