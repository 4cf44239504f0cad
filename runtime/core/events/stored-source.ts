import { setTimeout as delay } from 'node:timers/promises';
import { ASK_KIND, isTerminal, type ReinsEvent, type Request } from '../../../machines/contract/index.js';
import { noSuchSession, refuseAsk } from '../../../store/errors.js';
import type { Store, StoredSession, StoredTurn } from '../../../store/store.js';
import { whileWanted } from '../async/on-abort.js';
import { pace } from '../async/time-slice.js';
import { diffTurn } from '../checkpoints/turn-diff.js';
import { defined } from '../options/parse.js';
import type { OwnerCalls, Place } from '../session/owner-calls.js';
import type { Services } from '../session/services.js';
import { notRunning, stillQueued, waitsForLimit } from '../turns/turn-error.js';
import { outcomeOfUnowned } from '../turns/waiting-turn.js';
import type { SessionWatch } from './session-watch.js';
import type { SessionSource, SessionStatus, TurnEnding, TurnSource } from './sources.js';
import { cursorTooLate } from './streams.js';

/** The least time between two placements of one session. */
const PLACE_AGAIN_MS = 100;

/** Reads a session from the store, whoever holds it. Its status is that of the latest read. */
export class StoredSource implements SessionSource {
  readonly id: string;
  readonly diff: SessionSource['diff'];
  readonly #store: Store;
  readonly #watch: SessionWatch;
  readonly #ownerCalls: OwnerCalls;
  /** Set where queued turns need not wait for a caller to open their session. */
  readonly #place?: Place;
  /** Any of these ends a read, with its reason. */
  readonly #until: AbortSignal[];
  #session: StoredSession;

  constructor(services: Services, session: StoredSession, place?: Place, until: AbortSignal[] = []) {
    const { store, sessionWatch, ownerCalls } = services;
    this.diff = (turnId) => diffTurn(services, this.id, turnId);
    this.#until = until;
    this.#ownerCalls = ownerCalls;
    this.#place = place;
    this.id = session.info.id;
    this.#store = store;
    this.#watch = sessionWatch;
    this.#session = session;
  }

  status(): SessionStatus {
    const { state, nativeId, turnId } = this.#session.info;
    return defined({ state, durability: 'durable', nativeId, turnId });
  }

  pages(after: number | 'now', signal: AbortSignal, turn?: StoredTurn): AsyncIterable<ReinsEvent[]> {
    if (turn?.end && after !== 'now') return this.#replay(turn.id, after, signal);
    const head = this.lastSeq();
    // Its failure is reported when the stream is read.
    head.catch(() => {});
    return this.#follow(after, head, signal);
  }

  /** Its reader stops at the turn's terminal event, so only a deletion can leave a page empty. */
  async *#replay(turnId: string, after: number, signal: AbortSignal): AsyncGenerator<ReinsEvent[]> {
    for (let cursor = after, pages = 0; !signal.aborted; pages++) {
      for (const until of this.#until) until.throwIfAborted();
      await pace(pages);
      const page = await this.#watch.events(this.id, cursor, turnId);
      const last = page.at(-1);
      if (!last) throw noSuchSession(this.id);
      cursor = last.seq;
      yield page;
    }
  }

  async *#follow(after: number | 'now', head: Promise<number>, signal: AbortSignal): AsyncGenerator<ReinsEvent[]> {
    const lastSeq = await head;
    // A cursor from the owner's own stream may be a few deltas ahead of the store.
    if (after !== 'now' && after > lastSeq && !this.#session.info.live) throw cursorTooLate(after, lastSeq);
    let cursor = after === 'now' ? lastSeq : after;
    for (let pages = 0; !signal.aborted; ) {
      for (const until of this.#until) until.throwIfAborted();
      await pace(pages);
      const page = await this.#watch.events(this.id, cursor);
      pages = page.length > 0 ? pages + 1 : 0;
      cursor = page.at(-1)?.seq ?? cursor;
      if (page.length > 0) {
        yield page;
        continue;
      }
      const session = await this.#refresh();
      if (session.lastSeq > cursor) continue;
      const { live, kind, turnId } = session.info;
      if (live || (kind === ASK_KIND && turnId !== undefined)) {
        await this.#watch.changed(session, [signal, ...this.#until]).catch((error: unknown) => {
          if (!signal.aborted) throw error;
        });
        continue;
      }
      if (!this.#place || turnId === undefined) return;
      await whileWanted(this.#until, () => this.#place?.(this.id));
      await delay(PLACE_AGAIN_MS);
    }
  }

  changed(signal: AbortSignal | undefined): Promise<void> {
    return this.#watch.changed(this.#session, [signal, ...this.#until]);
  }

  async lastSeq(): Promise<number> {
    return (await this.#refresh()).lastSeq;
  }

  async findRequest(id: string): Promise<Request | undefined> {
    return (await this.#store.requests({ id }))[0];
  }

  async findTurn(turnId: string): Promise<TurnSource | undefined> {
    const record = await this.#store.turn(this.id, turnId);
    if (!record) return undefined;
    const turn: TurnSource = {
      ...record,
      pages: (...args) => this.pages(...args),
      ended: async () => (turn.end ??= await this.#awaitEnd(record)),
      cancel: () => !turn.end && this.#cancel(turnId),
      steer: async (text, options) => {
        const { info } = this.#session;
        refuseAsk(info);
        if (turn.end || (await this.#ownerCalls.call(this.id, { type: 'steer', turnId, text, options })) === undefined)
          throw !turn.end && info.postponed && info.turnId === turnId ? waitsForLimit() : notRunning();
      },
    };
    return turn;
  }

  /** False if the turn had ended. A queued turn of a session that nobody holds is cancelled in the store. */
  #cancel(turnId: string): Promise<boolean> {
    return this.#ownerCalls.deliver<boolean>(async () => {
      await this.#store.recover();
      const result = await this.#store.endWaitingTurn(this.id, turnId, outcomeOfUnowned('cancel'));
      return result === 'held'
        ? { sessionId: this.id, call: { type: 'cancel', turnId } }
        : { value: result === 'ended' };
    });
  }

  async #awaitEnd({ id, seq }: StoredTurn): Promise<TurnEnding> {
    for await (const page of this.pages(seq, new AbortController().signal)) {
      const last = page.filter(isTerminal).find((event) => event.turnId === id);
      if (last) return { seq: last.seq, outcome: last.data };
    }
    throw stillQueued(this.id, id);
  }

  async #refresh(): Promise<StoredSession> {
    const session = await this.#watch.session(this.id);
    if (!session) throw noSuchSession(this.id);
    this.#session = session;
    return session;
  }
}
