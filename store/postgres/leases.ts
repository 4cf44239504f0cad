import { createHash, randomUUID } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { type Expression, type SqlBool, sql } from 'kysely';
import type { Holders } from '../sql/backend.js';
import type { Db } from '../sql/schema.js';
import type { Lease } from '../store.js';
import { connect, type Server } from './connections.js';
import { moment, Term } from './term.js';
import { hasLease } from './transactions.js';

const RENEWALS_PER_LEASE = 10;
/** An outage can begin just before one renewal and end just after another, and the next takes time too. */
const SPARE_RENEWALS = 3;
/** The least time that a host has to stop its agents before others may take their sessions. */
const MIN_STOP_MS = 1_000;
const VERDICT_POLL_MS = 100;

/**
 * Holds sessions under a lease on the database's clock. A host rides out an outage of `leaseMs`, gives up at 1.3 times
 * that, and is replaced from 1.5 times that. It then begins a new term under a new name, so old claims stay dead.
 */
export class Leases implements Holders, Lease {
  readonly leaseMs: number;
  readonly holdMs: number;
  readonly #expiryMs: number;
  readonly #db: Db;
  /** Connections of their own, so that renewals never wait in line behind commits. */
  readonly #line: Db;
  readonly #machine = machineName();
  readonly #timer: NodeJS.Timeout;
  #term: Term;

  constructor(server: Server, db: Db, leaseMs: number) {
    const renewalMs = Math.ceil(leaseMs / RENEWALS_PER_LEASE);
    this.leaseMs = leaseMs;
    this.holdMs = leaseMs + SPARE_RENEWALS * renewalMs;
    this.#expiryMs = this.holdMs + Math.max(2 * renewalMs, MIN_STOP_MS);
    this.#db = db;
    // A renewal does not wait for the one before, whose connection may be dead without a sign.
    this.#line = connect(server, { max: RENEWALS_PER_LEASE / 2 + 1, timeoutMs: Math.ceil(leaseMs / 2) });
    this.#term = this.#newTerm();
    this.#timer = setInterval(() => this.#renew(this.#line).catch(() => {}), renewalMs).unref();
  }

  /** It begins no new term: what was prepared under one that has just run out must not be written under the next. */
  get self(): string {
    return this.#term.holder;
  }

  term(): Term {
    if (this.#term.isOver()) this.#term = this.#newTerm();
    return this.#term;
  }

  /** Resolves once the database has the current term. A session held under a name that it lacks would count as dead. */
  async begin(): Promise<void> {
    if (!this.term().hasBegun) await this.#renew(this.#db);
  }

  async dead(holders: string[]): Promise<string[]> {
    if (holders.length === 0) return [];
    const { rows } = await sql<{ holder: string }>`select holder from unnest(${holders}::text[]) as holder
      except select holder from leases where expires_at > clock_timestamp()`.execute(this.#db);
    const dead = rows.map(({ holder }) => holder);
    if (dead.length === 0) return [];
    if (dead.includes(this.#term.holder)) this.#term.end();
    // A host that froze inside a transaction still has its sessions locked. Only its transactions bear its name.
    await sql`select pg_terminate_backend(pid) from pg_stat_activity
      where application_name = any(${dead}) and usename = current_user`.execute(this.#db);
    return dead;
  }

  async awaitVerdict(holder: string): Promise<void> {
    const expiry = async (): Promise<string | undefined> => {
      const { rows } = await sql<{ at: string }>`select expires_at::text as at from leases
        where holder = ${holder} and expires_at > clock_timestamp()`.execute(this.#db);
      return rows[0]?.at;
    };
    const first = holder === this.self ? undefined : await expiry();
    while (first !== undefined && (await expiry()) === first) await delay(VERDICT_POLL_MS);
  }

  mayWrite(column: string): Expression<SqlBool> {
    return hasLease(column);
  }

  isLocal(holder: string): boolean {
    return holder.startsWith(`${this.#machine}:`);
  }

  /** A lease under which sessions are still held is left to run out, which gives their agents time to stop. */
  async close(): Promise<void> {
    const { holder } = this.#term;
    clearInterval(this.#timer);
    this.#term.end();
    await sql`delete from leases where holder = ${holder} and not exists (select from sessions where holder = ${holder})`
      .execute(this.#line)
      .catch(() => {});
    await this.#line.destroy();
  }

  async #renew(db: Db): Promise<void> {
    const term = this.term();
    const sent = moment();
    const expiry = sql`clock_timestamp() + ${this.#expiryMs} * interval '1 millisecond'`;
    const renewal = term.hasBegun
      ? sql`update leases set expires_at = ${expiry} where holder = ${term.holder} and expires_at > clock_timestamp()`
      : sql`insert into leases values (${term.holder}, ${expiry}) on conflict (holder) do update set expires_at = ${expiry}`;
    if ((await renewal.execute(db)).numAffectedRows) term.extend(sent);
    else term.end();
  }

  #newTerm(): Term {
    return new Term(`${this.#machine}:${randomUUID()}`, this.holdMs);
  }
}

/** A name that only processes which share this one's process table have. Where that cannot be proved, nobody has it. */
function machineName(): string {
  let proof: string;
  try {
    proof = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8') + readlinkSync('/proc/self/ns/pid');
  } catch {
    proof = randomUUID();
  }
  return createHash('sha256').update(proof).digest('hex').slice(0, 16);
}
