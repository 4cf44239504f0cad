import { workflowOwned } from '../errors.js';
import type { Access } from '../sql/access.js';
import type { Backend } from '../sql/backend.js';
import { heldByOf } from '../sql/listing.js';
import type { Db, WorkflowRow } from '../sql/schema.js';
import type { HeldBy } from '../store.js';
import type { WorkflowRecord, WorkflowToken } from '../workflow-store.js';

/** Gives each workflow one owner. A dead owner leaves nothing to settle, so its claim is simply taken over. */
export class WorkflowClaims {
  readonly #backend: Backend;
  readonly #access: Access;
  /** Tokens whose release has not been committed. They count as dead although their holder lives. */
  readonly #released = new Set<string>();

  constructor(backend: Backend, access: Access) {
    this.#backend = backend;
    this.#access = access;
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
        const held = { holder, claim: token, traces: JSON.stringify(heldBy) };
        await db.updateTable('workflows').set(held).where('key', '=', found.key).execute();
        return { ...found, ...held };
      });
      if (row.claim === token || hasEnded(row)) return recordOf(row);
      if (row.claim === alive) throw workflowOwned(id, heldByOf(row));
      await this.#access.read(async () => this.#backend.holders.awaitVerdict?.(row.holder as string));
      if ((await this.living([row])).length > 0) alive = row.claim;
      else dead = row.claim;
    }
  }

  /** See `WorkflowStore.release`. */
  async release({ id, token }: WorkflowToken): Promise<void> {
    this.#released.add(token);
    await this.#access.write(async (db) => {
      const row = await db
        .updateTable('workflows')
        .set({ holder: null, claim: null, traces: null })
        .where((eb) => eb.and({ id, claim: token }))
        .returning(['key', 'status'])
        .executeTakeFirst();
      if (row?.status === 'cancelled')
        await db.deleteFrom('workflow_messages').where('workflow_key', '=', row.key).execute();
    });
    this.#released.delete(token);
  }

  /** The rows whose owner is alive. */
  async living<Row extends Pick<WorkflowRow, 'holder' | 'claim'>>(rows: Row[]): Promise<Row[]> {
    const held = rows.filter(({ claim }) => claim !== null && !this.#released.has(claim));
    const holders = [...new Set(held.map(({ holder }) => holder as string))];
    const dead = new Set(await this.#access.read(() => this.#backend.holders.dead(holders)));
    return held.filter(({ holder }) => !dead.has(holder as string));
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
