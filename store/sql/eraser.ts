import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { readUnheld } from '../ownership/claims.js';
import type { Settler } from '../ownership/settler.js';
import type { Erased, Store } from '../store.js';
import type { Access } from './access.js';
import { isHomeUsed } from './agents.js';
import type { Backend } from './backend.js';
import { candidates, condemn, eraseSome, isAmongNewest, isPrunable } from './prune.js';
import type { Db } from './schema.js';

/** Deletes sessions and agents, and then the homes and the space that they leave. */
export class Eraser {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #settler: Settler;
  readonly #store: Store;

  constructor(backend: Backend, access: Access, settler: Settler, store: Store) {
    this.#backend = backend;
    this.#access = access;
    this.#settler = settler;
    this.#store = store;
  }

  /** See `Store.remove`. */
  async remove(sessionId: string): Promise<Erased> {
    const erased = await this.#erase(sessionId, (db) => readUnheld(db, sessionId).then(() => true));
    await this.#shrink();
    return erased as Erased;
  }

  /** See `Store.prune`. */
  async prune(limits: Parameters<Store['prune']>[0]): Promise<Erased[]> {
    const { before = Number.MIN_SAFE_INTEGER, maxBytes, spared = 0 } = limits;
    const { used, usedBy } = this.#backend.space;
    const measure = async (): Promise<number> =>
      maxBytes === undefined ? 0 : (await this.#access.read(used)) - maxBytes;
    const deleted: Erased[] = [];
    let excess = await measure();
    const cutoff = (): number => (excess > 0 ? Number.MAX_SAFE_INTEGER : before);
    for await (const candidate of candidates(this.#access, cutoff)) {
      if (await this.#access.read((db) => isAmongNewest(db, candidate, cutoff(), spared))) break;
      const share = usedBy && (await this.#access.read((db) => usedBy(db, candidate.id)));
      const erased = await this.#erase(candidate.id, (db) => isPrunable(db, candidate));
      if (erased) deleted.push(erased);
      excess = erased && share !== undefined ? excess - share : await measure();
      await setImmediate();
    }
    if (deleted.length > 0) await this.#shrink();
    return deleted;
  }

  /** See `Store.removeAgent`. */
  async removeAgent(name: string): Promise<boolean> {
    const removed = await this.#access.write((db) =>
      db.deleteFrom('agents').where('name', '=', name).returning('home').executeTakeFirst(),
    );
    await this.#discardIfUnused(removed?.home);
    return removed !== undefined;
  }

  /** Deletes a session if `confirm` agrees while it is locked. */
  async #erase(sessionId: string, confirm: (db: Db) => Promise<boolean>): Promise<Erased | undefined> {
    const claim = { sessionId, token: randomUUID() };
    const condemned = await this.#access.write(async (db, holder) => {
      await this.#backend.locks.sessions(db, [sessionId]);
      return (await confirm(db)) && condemn(db, holder, claim);
    });
    if (!condemned) return undefined;
    try {
      while (!(await this.#access.write((db) => eraseSome(db, claim)))) await setImmediate();
    } catch (error) {
      this.#settler.releaseLater(claim.token, 'notStarted');
      throw error;
    }
    for (const home of condemned.homes) await this.#discardIfUnused(home);
    return condemned.erased;
  }

  async #discardIfUnused(home: string | undefined): Promise<void> {
    if (home && !(await this.#access.read((db) => isHomeUsed(db, home))))
      await this.#backend.discard(home, this.#store);
  }

  /** If it fails, the space is still reused. */
  async #shrink(): Promise<void> {
    const { shrink } = this.#backend.space;
    while (shrink && !(await shrink().catch(() => true))) await setImmediate();
  }
}
