/** Keeps apart the requests that first look whether something exists and then make it. */
export class Underway {
  readonly #last = new Map<string, Promise<unknown>>();

  /** Runs a task once the earlier ones of the same key have settled. */
  async inOrder<Result>(parts: unknown[], task: () => Promise<Result>): Promise<Result> {
    const key = JSON.stringify(parts);
    const result = Promise.allSettled([this.#last.get(key)]).then(task);
    this.#last.set(key, result);
    try {
      return await result;
    } finally {
      if (this.#last.get(key) === result) this.#last.delete(key);
    }
  }
}
