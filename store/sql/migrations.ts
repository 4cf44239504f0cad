import {
  type ColumnDataType,
  type ColumnDefinitionBuilder,
  type CreateTableBuilder,
  type Expression,
  sql,
} from 'kysely';
import { ReinsError } from '../../machines/contract/index.js';
import { fillGists } from './gists.js';
import type { Db } from './schema.js';

type ColumnType = ColumnDataType | Expression<unknown>;

/** What the migrations need to know of a database. */
export interface Flavour {
  /** What a store has to itself there, for messages. */
  container: string;
  types: Record<'text' | 'key' | 'time' | 'bytes', ColumnType>;
  /** Makes a primary key number itself. If `unique`, the number of a deleted row is not used again. */
  numbered(column: ColumnDefinitionBuilder, unique: boolean): ColumnDefinitionBuilder;
  /** The names of the tables in the container. */
  tables(db: Db): Promise<string[]>;
  /** Adds what only this database has in format 1. */
  createOwnTables?(db: Db): Promise<void>;
}

/** Migration `n` takes format `n` to `n + 1`. One that has been released never changes. */
const MIGRATIONS: readonly ((db: Db, flavour: Flavour) => Promise<void>)[] = [createFormat1, addFormat2];

/** Brings a database to the current format. Run it in a transaction that keeps other migrations out. */
export async function migrate(db: Db, name: string, flavour: Flavour): Promise<void> {
  const version = await readFormat(db, name, flavour);
  for (const migration of MIGRATIONS.slice(version)) await migration(db, flavour);
  if (version < MIGRATIONS.length) await db.updateTable('reins_format').set({ version: MIGRATIONS.length }).execute();
}

/** The format of a database, 0 if it is empty. Refuses one that this release must not write to. */
export async function readFormat(db: Db, name: string, flavour: Flavour): Promise<number> {
  const tables = await flavour.tables(db);
  if (tables.length === 0) return 0;
  const refuse = (reason: string): ReinsError => new ReinsError('store', `${name} ${reason}`, { retryable: false });
  if (!tables.includes('reins_format')) {
    throw refuse(`is another program's database, and was left as it is. Give Reins a ${flavour.container} of its own.`);
  }
  const { version } = await db.selectFrom('reins_format').select('version').executeTakeFirstOrThrow();
  if (version > MIGRATIONS.length) {
    throw refuse(`has format ${version}, and this release reads up to ${MIGRATIONS.length}. Upgrade agent-reins.`);
  }
  return version;
}

async function createFormat1(db: Db, { types, numbered, createOwnTables }: Flavour): Promise<void> {
  const { text, key, time } = types;
  await db.schema
    .createTable('reins_format')
    .addColumn('version', 'integer', (c) => c.notNull())
    .execute();
  await db.insertInto('reins_format').values({ version: 0 }).execute();

  const table = (name: string): CreateTableBuilder<string, string> => db.schema.createTable(name);
  const child = (name: string): CreateTableBuilder<string, string> =>
    table(name).addColumn('session_key', key, (c) => c.notNull().references('sessions.key').onDelete('cascade'));

  await table('sessions')
    .addColumn('key', key, (c) => numbered(c.primaryKey(), false))
    .addColumn('id', text, (c) => c.notNull().unique())
    .$call(required(text, 'agent', 'kind', 'cwd', 'state', 'options', 'grants'))
    .$call(required('integer', 'pending', 'resumable'))
    .$call(required(time, 'created_at', 'updated_at'))
    .$call(optional(text, 'holder', 'claim', 'traces', 'native_id', 'resume_state', 'sealed'))
    .$call(optional(text, 'thread_id', 'owner', 'org', 'metadata', 'home'))
    .execute();
  await table('agents')
    .addColumn('id', text, (c) => c.primaryKey())
    .addColumn('name', text, (c) => c.notNull().unique())
    .$call(required(text, 'kind', 'home', 'options'))
    .$call(required(time, 'created_at', 'updated_at'))
    .$call(optional(text, 'sealed'))
    .execute();
  await child('turns')
    .addColumn('key', key, (c) => numbered(c.primaryKey(), false))
    .$call(required(text, 'id', 'input'))
    .$call(required('bigint', 'seq'))
    .$call(required('integer', 'phase'))
    .$call(optional('bigint', 'end_seq'))
    .$call(optional(text, 'outcome'))
    .$call(optional('double precision', 'input_tokens', 'output_tokens', 'cached_tokens', 'cost_usd'))
    .addUniqueConstraint('turns_by_id', ['session_key', 'id'])
    .execute();
  await child('requests')
    .addColumn('key', key, (c) => numbered(c.primaryKey(), false))
    .addColumn('id', text, (c) => c.notNull().unique())
    .$call(required(text, 'turn_id', 'status', 'request'))
    .$call(optional(text, 'response'))
    .execute();
  await child('events')
    .$call(required('bigint', 'seq'))
    .$call(required(time, 'at'))
    .$call(required(text, 'type', 'data'))
    .$call(optional(key, 'turn_key'))
    .$call(optional(text, 'raw'))
    .addPrimaryKeyConstraint('events_by_seq', ['session_key', 'seq'])
    .execute();
  await child('messages')
    .addColumn('key', key, (c) => numbered(c.primaryKey(), true))
    .$call(required(text, 'body'))
    .$call(optional(text, 'result'))
    .execute();

  const index = (name: string, on: string, columns: string[]) => db.schema.createIndex(name).on(on).columns(columns);
  await index('sessions_held', 'sessions', ['holder']).where('holder', 'is not', null).execute();
  await index('sessions_by_native_id', 'sessions', ['native_id']).execute();
  await index('sessions_by_home', 'sessions', ['home']).where(sql.ref('home'), 'is not', null).execute();
  await index('sessions_by_time', 'sessions', ['updated_at']).execute();
  for (const column of ['agent', 'state', 'thread_id', 'owner', 'org']) {
    await index(`sessions_by_${column}`, 'sessions', [column, 'updated_at'])
      .where(sql.ref(column), 'is not', null)
      .execute();
  }
  await index('turns_by_own_id', 'turns', ['id']).execute();
  await index('turns_open', 'turns', ['session_key']).where(sql.ref('end_seq'), 'is', null).execute();
  await index('requests_by_session', 'requests', ['session_key', 'status']).execute();
  await index('requests_by_status', 'requests', ['status']).execute();
  await createOwnTables?.(db);
}

async function addFormat2(db: Db, { types: { text, key, time, bytes }, numbered }: Flavour): Promise<void> {
  const table = (name: string): CreateTableBuilder<string, string> =>
    db.schema.createTable(name).addColumn('key', key, (c) => numbered(c.primaryKey(), true));
  const child = (name: string): CreateTableBuilder<string, string> =>
    table(name).addColumn('workflow_key', key, (c) => c.notNull().references('workflows.key'));

  await table('workflows')
    .addColumn('id', text, (c) => c.notNull().unique())
    .$call(required('integer', 'generation', 'version'))
    .$call(optional(time, 'created_at', 'updated_at'))
    .$call(optional(text, 'machine', 'status', 'state', 'owner', 'holder', 'claim', 'traces', 'sealed'))
    .$call(optional(text, 'chart', 'snapshot'))
    .execute();
  await table('worktrees')
    .addColumn('id', text, (c) => c.notNull().unique())
    .$call(required(text, 'claim'))
    .$call(optional(text, 'holder', 'traces', 'options', 'sealed'))
    .execute();
  await child('workflow_steps')
    .$call(required(text, 'session_id', 'turn_id', 'state_id'))
    .addUniqueConstraint('steps_by_workflow', ['workflow_key', 'session_id', 'turn_id'])
    .execute();
  await db.schema.alterTable('sessions').addColumn('changed_at', time).execute();
  await db
    .updateTable('sessions')
    .set((eb) => ({ changed_at: eb.ref('updated_at') }))
    .execute();
  await db.schema.alterTable('sessions').addColumn('gist', text).execute();
  await fillGists(db);
  await db.schema.alterTable('turns').addColumn('postponed', text).execute();
  await db.schema.alterTable('turns').addColumn('rewound', 'integer').execute();
  await db.schema.alterTable('events').addColumn('pack', bytes).execute();
  await table('checkpoints')
    .addColumn('session_key', key, (c) => c.notNull().references('sessions.key').onDelete('cascade'))
    .$call(required(text, 'entry'))
    .execute();
  await db.schema
    .createTable('usage_limits')
    .addColumn('login', text, (c) => c.primaryKey())
    .$call(required(time, 'retry_at'))
    .$call(optional(time, 'resets_at'))
    .execute();
  await db.schema
    .createTable('named_locks')
    .addColumn('hash', text, (c) => c.primaryKey())
    .$call(required(text, 'holder', 'claim'))
    .execute();
  await child('workflow_messages').$call(optional(text, 'event')).execute();
  await db.schema
    .createTable('conversations')
    .addColumn('session_key', key, (c) => c.primaryKey().references('sessions.key').onDelete('cascade'))
    .$call(required('bigint', 'revision', 'seq'))
    .$call(required(text, 'manifest'))
    .execute();
  await db.schema
    .createTable('conversation_pieces')
    .addColumn('session_key', key, (c) => c.notNull().references('sessions.key').onDelete('cascade'))
    .$call(required(text, 'part', 'data'))
    .$call(required('bigint', 'start'))
    .addPrimaryKeyConstraint('pieces_in_order', ['session_key', 'part', 'start'])
    .execute();
  await db.schema
    .createTable('budgets')
    .addColumn('name', text, (c) => c.primaryKey())
    .addColumn('session_key', key, (c) => c.references('sessions.key').onDelete('cascade'))
    .$call(optional(text, 'owner'))
    .$call(optional('double precision', 'usd', 'tokens'))
    .$call(required('double precision', 'raised_usd', 'raised_tokens', 'spent_usd', 'spent_tokens'))
    .execute();
  await db.schema
    .createTable('spending')
    .addColumn('hash', text, (c) => c.primaryKey())
    .$call(required(text, 'day', 'agent', 'model', 'owner', 'budget'))
    .$call(required('integer', 'priced'))
    .$call(
      required('double precision', 'input_tokens', 'output_tokens', 'cached_tokens', 'cache_write_tokens', 'cost_usd'),
    )
    .execute();

  const index = (name: string, on: string, columns: string[]) => db.schema.createIndex(name).on(on).columns(columns);
  await index('sessions_by_change', 'sessions', ['changed_at']).execute();
  await index('checkpoints_by_session', 'checkpoints', ['session_key']).execute();
  await index('budgets_by_session', 'budgets', ['session_key']).execute();
  await index('sessions_with_lender', 'sessions', ['key'])
    .where(sql.ref('options'), 'like', '%"copyLogin":true%')
    .execute();
  await index('workflows_by_time', 'workflows', ['updated_at']).execute();
  await index('workflows_by_owner', 'workflows', ['owner', 'updated_at']).execute();
  await index('steps_by_session', 'workflow_steps', ['session_id']).execute();
  await index('messages_by_workflow', 'workflow_messages', ['workflow_key']).execute();
}

type TableStep = (table: CreateTableBuilder<string, string>) => CreateTableBuilder<string, string>;

function required(type: ColumnType, ...names: string[]): TableStep {
  return (table) => names.reduce((next, name) => next.addColumn(name, type, (column) => column.notNull()), table);
}

function optional(type: ColumnType, ...names: string[]): TableStep {
  return (table) => names.reduce((next, name) => next.addColumn(name, type), table);
}
