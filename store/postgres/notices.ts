import { sql } from 'kysely';
import type pg from 'pg';
import type { Locks } from '../sql/backend.js';
import type { Db } from '../sql/schema.js';
import type { Notices } from '../store.js';
import type { Server } from './connections.js';

type Listener = Parameters<Notices['subscribe']>[0];

/**
 * Tells other hosts which sessions a commit has touched, on a channel with the schema's name. A transaction that notifies
 * holds one lock of the whole server until it is on disk, so notices are sent afterwards, by statements that write nothing.
 */
export class PostgresNotices implements Notices {
  readonly #server: Server;
  readonly #db: Db;
  readonly #timeoutMs: number;
  readonly #listeners = new Set<Listener>();
  /** The sessions that each open transaction has locked, which it must do before it changes one. */
  readonly #locked = new WeakMap<Db, string[]>();
  readonly #unsent = new Set<string>();
  #isSending = false;
  #isClosed = false;
  /** The one connection that listens, from the first subscription on. */
  #client?: pg.Client;

  constructor(server: Server, db: Db, timeoutMs: number) {
    this.#server = server;
    this.#db = db;
    this.#timeoutMs = timeoutMs;
  }

  /** The same locks, with a note of the sessions that they are taken on. */
  noting(locks: Locks): Locks {
    const sessions: Locks['sessions'] = (db, ids) => {
      this.#locked.get(db)?.push(...ids);
      return locks.sessions(db, ids);
    };
    return { ...locks, sessions };
  }

  /** Has `transact` do some work, and then tells of the sessions that it locked. */
  async announcing<T>(work: (db: Db) => Promise<T>, transact: (noted: typeof work) => Promise<T>): Promise<T> {
    const ids: string[] = [];
    const result = await transact((db) => {
      this.#locked.set(db, ids);
      return work(db);
    });
    for (const id of ids) this.#unsent.add(id);
    if (!this.#isSending) void this.#send();
    return result;
  }

  subscribe(listener: Listener): () => void {
    this.#listeners.add(listener);
    if (!this.#client) this.keepListening();
    return () => this.#listeners.delete(listener);
  }

  keepListening(): void {
    if (this.#isClosed) return;
    const isNew = !this.#client;
    this.#client ??= this.#newClient();
    const client = this.#client;
    const listen = async (): Promise<void> => {
      if (isNew) await client.connect();
      // Repeating it changes nothing, and shows a connection that has died without a sign.
      await client.query(`listen "${this.#server.schema}"`);
      if (isNew) this.#tell(undefined);
    };
    listen().catch(() => this.#drop(client));
  }

  close(): void {
    this.#isClosed = true;
    if (this.#client) this.#drop(this.#client);
    this.#tell(undefined);
  }

  /** One statement at a time, for all the commits since the last. */
  async #send(): Promise<void> {
    this.#isSending = true;
    while (this.#unsent.size > 0) {
      const ids = [...this.#unsent];
      this.#unsent.clear();
      await sql`select pg_notify(${this.#server.schema}, id) from unnest(${ids}::text[]) as id`
        .execute(this.#db)
        .catch(() => {});
    }
    this.#isSending = false;
  }

  #newClient(): pg.Client {
    const { driver, connectionString } = this.#server;
    const limits = { connectionTimeoutMillis: this.#timeoutMs, query_timeout: this.#timeoutMs };
    const client = new driver.Client({ connectionString, fallback_application_name: 'reins', ...limits });
    client.on('notification', ({ payload }) => this.#tell(payload)).on('error', () => this.#drop(client));
    // A reader that waits keeps the process alive by itself.
    return client.once('connect', () => (client as pg.Client & { unref(): void }).unref());
  }

  #drop(client: pg.Client): void {
    if (this.#client !== client) return;
    this.#client = undefined;
    client.end().catch(() => {});
  }

  #tell(sessionId: string | undefined): void {
    for (const listener of this.#listeners) listener(sessionId);
  }
}
