import { sql } from 'kysely';
import { ReinsError } from '../../machines/contract/index.js';
import { type Flavour, migrate } from '../sql/migrations.js';
import type { Db } from '../sql/schema.js';
import type { Server } from './connections.js';
import { rowLocks } from './transactions.js';

const flavour: Flavour = {
  container: 'schema',
  // Ordered by bytes, as in SQLite. A clock's time may have a fraction.
  types: { text: sql`text collate "C"`, key: 'bigint', time: 'double precision', bytes: 'bytea' },
  numbered: (column) => column.generatedAlwaysAsIdentity(),
  async tables(db) {
    const { rows } = await sql<{ name: string }>`
      select tablename as name from pg_tables where schemaname = current_schema()`.execute(db);
    return rows.map(({ name }) => name);
  },
  async createOwnTables(db) {
    await sql`create table leases (holder text collate "C" primary key, expires_at timestamptz not null);
      create table receipts (slot uuid primary key, serial bigint not null, used_at timestamptz not null);
      create index messages_by_session on messages (session_key);
      alter table reins_format add column id uuid not null default gen_random_uuid()`.execute(db);
  },
};

/** Creates or migrates a store's schema, one host at a time, and gives the store's identity. */
export function prepareSchema(pool: Db, { schema, name }: Server): Promise<string> {
  return pool
    .transaction()
    .setIsolationLevel('read committed')
    .execute(async (db) => {
      await rowLocks.name(db, 'schema', schema);
      const { encoding, exists } = await one<{ encoding: string; exists: boolean }>(
        db,
        sql`select current_setting('server_encoding') as encoding, exists (select from pg_namespace where nspname = ${schema})`,
      );
      if (encoding !== 'UTF8') {
        const message = `${name} has the encoding ${encoding}, which cannot hold all text. Use a UTF8 database.`;
        throw new ReinsError('store', message, { retryable: false });
      }
      // `if not exists` would need the right to create one even where it does.
      if (!exists) await db.schema.createSchema(schema).execute();
      await migrate(db, name, flavour);
      await sql`delete from leases where holder in (
          select holder from leases where expires_at < now() - interval '1 day' for update skip locked);
        delete from receipts where slot in (
          select slot from receipts where used_at < now() - interval '1 day' for update skip locked)`.execute(db);
      // A copy has the same id, but not the same oids.
      const { identity } = await one<{ identity: string }>(
        db,
        sql`select concat_ws(':', id, tableoid, (select oid from pg_database where datname = current_database())) as identity
          from reins_format`,
      );
      return identity;
    });
}

async function one<Row>(db: Db, query: ReturnType<typeof sql>): Promise<Row> {
  return (await query.execute(db)).rows[0] as Row;
}
