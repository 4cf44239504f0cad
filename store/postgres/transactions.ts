import { randomUUID } from 'node:crypto';
import { type Expression, type SqlBool, sql } from 'kysely';
import { ReinsError } from '../../machines/contract/index.js';
import { whileBusy } from '../sql/access.js';
import type { Locks } from '../sql/backend.js';
import type { Db } from '../sql/schema.js';

/** A row of `receipts`, which one transaction uses at a time, and the number of its latest. */
interface Slot {
  id: string;
  serial: number;
}

/**
 * Runs transactions that take effect once, and whose outcome is known even if the reply to a commit is lost. Each
 * leaves a receipt. A repeat waits on that row for the first attempt to end, and then sees whether it was committed.
 */
export class Transactions {
  readonly #db: Db;
  readonly #patienceMs: number;
  readonly #free: Slot[] = [];

  constructor(db: Db, patienceMs: number) {
    this.#db = db;
    this.#patienceMs = patienceMs;
  }

  /** See `Backend.transact`. */
  async run<T>(holder: string, work: (db: Db) => Promise<T>): Promise<T> {
    const slot = this.#free.pop() ?? { id: randomUUID(), serial: 0 };
    slot.serial++;
    /** The result of an attempt whose commit was sent, while that may have worked. */
    let doubtful: { result: T } | undefined;
    const attempt = (): Promise<T> =>
      this.#db.connection().execute(async (db) => {
        try {
          const isNew = await begin(db, holder, slot);
          if (isNew) doubtful = undefined;
          doubtful ??= { result: await work(db) };
          await sql`commit`.execute(db);
          return doubtful.result;
        } catch (error) {
          // If this fails the connection is dropped, which rolls back too.
          await sql`rollback`.execute(db).catch(() => {});
          throw error;
        }
      });
    try {
      const result = await attempt().catch((error) =>
        doubtful ? whileBusy(this.#patienceMs, attempt) : Promise.reject(error),
      );
      this.#free.push(slot);
      return result;
    } catch (error) {
      // A connection that was lost may keep the slot's row locked for a while, so the slot is not used again.
      throw doubtful && error instanceof ReinsError ? error.with({ uncertain: true }) : error;
    }
  }
}

/** Begins a transaction under its holder's name, and says whether its receipt is new. It takes one round trip. */
async function begin(db: Db, holder: string, { id, serial }: Slot): Promise<boolean> {
  const { rows } = await sql`begin isolation level read committed;
    set local application_name = ${sql.lit(holder)};
    insert into receipts values (${sql.lit(id)}, ${sql.lit(serial)}, now())
    on conflict (slot) do update set serial = excluded.serial, used_at = now() where receipts.serial < excluded.serial
    returning 1`.execute(db);
  return rows.length > 0;
}

/** Whether the holder in a column has a lease that has not run out. */
export function hasLease(column: string): Expression<SqlBool> {
  return sql`exists (select from leases where leases.holder = ${sql.ref(column)} and expires_at > clock_timestamp())`;
}

/** Locks that cover only what a transaction touches. Each later statement sees all that their last holder wrote. */
export const rowLocks: Locks = {
  async sessions(db, ids) {
    const { rows } = await sql<{ id: string; lapsed: boolean }>`
      select id, holder is not null and not ${hasLease('sessions.holder')} as lapsed
      from sessions where id = any(${ids}) order by key for no key update`.execute(db);
    return rows.filter(({ lapsed }) => lapsed).map(({ id }) => id);
  },

  async name(db, ...name) {
    await sql`select pg_advisory_xact_lock(hashtextextended(${JSON.stringify(['reins', ...name])}, 0))`.execute(db);
  },
};
