/** The part of Bun's SQLite that is used here. */
interface Database {
  query(sql: string): { get(...values: string[]): Record<string, unknown> | null };
  run(sql: string): void;
}

const SQLITE = 'bun:sqlite';

/**
 * Moves opencode's table of credentials into this process's memory. opencode takes a login only as a row of its
 * database, which is a plain file that other sessions share. A temporary table of the same name hides the real one from
 * this connection alone. Gives a test of whether a row has gone there.
 */
export async function keepCredentialsInMemory(useDatabase: () => Promise<unknown>): Promise<(id: string) => boolean> {
  const database = await connectionUsedBy(useDatabase);
  const { sql } = database.query("select sql from main.sqlite_master where name = 'credential'").get() ?? {};
  database.run('pragma temp_store = memory');
  database.run(String(sql).replace(/^create table/i, 'create temp table if not exists'));
  return (id) => database.query('select 1 from temp.credential where id = ?').get(id) !== null;
}

async function connectionUsedBy(useDatabase: () => Promise<unknown>): Promise<Database> {
  const { prototype }: { prototype: Database } = (await import(/* webpackIgnore: true */ SQLITE)).Database;
  const { query } = prototype;
  let found: Database | undefined;
  prototype.query = function (this: Database, sql) {
    if (sql.includes('credential')) found = this;
    return query.call(this, sql);
  };
  try {
    await useDatabase();
  } finally {
    prototype.query = query;
  }
  if (found) return found;
  throw new Error('opencode does not keep its credentials where Reins expects');
}
