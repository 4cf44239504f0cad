import { sql } from 'kysely';
import type pg from 'pg';
import { announce, collectNotices, type Notice } from '../sql/announce.js';
import type { Locks } from '../sql/backend.js';
import type { Db } from '../sql/schema.js';
import type { Notices, Topic } from '../store.js';
import type { Server } from './connections.js';

type Listener = Parameters<Notices['subscribe']>[1];

/** How often the connection that listens is checked, and replaced if it is lost. */
const CHECK_MS = 1_000;

/** The same locks, which announce their sessions: a transaction must lock one before it changes it. */
export function announcingLocks(locks: Locks): Locks {
  const sessions: Locks['sessions'] = (db, ids) => {
    for (const id of ids) announce(db, 'session', id);
    return locks.sessions(db, ids);
  };
  return { ...locks, sessions };
}

/**
 * Tells other hosts what a commit has touched, on a channel with the schema's name. A transaction that notifies
 * holds one lock of the whole server until it is on disk, so notices are sent afterwards, by statements that write nothing.
 */
export class PostgresNotices implements Notices {
  readonly #server: Server;
  readonly #db: Db;
  readonly #timeoutMs: number;
  readonly #listeners = new Set<{ topic: Topic; listener: Listener }>();
  readonly #unsent = new Set<Notice>();
  #checks?: NodeJS.Timeout;
  #isSending = false;
  #isClosed = false;
  /** The one connection that listens, from the first subscription on. */
  #client?: pg.Client;
  /** The same, while it has yet to answer a check. `pg` takes one query at a time. */
  #checked?: pg.Client;

  constructor(server: Server, db: Db, timeoutMs: number) {
    this.#server = server;
    this.#db = db;
    this.#timeoutMs = timeoutMs;
  }

  /** Has `transact` do some work, and then tells of what that announced. */
  async announcing<T>(work: (db: Db) => Promise<T>, transact: (noted: typeof work) => Promise<T>): Promise<T> {
    const notices = new Set<Notice>();
    const result = await transact((db) => {
      collectNotices(db, notices);
      return work(db);
    });
    for (const notice of notices) this.#unsent.add(notice);
    if (!this.#isSending) void this.#send();
    return result;
  }

  subscribe(topic: Topic, listener: Listener): () => void {
    const subscription = { topic, listener };
    this.#listeners.add(subscription);
    this.#checks ??= setInterval(() => this.#keepListening(), CHECK_MS).unref();
    if (!this.#client) this.#keepListening();
    return () => {
      this.#listeners.delete(subscription);
      if (this.#listeners.size === 0) this.#checks = void clearInterval(this.#checks);
    };
  }

  close(): void {
    this.#isClosed = true;
    if (this.#client) this.#drop(this.#client);
    this.#tell(undefined);
  }

  #keepListening(): void {
    if (this.#isClosed || (this.#client && this.#client === this.#checked)) return;
    const isNew = !this.#client;
    this.#client ??= this.#newClient();
    const client = this.#client;
    const listen = async (): Promise<void> => {
      this.#checked = client;
      if (isNew) await client.connect();
      // Repeating it changes nothing, and shows a connection that has died without a sign.
      await client.query(`listen "${this.#server.schema}"`);
      this.#checked = undefined;
      if (isNew) this.#tell(undefined);
    };
    listen().catch(() => this.#drop(client));
  }

  /** One statement at a time, for all the commits since the last. */
  async #send(): Promise<void> {
    this.#isSending = true;
    while (this.#unsent.size > 0) {
      const notices = [...this.#unsent];
      this.#unsent.clear();
      await sql`select pg_notify(${this.#server.schema}, notice) from unnest(${notices}::text[]) as notice`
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

  /** With no notice, anything may have changed. */
  #tell(notice: string | undefined): void {
    for (const { topic, listener } of this.#listeners) {
      if (notice === undefined || notice.startsWith(`${topic}:`))
        listener(notice?.slice(topic.length + 1) || undefined);
    }
  }
}
