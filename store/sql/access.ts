import { setTimeout as delay } from 'node:timers/promises';
import { ReinsError } from '../../machines/contract/index.js';
import { StoreBusyError, storeClosed } from '../errors.js';
import type { Backend } from './backend.js';
import type { Db } from './schema.js';

/** The body of a transaction. `holder` is the name under which it holds sessions. */
export type Work<T> = (db: Db, holder: string) => Promise<T>;

const MIN_RETRY_MS = 50;

/** Runs a store's queries and transactions, and turns their failures into errors of ours. */
export class Access {
  readonly #backend: Backend;
  #closed = false;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  read<T>(query: (db: Db) => Promise<T>): Promise<T> {
    const { db, patienceMs } = this.#backend;
    return whileBusy(patienceMs, () => this.#explaining(() => query(db)));
  }

  write<T>(work: Work<T>): Promise<T> {
    return whileBusy(this.#backend.patienceMs, () => this.writeOnce(work));
  }

  /** For a caller that retries by itself. */
  writeOnce<T>(work: Work<T>, synced = false): Promise<T> {
    const { self } = this.#backend.holders;
    return this.#explaining(() => this.#backend.transact(self, (db) => work(db, self), synced));
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.#backend.db.destroy();
    // Only now, so that the readers whom it wakes are refused, and do not queue for a connection.
    this.#backend.notices?.close();
    await this.#backend.holders.close();
  }

  async #explaining<T>(attempt: () => Promise<T>): Promise<T> {
    try {
      return await attempt();
    } catch (error) {
      if (this.#closed) throw storeClosed();
      throw error instanceof ReinsError ? error : this.#backend.explain(error);
    }
  }
}

/** Repeats an attempt while the database is locked or away, without blocking the event loop in between. */
export async function whileBusy<T>(patienceMs: number, attempt: () => Promise<T>): Promise<T> {
  const start = performance.now();
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      const waited = performance.now() - start;
      if (!(error instanceof StoreBusyError) || waited >= patienceMs) throw error;
      await delay(Math.max(MIN_RETRY_MS, waited / 20));
    }
  }
}
