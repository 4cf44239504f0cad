import { workflowOwned } from '../errors.js';
import type { Access } from '../sql/access.js';
import { announce } from '../sql/announce.js';
import type { Backend } from '../sql/backend.js';
import { heldByOf } from '../sql/listing.js';
import type { Db, WorkflowRow } from '../sql/schema.js';
import type { HeldBy } from '../store.js';
import type { WorkflowRecord, WorkflowToken } from '../workflow-store.js';
import { LivingClaims } from './living-claims.js';

/** Gives each workflow one owner. A dead owner leaves nothing to settle, so its claim is simply taken over. */
export class WorkflowClaims {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly living: LivingClaims;

  constructor(backend: Backend, access: Access) {
    this.#backend = backend;
    this.#access = access;
    this.living = new LivingClaims(backend, access);
  }

  /** See `WorkflowStore.claim`. */
  async claim({ id, token }: WorkflowToken, heldBy: HeldBy): Promise<WorkflowRecord> {
    let dead: string | null = null;
    let alive: string | null = null;
    // Holders cannot be probed inside a transaction. A second round takes the claim that the first one found dead.
    // It also finds a claim that a living holder gave up while its verdict was awaited.
    for (;;) {
      const row: WorkflowRow = await this.#access.write(async (db, holder) => {
        await this.#backend.locks.name(db, 'workflow', id);
        const found = await findOrReserve(db, id);
        if (hasEnded(found) || (found.claim !== null && found.claim !== dead)) return found;
        announce(db, 'workflow', id);
        const held = { holder, claim: token, traces: JSON.stringify(heldBy) };
        await db.updateTable('workflows').set(held).where('key', '=', found.key).execute();
        return { ...found, ...held };
      });
      if (row.claim === token || hasEnded(row)) return recordOf(row);
      if (row.claim === alive) throw workflowOwned(id, heldByOf(row));
      if (await this.living.has(row)) alive = row.claim;
      else dead = row.claim;
    }
  }

  /** See `WorkflowStore.release`. */
  async release({ id, token }: WorkflowToken): Promise<void> {
    await this.living.release(token, async (db) => {
      announce(db, 'workflow', id);
      const row = await db
        .updateTable('workflows')
        .set({ holder: null, claim: null, traces: null })
        .where((eb) => eb.and({ id, claim: token }))
        .returning(['key', 'status'])
        .executeTakeFirst();
      if (row?.status === 'cancelled')
        await db.deleteFrom('workflow_messages').where('workflow_key', '=', row.key).execute();
    });
  }
}

async function findOrReserve(db: Db, id: string): Promise<WorkflowRow> {
  const found = await db.selectFrom('workflows').selectAll().where('id', '=', id).executeTakeFirst();
  const reserved = db.insertInto('workflows').values({ id, generation: 0, version: 0 });
  return found ?? reserved.returningAll().executeTakeFirstOrThrow();
}

function hasEnded({ status }: WorkflowRow): boolean {
  return status !== null && status !== 'active';
}

function recordOf({ generation, machine, status, owner, snapshot, chart, sealed }: WorkflowRow): WorkflowRecord {
  if (status === null) return { generation };
  const texts = { machine: machine as string, snapshot: snapshot as string, chart: chart as string };
  return { generation, saved: { ...texts, status, owner: owner ?? undefined, sealed } };
}
