import { type ErrorInfo, ReinsError, type Response, type TurnInput } from '../../../machines/contract/index.js';
import type { Store } from '../../../store/store.js';
import type { PlacedRun } from '../options/run-opening.js';
import { runDelivery } from './delivery.js';
import { type CredentialSources, redactorOf } from './stored-credentials.js';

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

type Held = { sessionId: string; call: OwnerCall };
type Unheld = { sessionId: string; place(): Promise<void> };

/** What a look at a session finds: an order's result, the call for its owner, how to get it one, or that it has just changed hands. */
export type Located<Value> = { value: Value } | Held | Unheld | 'moved';

/** Does a call, or returns undefined if this runtime does not hold that session. */
type CallHandler = (sessionId: string, call: OwnerCall) => Promise<unknown> | undefined;

type Posted = OwnerCall | { sealed: string };

type Result = { value: unknown } | { error: ErrorInfo };

/** Another process's commits send no notice, so an owner polls for calls, in real time. */
const OWNER_POLL_MS = 200;
/** Longer than an owner takes over a call under the default timeouts. */
const PATIENCE_MS = 45_000;
/** A dead owner holds its sessions for 1.5 leases, and a caller who gave up sooner would not learn that it is gone. */
const PATIENCE_IN_LEASES = 2;

/** Carries calls through the store to whichever runtime holds a session. */
export class OwnerCalls {
  readonly #store: Store;
  readonly #sources: CredentialSources;
  #handle?: CallHandler;
  /** The messages that this runtime has begun, with their results while those are not yet stored. */
  readonly #taken = new Map<number, Result | undefined>();
  #timer?: NodeJS.Timeout;
  #serving?: Promise<void>;

  constructor(sources: CredentialSources) {
    this.#store = sources.store;
    this.#sources = sources;
  }

  /** Looks for calls from now on, or with no handler stops. It never keeps the process alive. */
  listen(handle: CallHandler | undefined): void {
    this.#handle = handle;
    if (handle) this.#timer ??= setInterval(() => this.#serve(), OWNER_POLL_MS).unref();
    else this.#timer = void clearInterval(this.#timer);
  }

  /** Resolves with the owner's answer, or with `undefined` if the session has lost its owner meanwhile. */
  call(sessionId: string, call: OwnerCall): Promise<unknown> {
    const once = [{ sessionId, call }];
    return this.deliver<unknown>(async () => once.pop() ?? { value: undefined });
  }

  /** Carries out an order, however often its session changes hands. `locate` is asked anew after each change. */
  async deliver<Value>(locate: () => Promise<Located<Value>>): Promise<Value> {
    const store = this.#store;
    let found: Partial<{ value: Value } & Held & Unheld> = {};
    let key: number | undefined;
    const sessionId = (): string => found.sessionId as string;
    await runDelivery({
      sessionId,
      patienceMs: Math.max(PATIENCE_MS, PATIENCE_IN_LEASES * (store.lease?.leaseMs ?? 0)),
      locate: async () => {
        const located = await locate();
        if (located === 'moved') return located;
        found = located;
        return 'value' in located ? 'done' : 'call' in located ? 'held' : 'unheld';
      },
      place: () => (found as Unheld).place(),
      post: async () => {
        key = await store.post(sessionId(), await this.#pack(sessionId(), found.call as OwnerCall));
      },
      poll: async () => {
        await this.#serve();
        await store.recover();
        const held = (await store.session(sessionId()))?.info.live;
        const result = (await store.resultOf(key as number)) as Result | undefined;
        if (!result) return held ? 'pending' : 'ownerless';
        // An owner that closes as a prompt reaches it has not taken that.
        if ('error' in result && found.call?.type === 'send' && result.error.code === 'session_closed')
          return 'ownerless';
        if ('error' in result) throw ReinsError.fromJSON(result.error);
        found = { ...found, value: result.value as Value };
        return 'answered';
      },
      withdraw: async () => {
        if (key !== undefined) await store.withdraw(key).catch(() => {});
        key = undefined;
      },
    });
    return found.value as Value;
  }

  /** A call that repeats a credential is sealed, since the owner must get it whole. Without the key, none is known. */
  async #pack(sessionId: string, call: OwnerCall): Promise<Posted> {
    try {
      const redact = await redactorOf(this.#sources, sessionId);
      return redact(call) === call ? call : { sealed: await this.#sources.sealer.seal(subjectOf(sessionId), call) };
    } catch (error) {
      if (error instanceof ReinsError && error.code === 'seal_key') return call;
      throw error;
    }
  }

  /** Begins a call. The result is wrapped so that the next can begin before this one ends. */
  async #begin(sessionId: string, body: Posted): Promise<{ call: Promise<unknown> | undefined }> {
    try {
      const opened =
        'sealed' in body ? await this.#sources.sealer.unseal(subjectOf(sessionId), body.sealed, sessionId) : body;
      return { call: this.#handle?.(sessionId, opened as OwnerCall) };
    } catch (error) {
      return { call: Promise.reject(error) };
    }
  }

  /** One poll at a time: a reply that was overtaken would show a call that has been done as new. */
  #serve(): Promise<void> {
    this.#serving ??= this.#poll().finally(() => {
      this.#serving = undefined;
    });
    return this.#serving;
  }

  /** A store that fails is tried again at the next poll, and no call is done twice. */
  async #poll(): Promise<void> {
    const messages = await this.#store.messages().catch(() => undefined);
    if (!messages) return;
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

  #answer(key: number, result: Result): void {
    this.#taken.set(key, result);
    this.#store.answer(key, result).catch(() => {});
  }
}

function subjectOf(sessionId: string): string {
  return `call\n${sessionId}`;
}
