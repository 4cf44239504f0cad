import type { SqliteDatabase, SqliteStatement } from 'kysely';

const MAX_STATEMENTS = 100;
/** A longer statement inserts many rows, is rarely repeated, and holds much memory. */
const MAX_LENGTH = 6_000;

/** Keeps the statements that were used last. Kysely prepares each anew, which costs more than running most of them. */
export function withStatementCache(database: SqliteDatabase): SqliteDatabase {
  const statements = new Map<string, SqliteStatement>();
  return {
    close: () => database.close(),
    prepare(sql) {
      const statement = statements.get(sql) ?? database.prepare(sql);
      statements.delete(sql);
      if (sql.length <= MAX_LENGTH) statements.set(sql, statement);
      if (statements.size > MAX_STATEMENTS) statements.delete(statements.keys().next().value as string);
      return statement;
    },
  };
}
