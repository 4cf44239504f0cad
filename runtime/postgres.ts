import { z } from 'zod';
import { ReinsError } from '../machines/contract/index.js';
import { openPostgres } from '../store/postgres/open-postgres-store.js';
import type { Store } from '../store/store.js';
import { janitor, recovered } from './api/open-store.js';
import { parse } from './core/options/parse.js';

/** The options of `openPostgresStore`. */
export interface PostgresOptions {
  /**
   * The longest outage that a host's sessions survive, from 500 to 3 600 000. Other hosts can take over a dead host's
   * sessions after 1.5 times this. Default: 20 000.
   */
  leaseMs?: number | undefined;
  /** The schema that holds the tables. It is created if need be. Default: `reins`. */
  schema?: string | undefined;
  /** The most connections for queries. The lease has its own. Default: 10. */
  maxConnections?: number | undefined;
}

const url = z.string().regex(/^postgres(ql)?:\/\/[^\0]*$/, 'expected a URL such as postgres://user:password@host/db');

const postgresOptions = z.strictObject({
  leaseMs: z.int().min(500).max(3_600_000).default(20_000),
  schema: z
    .string()
    .regex(/^[a-z_][a-z0-9_]{0,62}$/, 'expected up to 63 small letters, digits or _')
    .default('reins'),
  maxConnections: z.int().min(1).default(10),
});

/**
 * Opens a PostgreSQL database as a store that hosts on many machines can share. Close it after its runtimes. The URL may
 * come straight from `process.env`: one that is not set is refused.
 */
export async function openPostgresStore(
  connectionString: string | undefined,
  options: PostgresOptions = {},
): Promise<Store> {
  const settings = {
    connectionString: parse(z.string().trim().pipe(url), connectionString, 'connection string'),
    ...parse(postgresOptions, options, 'PostgreSQL options'),
  };
  const { default: driver } = await import('pg').catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== 'ERR_MODULE_NOT_FOUND') throw cause;
    throw new ReinsError('not_installed', 'The PostgreSQL store needs its driver. Run: npm install pg', { cause });
  });
  return recovered(await openPostgres(driver, settings, janitor));
}
