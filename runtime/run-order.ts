import { ReinsError } from '../machines/errors.js';
import { deferred } from './deferred.js';
import { onAbort } from './on-abort.js';
import type { TurnOptions } from './options/turn-options.js';

/** Keeps the `run`s of each session in order. Each opens and closes its session, so they cannot share its queue. */
export class RunOrder {
  /** By session: resolves when all its runs so far have ended. */
  readonly #ends = new Map<string, Promise<unknown>>();
  readonly #closing: AbortSignal;

  constructor(closing: AbortSignal) {
    this.#closing = closing;
  }

  /** Takes a place until the result is disposed of. With `whenBusy: 'queue'`, it first waits for the earlier runs. */
  async enter(
    sessionId: string | undefined,
    options: Pick<TurnOptions, 'whenBusy' | 'signal'>,
  ): Promise<Disposable | undefined> {
    if (sessionId === undefined) return undefined;
    const earlier = this.#ends.get(sessionId);
    const left = deferred<void>();
    const all = Promise.all([earlier, left.promise]).then(() => {
      if (this.#ends.get(sessionId) === all) this.#ends.delete(sessionId);
    });
    this.#ends.set(sessionId, all);
    if (earlier && options.whenBusy === 'queue') {
      await this.#waitFor(earlier, options.signal).catch((error: unknown) => {
        left.resolve();
        throw error;
      });
    }
    return { [Symbol.dispose]: () => left.resolve() };
  }

  async #waitFor(earlier: Promise<unknown>, signal: AbortSignal | undefined): Promise<void> {
    const woken = deferred<void>();
    const listeners = [signal, this.#closing].map((each) => onAbort(each, woken.resolve));
    if (!signal?.aborted && !this.#closing.aborted) await Promise.race([earlier, woken.promise]);
    for (const stopListening of listeners) stopListening();
    this.#closing.throwIfAborted();
    if (!signal?.aborted) return;
    throw new ReinsError('cancelled', 'The signal had aborted, so nothing was started.', { cause: signal.reason });
  }
}
