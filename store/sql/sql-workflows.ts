import { sql } from 'kysely';
import { ReinsError } from '../../machines/contract/index.js';
import { noSuchWorkflow, workflowOwned } from '../errors.js';
import { WorkflowClaims } from '../ownership/workflow-claims.js';
import type { HeldBy } from '../store.js';
import type {
  PlacedStep,
  WorkflowFilter,
  WorkflowInfo,
  WorkflowMessage,
  WorkflowRecord,
  WorkflowStatus,
  WorkflowStore,
  WorkflowToken,
  WorkflowWrite,
} from '../workflow-store.js';
import type { Access } from './access.js';
import { announce } from './announce.js';
import type { Backend } from './backend.js';
import { escapeText } from './escape-text.js';
import { heldByOf } from './listing.js';
import type { Db } from './schema.js';
import { type ListedRow, readSteps, readWorkflowMessages, readWorkflows, toWorkflowInfo } from './workflow-queries.js';

/** Keeps a statement well under SQLite's limit on parameters. */
const ROWS_PER_STATEMENT = 1_000;

interface Found {
  key: number;
  status: WorkflowStatus;
  holder: string | null;
}

/** The workflows of a store, on any database that has a `Backend`. */
export class SqlWorkflows implements WorkflowStore {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #claims: WorkflowClaims;

  constructor(backend: Backend, access: Access) {
    this.#backend = backend;
    this.#access = access;
    this.#claims = new WorkflowClaims(backend, access);
  }

  claim(claim: WorkflowToken, heldBy: HeldBy): Promise<WorkflowRecord> {
    return this.#claims.claim(claim, heldBy);
  }

  release(claim: WorkflowToken): Promise<void> {
    return this.#claims.release(claim);
  }

  async save({ id, token }: WorkflowToken, write: WorkflowWrite): Promise<'saved' | 'cancelled' | 'stale'> {
    const { state, steps, taken, at, ...columns } = write;
    const { holders } = this.#backend;
    const mayWrite = holders.mayWrite?.('workflows.holder');
    const result = await this.#writeTo(id, async (db) => {
      const row = await db
        .updateTable('workflows')
        .set({ ...columns, state: JSON.stringify(state), updated_at: at })
        .set({ version: sql`version + 1`, created_at: sql`coalesce(created_at, ${at})` })
        .where((eb) => eb.and({ id, claim: token }))
        .where('status', 'is distinct from', 'cancelled')
        .where((eb) => eb.and(mayWrite ? [mayWrite] : []))
        .returning('key')
        .executeTakeFirst();
      if (!row) return (await find(db, id))?.status === 'cancelled' ? 'cancelled' : 'stale';
      const rows = steps.map(({ sessionId, turnId, stateId }) => ({
        workflow_key: row.key,
        session_id: sessionId,
        turn_id: turnId,
        state_id: escapeText(stateId),
      }));
      for (const some of batches(rows)) {
        await db
          .insertInto('workflow_steps')
          .values(some)
          .onConflict((conflict) => conflict.doNothing())
          .execute();
      }
      const messages = db.deleteFrom('workflow_messages').where('workflow_key', '=', row.key);
      if (columns.status !== 'active') await messages.execute();
      else for (const some of batches(taken)) await messages.where('key', 'in', some).execute();
      return 'saved';
    });
    // If its own lease is what has run out, the store must learn that, or its next claim would be made under it too.
    if (result === 'stale' && mayWrite) await this.#access.read(() => holders.dead([holders.self]));
    return result;
  }

  async list(filter: WorkflowFilter): Promise<WorkflowInfo[]> {
    return this.#infosOf(await this.#access.read((db) => readWorkflows(db, filter)));
  }

  async listed(ids: string[]): Promise<WorkflowInfo[]> {
    const rows: ListedRow[] = [];
    for (const some of batches(ids)) rows.push(...(await this.#access.read((db) => readWorkflows(db, {}, some))));
    return this.#infosOf(rows);
  }

  snapshot(id: string): Promise<string> {
    return this.#jsonOf(id, 'snapshot');
  }

  chart(id: string): Promise<string> {
    return this.#jsonOf(id, 'chart');
  }

  steps(id: string, unsettled = false): Promise<PlacedStep[]> {
    return this.#access.read(async (db) => readSteps(db, (await get(db, id)).key, unsettled));
  }

  post(id: string, event: string, at: number): Promise<void> {
    return this.#writeTo(id, async (db) => {
      const { key, status } = await get(db, id);
      if (status !== 'active')
        throw new ReinsError('workflow_ended', `Workflow "${id}" is ${status}, and takes no event.`);
      announce(db, 'workflowMessage');
      await db
        .insertInto('workflow_messages')
        .values({ workflow_key: key, event: `[${event},${at}]` })
        .execute();
    });
  }

  messages(): Promise<WorkflowMessage[]> {
    return this.#access.read((db) => readWorkflowMessages(db, this.#backend.holders.self));
  }

  cancel(id: string, at: number): Promise<boolean> {
    return this.#writeTo(id, async (db) => {
      const { key, status, holder } = await get(db, id);
      if (status !== 'active') return false;
      await db
        .updateTable('workflows')
        .set({ status: 'cancelled', sealed: null, version: sql`version + 1`, updated_at: at })
        .where('key', '=', key)
        .execute();
      await db.deleteFrom('workflow_messages').where('workflow_key', '=', key).execute();
      announce(db, 'workflowMessage');
      if (holder !== null) await db.insertInto('workflow_messages').values({ workflow_key: key }).execute();
      return true;
    });
  }

  async remove(id: string): Promise<void> {
    // An owner that has yet to let go would miss its cancel, or cancel the steps of the next workflow of this id.
    const ended = (await this.#access.read((db) => readWorkflows(db, { id }))).filter((row) => row.status !== 'active');
    const [held] = await this.#claims.living.among(ended);
    if (held) throw workflowOwned(id, heldByOf(held));
    return this.#writeTo(id, async (db) => {
      const { key, status } = await get(db, id);
      if (status === 'active') throw new ReinsError('conflict', `Workflow "${id}" is active. Cancel it first.`);
      await db.deleteFrom('workflow_steps').where('workflow_key', '=', key).execute();
      await db.deleteFrom('workflow_messages').where('workflow_key', '=', key).execute();
      // The row stays, so that the next workflow of this id does not take this one's turns for its own.
      await db
        .updateTable('workflows')
        .set({ machine: null, status: null, state: null, snapshot: null, sealed: null, owner: null, created_at: null })
        .set({ chart: null, holder: null, claim: null, traces: null, generation: sql`generation + 1` })
        .where('key', '=', key)
        .execute();
    });
  }

  async #jsonOf(id: string, column: 'snapshot' | 'chart'): Promise<string> {
    const row = await this.#access.read((db) =>
      db.selectFrom('workflows').select(column).where('id', '=', id).executeTakeFirst(),
    );
    const json = row?.[column];
    if (!json) throw noSuchWorkflow(id);
    return json;
  }

  async #infosOf(rows: ListedRow[]): Promise<WorkflowInfo[]> {
    const live = new Set(await this.#claims.living.among(rows.filter(({ status }) => status === 'active')));
    return rows.map((row) => toWorkflowInfo(row, live.has(row)));
  }

  /** A transaction that has one workflow to itself. */
  #writeTo<T>(id: string, work: (db: Db) => Promise<T>): Promise<T> {
    return this.#access.write(async (db) => {
      await this.#backend.locks.name(db, 'workflow', id);
      announce(db, 'workflow', id);
      return work(db);
    });
  }
}

function find(db: Db, id: string): Promise<Found | undefined> {
  const saved = db.selectFrom('workflows').select(['key', 'status', 'holder']).where('status', 'is not', null);
  return saved.where('id', '=', id).$narrowType<Found>().executeTakeFirst();
}

async function get(db: Db, id: string): Promise<Found> {
  const found = await find(db, id);
  if (!found) throw noSuchWorkflow(id);
  return found;
}

function* batches<Item>(items: Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += ROWS_PER_STATEMENT)
    yield items.slice(start, start + ROWS_PER_STATEMENT);
}
