import { Serializer } from './serializer.js';

/** Has the callers who want the same thing at about the same time share one read of it. */
export class SharedReads<Result> {
  readonly #order = new Serializer();
  /** The reads that have not begun. */
  readonly #due = new Map<string, Promise<Result>>();

  /** The result of a read that began no sooner than this call, so it is never stale. Others may get the same object. */
  get(key: string, read: () => Promise<Result>): Promise<Result> {
    const result =
      this.#due.get(key) ??
      this.#order.inOrder(key, () => {
        this.#due.delete(key);
        return read();
      });
    this.#due.set(key, result);
    return result;
  }
}
