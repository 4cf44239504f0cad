import { setTimeout as delay } from 'node:timers/promises';
import { isTerminal, type ReinsEvent } from '../../machines/events.js';
import { noSuchSession, sessionOwned } from '../../store/errors.js';
import type { Store, StoredSession, StoredTurn } from '../../store/store.js';
import { defined } from '../options/parse.js';
import { notRunning } from '../turns/steering.js';
import type { SessionSource, SessionStatus, TurnEnding, TurnSource } from './sources.js';

/** Another process's commits send no notice, so its session is polled. */
const POLL_MS = 100;

/** Reads a session from the store, whoever holds it. Its status is that of the latest read. */
export class StoredSource implements SessionSource {
  readonly id: string;
  readonly #store: Store;
  #session: StoredSession;

  constructor(store: Store, session: StoredSession) {
    this.id = session.info.id;
    this.#store = store;
    this.#session = session;
  }

  status(): SessionStatus {
    const { state, nativeId, turnId } = this.#session.info;
    return defined({ state, durability: 'durable', nativeId, turnId });
  }

  async *pages(after: number | 'now', signal: AbortSignal): AsyncGenerator<ReinsEvent[]> {
    let cursor = after === 'now' ? (await this.#refresh()).lastSeq : after;
    while (!signal.aborted) {
      const page = await this.#store.events(this.id, cursor);
      cursor = page.at(-1)?.seq ?? cursor;
      if (page.length > 0) {
        yield page;
        continue;
      }
      const { info, lastSeq } = await this.#refresh();
      if (lastSeq > cursor) continue;
      if (!info.live) return;
      await delay(POLL_MS);
    }
  }

  async lastSeq(): Promise<number> {
    return (await this.#refresh()).lastSeq;
  }

  async findTurn(turnId: string): Promise<TurnSource | undefined> {
    const turn = await this.#store.turn(this.id, turnId);
    return turn && storedTurn(this, turn);
  }

  async #refresh(): Promise<StoredSession> {
    await this.#store.recover();
    const session = await this.#store.session(this.id);
    if (!session) throw noSuchSession(this.id);
    this.#session = session;
    return session;
  }
}

/** A turn that is known only from the store. */
export function storedTurn(session: SessionSource, record: StoredTurn): TurnSource {
  const turn: TurnSource = {
    ...record,
    ended: async () => {
      turn.end ??= await awaitEnd(session, record);
      return turn.end;
    },
    cancel: () => {
      if (!turn.end) throw sessionOwned(session.id);
      return false;
    },
    steer: () => Promise.reject(turn.end ? notRunning() : sessionOwned(session.id)),
  };
  return turn;
}

async function awaitEnd(session: SessionSource, { id, seq }: StoredTurn): Promise<TurnEnding> {
  for await (const page of session.pages(seq, new AbortController().signal)) {
    const last = page.filter(isTerminal).find((event) => event.turnId === id);
    if (last) return { seq: last.seq, outcome: last.data };
  }
  throw noSuchSession(session.id);
}
