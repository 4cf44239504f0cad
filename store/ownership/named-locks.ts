import { createHash } from 'node:crypto';
import type { Access } from '../sql/access.js';
import type { Backend } from '../sql/backend.js';
import type { NamedLocks } from '../store.js';
import { LivingClaims } from './living-claims.js';

/** Gives each name to one caller at a time. A dead holder leaves nothing to settle, so its lock is simply taken over. */
export class SqlNamedLocks implements NamedLocks {
  readonly #access: Access;
  readonly #living: LivingClaims;

  constructor(backend: Backend, access: Access) {
    this.#access = access;
    this.#living = new LivingClaims(backend, access);
  }

  async take(name: string, claim: string): Promise<boolean> {
    const hash = createHash('sha256').update(name).digest('hex');
    const found = await this.#access.read((db) =>
      db.selectFrom('named_locks').selectAll().where('hash', '=', hash).execute(),
    );
    if ((await this.#living.among(found)).length > 0) return false;
    for (const dead of found) await this.release(dead.claim);
    try {
      const { numInsertedOrUpdatedRows } = await this.#access.write((db, holder) =>
        db
          .insertInto('named_locks')
          .values({ hash, holder, claim })
          .onConflict((conflict) => conflict.column('hash').doNothing())
          .executeTakeFirstOrThrow(),
      );
      return Boolean(numInsertedOrUpdatedRows);
    } catch (error) {
      // The write may have landed.
      this.release(claim).catch(() => {});
      throw error;
    }
  }

  release(claim: string): Promise<void> {
    return this.#living.release(claim, (db) => db.deleteFrom('named_locks').where('claim', '=', claim).execute());
  }
}
