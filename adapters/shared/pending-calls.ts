interface Caller<Reply> {
  resolve(reply: Reply): void;
  reject(error: unknown): void;
  onReply?(reply: Reply): void;
}

/** The calls to a peer that wait for their replies, by id. */
export class PendingCalls<Reply> {
  readonly #callers = new Map<unknown, Caller<Reply>>();

  /** Sends a call and resolves with its reply. `onReply` gets that sooner, before whatever the peer sent after it. */
  call(id: string | number, send: () => Promise<void>, onReply?: (reply: Reply) => void): Promise<Reply> {
    return new Promise((resolve, reject) => {
      this.#callers.set(id, { resolve, reject, onReply });
      send().catch(reject);
    });
  }

  /** Hands a reply to its call. False if none waits for it. */
  resolve(id: unknown, reply: Reply): boolean {
    const caller = this.#take(id);
    caller?.onReply?.(reply);
    caller?.resolve(reply);
    return caller !== undefined;
  }

  /** Fails one call. False if it does not wait. */
  reject(id: unknown, error: unknown): boolean {
    const caller = this.#take(id);
    caller?.reject(error);
    return caller !== undefined;
  }

  /** Fails every call that still waits, because the peer is gone. */
  rejectAll(error: unknown): void {
    for (const id of this.#callers.keys()) this.reject(id, error);
  }

  #take(id: unknown): Caller<Reply> | undefined {
    const caller = this.#callers.get(id);
    this.#callers.delete(id);
    return caller;
  }
}
