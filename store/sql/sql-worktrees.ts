import type { Selectable, Updateable } from 'kysely';
import { ReinsError } from '../../machines/contract/index.js';
import type { HeldBy } from '../held-by.js';
import { LivingClaims } from '../ownership/living-claims.js';
import type {
  WorktreeFinding,
  WorktreeOptionsRecord,
  WorktreeRecord,
  WorktreeStore,
  WorktreeToken,
} from '../worktree-store.js';
import type { Access } from './access.js';
import type { Backend } from './backend.js';
import { heldByOf } from './listing.js';
import type { Schema } from './schema.js';

type Row = Selectable<Schema['worktrees']>;

/** Worktrees, on any database that has a `Backend`. A row has a holder until its worktree is ready. */
export class SqlWorktrees implements WorktreeStore {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #living: LivingClaims;

  constructor(backend: Backend, access: Access) {
    this.#backend = backend;
    this.#access = access;
    this.#living = new LivingClaims(backend, access);
  }

  async claim({ id, token }: WorktreeToken, heldBy: HeldBy): Promise<WorktreeFinding> {
    // Holders cannot be probed inside a transaction, so the claim is made only if the row is still as it was read.
    const [seen] = await this.#access.read((db) =>
      db.selectFrom('worktrees').selectAll().where('id', '=', id).execute(),
    );
    if (seen?.holder === null) return { isReady: true, options: optionsOf(seen) };
    if (seen) {
      const { holders } = this.#backend;
      if (await this.#living.has(seen)) throw beingMade(id, heldByOf(seen));
      if (seen.holder !== holders.self && holders.isLocal(seen.holder))
        await this.#backend.reap(JSON.parse(seen.traces ?? 'null')).catch(() => {});
    }
    const [row] = await this.#access.write((db, holder) => {
      const held = { holder, claim: token, traces: JSON.stringify(heldBy) };
      const query = seen
        ? db
            .updateTable('worktrees')
            .set(held)
            .where((eb) => eb.and({ id, claim: seen.claim, holder: seen.holder }))
            .returningAll()
        : db
            .insertInto('worktrees')
            .values({ id, ...held })
            .onConflict((conflict) => conflict.doNothing())
            .returningAll();
      return query.execute();
    });
    if (!row) throw beingMade(id);
    return { isReady: false, options: optionsOf(row) };
  }

  plan(claim: WorktreeToken, { plain, sealed }: WorktreeOptionsRecord): Promise<void> {
    return this.#update(claim, { options: JSON.stringify(plain), sealed });
  }

  keep(claim: WorktreeToken): Promise<void> {
    return this.#update(claim, { holder: null, traces: null });
  }

  async release({ id, token }: WorktreeToken): Promise<void> {
    await this.#living.release(token, (db) =>
      db
        .deleteFrom('worktrees')
        .where((eb) => eb.and({ id, claim: token }))
        .execute(),
    );
  }

  async abandoned(): Promise<string[]> {
    const held = await this.#access.read((db) =>
      db.selectFrom('worktrees').selectAll().where('holder', 'is not', null).execute(),
    );
    const local = held.filter(({ holder }) => this.#backend.holders.isLocal(holder as string));
    const living = await this.#living.among(local);
    return local.filter((row) => !living.includes(row)).map(({ id }) => id);
  }

  async list(filter: { id?: string }): Promise<WorktreeRecord[]> {
    const rows = await this.#access.read((db) =>
      db
        .selectFrom('worktrees')
        .selectAll()
        .where('holder', 'is', null)
        .where((eb) => eb.and(filter))
        .orderBy('key', 'desc')
        .execute(),
    );
    return rows.map((row) => ({ id: row.id, options: optionsOf(row) as WorktreeOptionsRecord }));
  }

  async remove(id: string): Promise<void> {
    await this.#access.write((db) =>
      db.deleteFrom('worktrees').where('id', '=', id).where('holder', 'is', null).execute(),
    );
  }

  async #update({ id, token }: WorktreeToken, values: Updateable<Schema['worktrees']>): Promise<void> {
    const rows = await this.#access.write((db) =>
      db
        .updateTable('worktrees')
        .set(values)
        .where((eb) => eb.and({ id, claim: token }))
        .returning('id')
        .execute(),
    );
    if (rows.length === 0) throw beingMade(id);
  }
}

function optionsOf({ options, sealed }: Row): WorktreeOptionsRecord | undefined {
  return options === null ? undefined : { plain: JSON.parse(options), sealed };
}

function beingMade(id: string, heldBy?: HeldBy): ReinsError {
  const maker = heldBy ? `Process ${heldBy.pid} on ${heldBy.hostname}` : 'Another process';
  const message = `${maker} is making the worktree "${id}". Try again once it has finished.`;
  return new ReinsError('conflict', message, { retryable: true });
}
