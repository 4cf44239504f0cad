import { setImmediate } from 'node:timers/promises';
import type { Access, Work } from '../sql/access.js';
import type { Backend } from '../sql/backend.js';
import type { Claim, ReleaseReason, Store } from '../store.js';
import { settleClaim } from './recovery.js';

/** Few enough that settling a dead fleet holds up no living session. */
const CLAIMS_PER_STEP = 100;

/** Ends the claims that no closing event will end: those of dead holders, and those that this store gives up. */
export class Settler {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #store: Store;
  /** Tokens whose release has not been committed. They count as dead although their holder lives. */
  readonly #released = new Map<string, ReleaseReason>();

  constructor(backend: Backend, access: Access, store: Store) {
    this.#backend = backend;
    this.#access = access;
    this.#store = store;
  }

  /** See `Store.recover`. */
  async recover(): Promise<void> {
    const dead = await this.#access.read(async (db) => {
      const held = await db
        .selectFrom('sessions')
        .select('holder')
        .distinct()
        .where('holder', 'is not', null)
        .execute();
      return this.#backend.holders.dead(held.map((row) => row.holder as string));
    });
    const released = new Map(this.#released);
    if (dead.length === 0 && released.size === 0) return;
    // Before the sessions are free, so that no conversation is resumed while its old agent still runs.
    await this.#reap(dead.filter((holder) => this.#backend.holders.isLocal(holder)));
    const settleSome: Work<boolean> = async (db, holder) => {
      const left = await db
        .selectFrom('sessions')
        .select(['id as sessionId', 'claim as token'])
        .where('holder', 'is not', null)
        .where((eb) => eb.or([eb('holder', 'in', dead), eb('claim', 'in', [...released.keys()])]))
        .limit(CLAIMS_PER_STEP)
        .$narrowType<Claim>()
        .execute();
      const ids = left.map(({ sessionId }) => sessionId);
      // One that another store settles first has lost its token by the time that the lock is had.
      await this.#backend.locks.sessions(db, ids);
      for (const claim of left) await settleClaim(db, holder, claim, released.get(claim.token) ?? 'lostEvents');
      return left.length < CLAIMS_PER_STEP;
    };
    while (!(await this.#access.write(settleSome))) await setImmediate();
    for (const token of released.keys()) this.#released.delete(token);
  }

  /** See `Store.release`. */
  async release(claim: Claim, reason: ReleaseReason): Promise<void> {
    this.releaseLater(claim.token, reason);
    await this.#access.writeOnce(async (db, holder) => {
      await this.#backend.locks.sessions(db, [claim.sessionId]);
      await settleClaim(db, holder, claim, reason);
    });
    this.#released.delete(claim.token);
  }

  /** Leaves a claim to the next `recover`. */
  releaseLater(token: string, reason: ReleaseReason): void {
    this.#released.set(token, reason);
  }

  async #reap(holders: string[]): Promise<void> {
    const traces = await this.#access.read((db) =>
      db.selectFrom('sessions').select('traces').distinct().where('holder', 'in', holders).execute(),
    );
    await Promise.allSettled(traces.map((row) => this.#backend.reap(JSON.parse(row.traces ?? 'null'))));
    const starts = await this.#access.read((db) =>
      db
        .selectFrom('sessions')
        .select(['options', 'claim'])
        .where('holder', 'in', holders)
        .where('pending', '=', 1)
        .execute(),
    );
    for (const { options, claim } of starts)
      await this.#backend.undoStart(JSON.parse(options), claim as string, this.#store);
  }
}
