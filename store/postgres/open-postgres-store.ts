import { sql } from 'kysely';
import type pg from 'pg';
import { DEFAULT_TIMEOUTS, ReinsError } from '../../machines/contract/index.js';
import { whileBusy } from '../sql/access.js';
import type { Janitor } from '../sql/backend.js';
import { SqlStore } from '../sql/sql-store.js';
import type { Store } from '../store.js';
import { connect, type Server } from './connections.js';
import { Leases } from './leases.js';
import { announcingLocks, PostgresNotices } from './notices.js';
import { prepareSchema } from './prepare-schema.js';
import { rowSpace } from './space.js';
import { rowLocks, Transactions } from './transactions.js';

/** All that a PostgreSQL store is opened with. */
interface PostgresSettings {
  connectionString: string;
  schema: string;
  leaseMs: number;
  maxConnections: number;
}

/** Opens a schema of a PostgreSQL database as a store. One that it refuses is left as it was. */
export async function openPostgres(driver: typeof pg, settings: PostgresSettings, janitor: Janitor): Promise<Store> {
  const { connectionString, schema, leaseMs, maxConnections } = settings;
  const address = addressOf(driver, connectionString);
  const server: Server = {
    driver,
    connectionString,
    schema,
    name: `The store "${schema}" in PostgreSQL at ${address}`,
  };
  const timeoutMs = Math.max(Math.ceil(leaseMs / 2), DEFAULT_TIMEOUTS.store);
  const db = connect(server, { max: maxConnections, timeoutMs });
  let leases: Leases | undefined;
  try {
    // A wrong address is reported at once, while another host's migration is waited for.
    await sql`select`.execute(db);
    const identity = await whileBusy(DEFAULT_TIMEOUTS.startup, () => prepareSchema(db, server));
    const lease = new Leases(server, db, leaseMs);
    leases = lease;
    await lease.begin();
    const transactions = new Transactions(db, lease.holdMs);
    const notices = new PostgresNotices(server, db, timeoutMs);
    return new SqlStore({
      ...{ db, identity, address, lease, notices, ...janitor },
      backup: () =>
        Promise.reject(
          new ReinsError('unsupported', 'backup() copies a SQLite store. Back PostgreSQL up with pg_dump.'),
        ),
      retention: 'disk',
      holders: lease,
      locks: announcingLocks(rowLocks),
      space: rowSpace,
      patienceMs: lease.holdMs,
      transact: (holder, work) =>
        notices.announcing(work, (noted) => lease.begin().then(() => transactions.run(holder, noted))),
      explain: (error) => ReinsError.wrap(error, 'store', `${server.name} failed`),
    });
  } catch (error) {
    await Promise.all([db.destroy(), leases?.close()]);
    throw error;
  }
}

function addressOf(driver: typeof pg, connectionString: string): string {
  try {
    const { host, port, database } = new driver.Client({ connectionString });
    return `${host}:${port}/${database}`;
  } catch (error) {
    // The error itself may quote the password.
    const { code, path } = error as NodeJS.ErrnoException;
    const fault = path ? `${path} cannot be read (${code})` : 'it is not a URL. Percent-encode the password';
    throw new ReinsError('invalid_options', `Invalid connection string: ${fault}.`);
  }
}
