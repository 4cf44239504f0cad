interface Effect {
  run(): void;
  /** Whether it only ends something, and so must run even if its snapshot is never stored. */
  isCleanup: boolean;
}

/** The effects of a workflow's transitions, in order, until the snapshot that they follow from is committed. */
export class HeldEffects {
  readonly #onHold: () => void;
  #waiting: Effect[] = [];
  /** How many of those the snapshot that is being committed covers. */
  #covered = 0;
  /** Which effects run at once, since no commit is to come. */
  #passes?: 'all' | 'cleanup';

  constructor(onHold: () => void) {
    this.#onHold = onHold;
  }

  /** `run` must not throw. */
  hold(run: () => void, isCleanup = false): void {
    if (this.#passes === 'all' || (this.#passes && isCleanup)) run();
    if (this.#passes) return;
    this.#waiting.push({ run, isCleanup });
    this.#onHold();
  }

  /** Notes that a snapshot has just been taken. */
  cover(): void {
    this.#covered = this.#waiting.length;
  }

  /** Runs the effects that the last snapshot covers. */
  runCovered(): void {
    for (const { run } of this.#waiting.splice(0, this.#covered)) run();
  }

  /** Stops holding. Of the effects that wait or are still to come, it runs all, or only the cleanups. */
  finish(passes: 'all' | 'cleanup'): void {
    this.#passes ??= passes;
    for (const { run, isCleanup } of this.#waiting.splice(0)) this.hold(run, isCleanup);
  }
}
