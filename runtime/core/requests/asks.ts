import { randomUUID } from 'node:crypto';
import { initialTransition, type SnapshotFrom, transition } from 'xstate';
import { type AskEnding, type AskEvent, askMachine } from '../../../machines/charts/ask-machine.js';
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

interface Wait {
  request: Request;
  closing: AbortSignal;
  state: SnapshotFrom<typeof askMachine>;
  response: Deferred<Response>;
  listeners: (() => void)[];
}

const [WAITING] = initialTransition(askMachine);

/** A runtime's own questions to people, from their posting to their response, whichever process that comes from. */
export class Asks {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #heldBy: () => HeldBy;
  readonly #waits = new Set<Wait>();
  readonly #poller: Poller;

  constructor(store: Store, clock: Clock, heldBy: () => HeldBy) {
    this.#store = store;
    this.#clock = clock;
    this.#heldBy = heldBy;
    this.#poller = new Poller(() => this.#poll(), { on: { store, topic: 'ask' } });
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

    const wait: Wait = { request, closing, state: WAITING, response: deferred(), listeners: [] };
    const endings = [
      [signal, { type: 'abort' }],
      [suspend, { type: 'suspend' }],
      [closing, { type: 'close', isAnonymous: id === undefined }],
    ] as const;
    wait.listeners = endings.map(([ending, event]) => onAbort(ending, () => this.#tell(wait, event)));
    this.#waits.add(wait);
    this.#poller.isRunning = true;
    for (const [ending, event] of endings) if (ending?.aborted) this.#tell(wait, event);
    if (request.status !== 'pending') void this.#poller.now();
    return { request, response: wait.response.promise };
  }

  /** Resolves an ask, or with no response withdraws it. False if the session has no open ask. */
  async settle(sessionId: string, response?: Response): Promise<boolean> {
    const isSettled = await this.#store.settleAsk(sessionId, response, this.#clock.now());
    if (isSettled) void this.#poller.now();
    return isSettled;
  }

  /** Resolves once no wait is left. Call it after `closing` has aborted. */
  async ended(): Promise<void> {
    await Promise.allSettled([...this.#waits].map(({ response }) => response.promise));
  }

  /** Ends the waits that are left when the store has not let them end in time. */
  abandon(): void {
    for (const wait of this.#waits) this.#tell(wait, { type: 'abandon' });
  }

  /** A wait has no actor, so that thousands are cheap. `found` is the response or the error that goes with the event. */
  #tell(wait: Wait, event: AskEvent, found?: unknown): void {
    if (wait.state.status !== 'active') return;
    const [state, actions] = transition(askMachine, wait.state, event);
    wait.state = state;
    for (const { type, params } of actions) {
      if (type === 'withdraw') this.#withdraw(wait);
      else if (type === 'poll') void this.#poller.now();
      else this.#end(wait, params as AskEnding, found);
    }
  }

  #withdraw(wait: Wait): void {
    this.#store.settleAsk(wait.request.sessionId, undefined, this.#clock.now()).then(
      (isWithdrawn) => this.#tell(wait, { type: isWithdrawn ? 'withdrawn' : 'overtaken' }),
      (error: unknown) => this.#tell(wait, { type: 'failed' }, error),
    );
  }

  #end(wait: Wait, ending: AskEnding, found: unknown): void {
    const { response, listeners, closing } = wait;
    for (const stopListening of listeners) stopListening();
    this.#waits.delete(wait);
    this.#poller.isRunning = this.#waits.size > 0;
    if (ending === 'settled' && found) response.resolve(found as Response);
    else if (ending === 'failed') response.reject(found);
    else if (ending === 'closed' || (ending === 'settled' && closing.aborted)) response.reject(closing.reason);
    else if (ending === 'suspended')
      response.reject(new ReinsError('interrupted', 'The wait for a response was suspended.'));
    else response.reject(new ReinsError('cancelled', 'The question was withdrawn before anybody answered it.'));
  }

  async #poll(): Promise<void> {
    const ends = await this.#store.settledAsks([...this.#waits].map(({ request }) => request.id));
    const responses = new Map(ends.map(({ id, response }) => [id, response]));
    for (const wait of responses.size > 0 ? this.#waits : []) {
      const { id } = wait.request;
      if (responses.has(id)) this.#tell(wait, { type: 'settled' }, responses.get(id));
    }
  }
}
