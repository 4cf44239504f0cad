import {
  HandleEmptyInListsPlugin,
  Kysely,
  PostgresDialect,
  type PostgresPool,
  type PostgresPoolClient,
  replaceWithNoncontingentExpression,
} from 'kysely';
import type pg from 'pg';
import type { Db, Schema } from '../sql/schema.js';
import { explainPostgresError, isHarmless } from './explain-postgres-error.js';

/** Where a store is, and the driver that reaches it. */
export interface Server {
  driver: typeof pg;
  connectionString: string;
  /** A name that needs no quoting beyond its double quotes. */
  schema: string;
  /** For messages. It holds no password. */
  name: string;
}

/** How many connections a pool may have, and how long it waits for one and for each reply. */
interface PoolLimits {
  max: number;
  timeoutMs: number;
}

/** What Kysely uses of a connection. */
interface Loan {
  query(text: string, values: unknown[]): Promise<pg.QueryResult | undefined>;
  release(): void;
}

/** A pool of connections on which every failure is an error of ours. */
export function connect({ driver, connectionString, schema, name }: Server, { max, timeoutMs }: PoolLimits): Db {
  const types = new driver.TypeOverrides();
  types.setTypeParser(driver.types.builtins.INT8, Number);
  const pool = new driver.Pool({
    connectionString,
    types,
    max,
    fallback_application_name: 'reins',
    connectionTimeoutMillis: timeoutMs,
    query_timeout: timeoutMs,
    allowExitOnIdle: true,
  });
  // Unheard, a connection's end would crash the host. The query that it concerns fails too.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));

  const seconds = Math.ceil(timeoutMs / 1000);
  // Without the probes, the locks of a connection that has vanished in mid-statement would be kept for hours.
  const settings = `set search_path = "${schema}"; set lock_timeout = ${Math.ceil(timeoutMs / 4)};
    set idle_in_transaction_session_timeout = ${timeoutMs};
    set tcp_keepalives_idle = ${seconds}; set tcp_keepalives_interval = 1; set tcp_keepalives_count = ${seconds}`;
  const prepared = new WeakSet<pg.PoolClient>();
  const guarded: PostgresPool = {
    async connect() {
      const client = await pool.connect().catch((error) => Promise.reject(explainPostgresError(error, name)));
      const connection = guard(client, name);
      if (!prepared.has(client)) {
        await connection.query(settings, []).catch((error: Error) => {
          client.release(error);
          throw error;
        });
        prepared.add(client);
      }
      return connection as unknown as PostgresPoolClient;
    },
    end: () => pool.end(),
  };
  return new Kysely<Schema>({
    dialect: new PostgresDialect({ pool: guarded }),
    plugins: [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })],
  });
}

/** One loan of a connection. One that has failed in an unknown state takes no more queries, and is not used again. */
function guard(client: pg.PoolClient, name: string): Loan {
  let broken: Error | undefined;
  return {
    release: () => client.release(broken),
    async query(text, values) {
      if (broken) throw broken;
      try {
        // Several statements give a result each.
        return [await client.query(text, values)].flat().at(-1);
      } catch (cause) {
        const error = explainPostgresError(cause, name);
        if (!isHarmless(cause)) broken = error;
        throw error;
      }
    },
  };
}
