import { ReinsError, type Response, type TurnInput } from '../../../machines/contract/index.js';
import type { Sealer } from '../../../store/sealing/sealer.js';
import type { Store } from '../../../store/store.js';
import { Poller } from '../async/poller.js';
import type { PlacedRun } from '../options/run-opening.js';
import { type CallResult, Delivery, type Found } from './delivery.js';

/** What one runtime can ask of another that holds a session. */
export type OwnerCall =
  /** With `unlessHandled`, it does nothing in a session that has an `onRequest`. */
  | { type: 'respond'; requestId: string; response: Response; unlessHandled?: boolean }
  | { type: 'cancel'; turnId: string }
  | { type: 'steer'; turnId: string; text: string }
  /** `run` is the key of the `PlacedRun` that the session must have been opened for. */
  | { type: 'send'; turnId: string; input: TurnInput; whenBusy?: 'reject' | 'queue'; run?: string }
  | { type: 'close'; force: boolean };

/** Has some other runtime call `openSession`, or `holdRun` if there is a `run`, and resolves once one holds the session. */
export type Place = (sessionId: string, run?: PlacedRun) => Promise<void>;

/** What a look at a session finds. */
export type Located<Value> = Found<Value, OwnerCall>;

/** Does a call, or returns undefined if this runtime does not hold that session. */
type CallHandler = (sessionId: string, call: OwnerCall) => Promise<unknown> | undefined;

type Posted = OwnerCall | { sealed: string };

/** Carries calls through the store to whichever runtime holds a session. */
export class OwnerCalls {
  readonly #store: Store;
  readonly #sealer: Sealer;
  #handle?: CallHandler;
  /** The messages that this runtime has begun, with their results while those are not yet stored. */
  readonly #taken = new Map<number, CallResult | undefined>();
  readonly #poller = new Poller(() => this.#poll(), { keepsAlive: false });

  constructor(store: Store, sealer: Sealer) {
    this.#store = store;
    this.#sealer = sealer;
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
  async deliver<Value>(locate: () => Promise<Located<Value>>): Promise<Value> {
    const store = this.#store;
    const parts = { store, locate, serve: () => this.#poller.now() };
    let sealed: { sessionId: string; call: OwnerCall } | undefined;
    const post = async (sessionId: string, call: OwnerCall): Promise<number> => {
      sealed = hasText(call) ? { sessionId, call } : undefined;
      return store.post(sessionId, sealed ? { sealed: await this.#sealer.seal(subjectOf(sessionId), call) } : call);
    };
    try {
      return await new Delivery({ ...parts, post }).run();
    } catch (error) {
      if (!sealed || !(error instanceof ReinsError) || error.code !== 'seal_key') throw error;
      // The two share no key, and the owner has done nothing.
      const first = [sealed];
      const again = async (): Promise<Located<Value>> => first.pop() ?? locate();
      return new Delivery({ ...parts, locate: again, post: (id, call) => store.post(id, call) }).run();
    }
  }

  /** Begins a call. The result is wrapped so that the next can begin before this one ends. */
  async #begin(sessionId: string, body: Posted): Promise<{ call: Promise<unknown> | undefined }> {
    try {
      const opened = 'sealed' in body ? await this.#sealer.unseal(subjectOf(sessionId), body.sealed, sessionId) : body;
      return { call: this.#handle?.(sessionId, opened as OwnerCall) };
    } catch (error) {
      return { call: Promise.reject(error) };
    }
  }

  /** A store that fails is tried again at the next poll, and no call is done twice. */
  async #poll(): Promise<void> {
    const messages = await this.#store.messages();
    for (const key of this.#taken.keys()) if (!messages.some((message) => message.key === key)) this.#taken.delete(key);
    for (const { key, sessionId, body } of messages) {
      const result = this.#taken.get(key);
      if (result) this.#answer(key, result);
      if (this.#taken.has(key)) continue;
      const { call } = await this.#begin(sessionId, body as Posted);
      if (call) this.#taken.set(key, undefined);
      call?.then(
        (value) => this.#answer(key, { value: value ?? null }),
        (error: unknown) =>
          this.#answer(key, { error: ReinsError.wrap(error, 'protocol', 'The owner failed').toJSON() }),
      );
    }
  }

  #answer(key: number, result: CallResult): void {
    this.#taken.set(key, result);
    this.#store.answer(key, result).catch(() => {});
  }
}

/** Text is sealed on its way, since it may repeat a credential that only the owner knows to be one. */
function hasText(call: OwnerCall): boolean {
  if (call.type !== 'respond') return call.type === 'steer' || call.type === 'send';
  return Object.keys(call.response).some((field) => field !== 'type' && field !== 'scope');
}

function subjectOf(sessionId: string): string {
  return `call\n${sessionId}`;
}
