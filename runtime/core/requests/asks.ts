import { randomUUID } from 'node:crypto';
import { type Clock, ReinsError, type Request, type Response } from '../../../machines/contract/index.js';
import type { HeldBy, Store } from '../../../store/store.js';
import { type Deferred, deferred } from '../async/deferred.js';
import { onAbort } from '../async/on-abort.js';
import { Poller } from '../async/poller.js';
import { type AskOptions, parseAsk } from '../options/ask-options.js';
import { abortedBefore } from '../turns/turn-error.js';

/** A question to a person that is in the inbox. */
export interface PostedAsk {
  request: Request;
  /** Rejects with `cancelled` if the ask is withdrawn, and with `interrupted` if the wait is suspended. */
  response: Promise<Response>;
}

/** The id of the one turn in an ask's session. */
const TURN_ID = 'ask';

/** A runtime's own questions to people, from their posting to their response, whichever process that comes from. */
export class Asks {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #heldBy: () => HeldBy;
  /** The waits, and the id of the request that each is for. */
  readonly #waits = new Map<Deferred<Response>, string>();
  readonly #poller = new Poller(() => this.#poll());

  constructor(store: Store, clock: Clock, heldBy: () => HeldBy) {
    this.#store = store;
    this.#clock = clock;
    this.#heldBy = heldBy;
  }

  /** Stores an ask, and waits for it until `closing` aborts. One without an id is withdrawn then. */
  async post(given: AskOptions, closing: AbortSignal): Promise<PostedAsk> {
    const { ask, id, owner, signal, suspend } = parseAsk(given);
    if (signal?.aborted) throw abortedBefore('sent', signal);
    const sessionId = id ?? randomUUID();
    const request = await this.#store.openAsk({
      request: { ...ask, id: randomUUID(), sessionId, turnId: TURN_ID, status: 'pending' },
      ...{ owner, heldBy: id === undefined ? this.#heldBy() : undefined, at: this.#clock.now() },
    });

    const wait = deferred<Response>();
    // The store decides between a withdrawal and an answer. If the answer came first, the poll finds it.
    const withdraw = async (): Promise<unknown> =>
      (await this.#store.settleAsk(sessionId, undefined, this.#clock.now())) || this.#poller.now();
    const giveUp = (error: () => ReinsError, withdraws: boolean) => (): void => {
      (withdraws ? withdraw() : Promise.resolve()).then(() => wait.reject(error()), wait.reject);
    };
    const endings = [
      [signal, giveUp(withdrawn, true)],
      [suspend, giveUp(() => new ReinsError('interrupted', 'The wait for a response was suspended.'), false)],
      [closing, giveUp(() => closing.reason, id === undefined)],
    ] as const;
    const listeners = endings.map(([ending, listener]) => onAbort(ending, listener));
    const forget = (): void => {
      for (const stopListening of listeners) stopListening();
      this.#waits.delete(wait);
      this.#poller.isRunning = this.#waits.size > 0;
    };
    wait.promise.then(forget, forget);
    this.#waits.set(wait, request.id);
    this.#poller.isRunning = true;
    endings.find(([ending]) => ending?.aborted)?.[1]();
    if (request.status !== 'pending') void this.#poller.now();
    return { request, response: wait.promise };
  }

  /** Resolves an ask, or with no response withdraws it. False if the session has no open ask. */
  async settle(sessionId: string, response?: Response): Promise<boolean> {
    const isSettled = await this.#store.settleAsk(sessionId, response, this.#clock.now());
    if (isSettled) void this.#poller.now();
    return isSettled;
  }

  /** Resolves once no wait is left. Call it after `closing` has aborted. */
  async ended(): Promise<void> {
    await Promise.allSettled([...this.#waits.keys()].map(({ promise }) => promise));
  }

  async #poll(): Promise<void> {
    const ends = await this.#store.settledAsks([...this.#waits.values()]);
    const responses = new Map(ends.map(({ id, response }) => [id, response]));
    for (const [wait, id] of responses.size > 0 ? this.#waits : []) {
      const response = responses.get(id);
      if (response) wait.resolve(response);
      else if (responses.has(id)) wait.reject(withdrawn());
    }
  }
}

function withdrawn(): ReinsError {
  return new ReinsError('cancelled', 'The question was withdrawn before anybody answered it.');
}
