import { NO_USAGE, type Usage } from '../../machines/contract/index.js';

/** Turns the running totals of threads, which last across resumes and are often repeated, into one turn's usage. */
export class UsageMeter {
  readonly #totals = new Map<string | undefined, Usage>();
  /** By thread, the steps that are counted and that no total has included yet. */
  readonly #ahead = new Map<string | undefined, Usage>();
  #turn: Usage = NO_USAGE;
  /** The last call in a first total that may be from before the turn, until a greater total shows that it is. */
  #doubtful?: Usage;

  /** Starts a turn at zero. */
  reset(): void {
    this.#turn = NO_USAGE;
    this.#doubtful = undefined;
  }

  /** Whether a thread has had a total. */
  knows(threadId: string | undefined): boolean {
    return this.#totals.has(threadId);
  }

  /** Takes a total that no running turn of ours has caused. */
  skipTo(threadId: string | undefined, total: Usage): void {
    this.#totals.set(threadId, total);
    this.#ahead.delete(threadId);
    this.#doubtful = undefined;
  }

  /** Takes a thread's first total, whose `last` call may be from before the turn. That counts only with `confirm`. */
  doubt(threadId: string | undefined, total: Usage, last: Usage): void {
    this.skipTo(threadId, total);
    this.#doubtful = last;
  }

  /** Notes that a model call has ended. If the doubtful total is still the only one, it was that call's: gives the turn's usage then. */
  confirm(): Usage | undefined {
    if (!this.#doubtful) return undefined;
    this.#turn = sum(this.#turn, this.#doubtful, 1);
    this.#doubtful = undefined;
    return this.#turn;
  }

  /** Takes a model call that has just ended, and gives the turn's usage so far. The total comes only after its tools. */
  addStep(threadId: string | undefined, step: Usage): Usage {
    this.#ahead.set(threadId, sum(this.#ahead.get(threadId) ?? NO_USAGE, step, 1));
    this.#turn = sum(this.#turn, step, 1);
    return this.#turn;
  }

  /** Takes a total with the last model call's share of it, and gives the turn's usage so far. */
  add(threadId: string | undefined, total: Usage, last: Usage): Usage {
    const before = this.#totals.get(threadId) ?? sum(total, last, -1);
    const restarted = total.inputTokens < before.inputTokens;
    const growth = restarted ? total : sum(total, before, -1);
    if (growth.inputTokens + growth.outputTokens === 0) this.#totals.set(threadId, total);
    else {
      const uncounted = sum(growth, this.#ahead.get(threadId) ?? NO_USAGE, -1);
      if (Object.values(uncounted).every((count) => count >= 0)) this.#turn = sum(this.#turn, uncounted, 1);
      this.skipTo(threadId, total);
    }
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
