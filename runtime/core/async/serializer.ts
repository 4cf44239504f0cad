/** Keeps the tasks that share a key in the order in which they came. */
export class Serializer {
  /** By key: resolves when all its tasks so far have settled. */
  readonly #ends = new Map<string, Promise<unknown>>();

  /** Resolves when all the tasks so far have settled. */
  get idle(): Promise<unknown> {
    return Promise.all(this.#ends.values());
  }

  /** Runs a task once the earlier ones of its key have settled. */
  inOrder<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    return this.join(key, (earlier) => earlier.then(task));
  }

  /** Runs a task at once, and gives it the end of the earlier ones to wait for if it will. Later ones count it as earlier. */
  join<Result>(key: string, task: (earlier: Promise<unknown>) => Promise<Result>): Promise<Result> {
    const earlier = this.#ends.get(key) ?? Promise.resolve();
    const result = task(earlier);
    const end = Promise.allSettled([earlier, result]).then(() => {
      if (this.#ends.get(key) === end) this.#ends.delete(key);
    });
    this.#ends.set(key, end);
    return result;
  }
}
