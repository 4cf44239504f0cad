import { ReinsError, type Response, type TurnInput } from '../../../machines/contract/index.js';
import { CallKey } from '../../../store/sealing/call-key.js';
import type { Message, Store } from '../../../store/store.js';
import { Poller } from '../async/poller.js';
import type { RewindOptions } from '../options/rewind-options.js';
import type { PlacedRun } from '../options/run-opening.js';
import type { ForkOptions } from '../options/session-options.js';
import type { SteerOptions } from '../options/steer-options.js';
import { Delivery, type Found } from './delivery.js';
import { type CallResult, openCall, type SealedCall } from './sealed-call.js';

/** The options of a fork that can travel to another process. */
export type RemoteForkOptions = Pick<ForkOptions, 'at' | 'id' | 'threadId' | 'metadata'>;

/** What one runtime can ask of another that holds a session. */
export type OwnerCall =
  /** With `unlessHandled`, it does nothing in a session that has an `onRequest`. */
  | { type: 'respond'; requestId: string; response: Response; unlessHandled?: boolean }
  | { type: 'cancel'; turnId: string }
  | { type: 'steer'; turnId: string; text: string; options: SteerOptions }
  /** `run` is the key of the `PlacedRun` that the session must have been opened for. */
  | { type: 'send'; turnId: string; input: TurnInput; whenBusy?: 'reject' | 'queue'; run?: string }
  /** Both have an id, so that a second owner does not repeat them. */
  | { type: 'rewind'; turnId: string; options: RewindOptions }
  | { type: 'fork'; options: RemoteForkOptions }
  | { type: 'setModel'; model: string }
  | { type: 'close'; force: boolean };

/** Has some other runtime call `openSession`, or `holdRun` if there is a `run`, and resolves once one holds the session. */
export type Place = (sessionId: string, run?: PlacedRun) => Promise<void>;

/** What a look at a session finds. */
export type Located<Value> = Found<Value, OwnerCall>;

/** Does a call, or returns undefined if this runtime does not hold that session. */
type CallHandler = (sessionId: string, call: OwnerCall) => Promise<unknown> | undefined;

/** Carries calls through the store to whichever runtime holds a session. */
export class OwnerCalls {
  readonly #store: Store;
  readonly #key = new CallKey();
  #handle?: CallHandler;
  /** The messages that this runtime has begun or cannot open, with their sealed results while those are not yet stored. */
  readonly #taken = new Map<number, string | undefined>();
  readonly #poller: Poller;

  constructor(store: Store) {
    this.#store = store;
    this.#poller = new Poller(() => this.#poll(), { keepsAlive: false, on: { store, topic: 'call' } });
  }

  /** What other runtimes seal their calls to. It goes with each claim on a session. */
  get publicKey(): string {
    return this.#key.publicKey;
  }

  /** Looks for calls from now on, or with no handler stops. It never keeps the process alive. */
  listen(handle: CallHandler | undefined): void {
    this.#handle = handle;
    this.#poller.isRunning = handle !== undefined;
  }

  /** Resolves with the owner's answer, or with `undefined` if the session has lost its owner meanwhile. */
  call(sessionId: string, call: OwnerCall): Promise<unknown> {
    const once = [{ sessionId, call }];
    return this.deliver<unknown>(async () => once.pop() ?? { value: undefined });
  }

  /** Carries out an order, however often its session changes hands. `locate` is asked anew after each change. */
  deliver<Value>(locate: () => Promise<Located<Value>>): Promise<Value> {
    return new Delivery({ store: this.#store, key: this.#key, locate, serve: () => this.#poller.now() }).run();
  }

  /** A store that fails is tried again at the next poll, and no call is done twice. */
  async #poll(): Promise<void> {
    const messages = await this.#store.messages();
    for (const key of this.#taken.keys()) if (!messages.some((message) => message.key === key)) this.#taken.delete(key);
    for (const message of messages) {
      const result = this.#taken.get(message.key);
      if (result) this.#answer(message.key, result);
      if (!this.#taken.has(message.key)) await this.#begin(message);
    }
  }

  /** Resolves once the call has begun, so that the next can begin before this one ends. */
  async #begin({ key, sessionId, body }: Message): Promise<void> {
    const opened = await openCall<OwnerCall>(this.#key, sessionId, body as SealedCall);
    const work = opened && this.#attempt(sessionId, opened.call);
    if (opened && !work) return;
    this.#taken.set(key, undefined);
    void work
      ?.then<CallResult, CallResult>(
        (value) => ({ value: value ?? null }),
        (error: unknown) => ({ error: ReinsError.wrap(error, 'protocol', 'The owner failed').toJSON() }),
      )
      .then(async (result) => opened && this.#answer(key, await opened.sealResult(result)));
  }

  #attempt(sessionId: string, call: OwnerCall): ReturnType<CallHandler> {
    try {
      return this.#handle?.(sessionId, call);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  #answer(key: number, result: string): void {
    this.#taken.set(key, result);
    this.#store.answer(key, result).catch(() => {});
  }
}
