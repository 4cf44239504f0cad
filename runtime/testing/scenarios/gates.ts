interface Gate {
  resolve(): void;
  reject(error: Error): void;
}

/** Calls that wait, by name, until a test lets them succeed or fail. */
export class Gates {
  readonly #waiting = new Map<string, Gate>();

  wait(name: string): Promise<void> {
    return new Promise((resolve, reject) => this.#waiting.set(name, { resolve, reject }));
  }

  /** Lets a call go on, or fails it. Throws if no such call waits. */
  open(name: string, error?: Error): void {
    const gate = this.#waiting.get(name);
    if (!gate) throw new Error(`The runtime is not waiting for "${name}".`);
    this.#waiting.delete(name);
    if (error) gate.reject(error);
    else gate.resolve();
  }

  openAll(): void {
    for (const name of [...this.#waiting.keys()]) this.open(name);
  }
}
