import { createHash } from 'node:crypto';
import type { Access } from '../sql/access.js';
import type { Holders } from '../sql/backend.js';
import type { NamedLocks } from '../store.js';

/** Gives each name to one caller at a time. A dead holder leaves nothing to settle, so its lock is simply taken over. */
export class SqlNamedLocks implements NamedLocks {
  readonly #holders: Holders;
  readonly #access: Access;
  /** Tokens whose rows may still be there, since a write has failed. This store's next release deletes them. */
  readonly #released = new Set<string>();

  constructor(holders: Holders, access: Access) {
    this.#holders = holders;
    this.#access = access;
  }

  async take(name: string, token: string): Promise<boolean> {
    const hash = createHash('sha256').update(name).digest('hex');
    const found = await this.#access.read((db) =>
      db.selectFrom('named_locks').selectAll().where('hash', '=', hash).executeTakeFirst(),
    );
    if (found && !this.#released.has(found.token)) {
      if ((await this.#access.read(() => this.#holders.dead([found.holder]))).length === 0) return false;
    }
    if (found) await this.release(found.token);
    try {
      const { numInsertedOrUpdatedRows } = await this.#access.write((db, holder) =>
        db
          .insertInto('named_locks')
          .values({ hash, holder, token })
          .onConflict((conflict) => conflict.column('hash').doNothing())
          .executeTakeFirstOrThrow(),
      );
      return Boolean(numInsertedOrUpdatedRows);
    } catch (error) {
      this.#released.add(token);
      throw error;
    }
  }

  async release(token: string): Promise<void> {
    const tokens = [...this.#released.add(token)];
    await this.#access.write((db) => db.deleteFrom('named_locks').where('token', 'in', tokens).execute());
    for (const one of tokens) this.#released.delete(one);
  }
}
