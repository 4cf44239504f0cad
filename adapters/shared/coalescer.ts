/** Runs a task on demand, one run at a time. The task must not reject. */
export class Coalescer {
  /** Resolves when the runs asked for so far are done. */
  idle: Promise<void> = Promise.resolve();
  readonly #task: () => Promise<void>;
  #isDue = false;

  constructor(task: () => Promise<void>) {
    this.#task = task;
  }

  /** Resolves after a run that began no sooner than this call. Calls that come together share one. */
  request(): Promise<void> {
    if (this.#isDue) return this.idle;
    this.#isDue = true;
    this.idle = this.idle.then(() => {
      this.#isDue = false;
      return this.#task();
    });
    return this.idle;
  }
}
