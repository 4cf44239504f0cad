import { openPostgresStore } from 'agent-reins/postgres';
import { afterAll, beforeAll } from 'vitest';
import { backend } from '../support/stores.js';
import { startPostgres } from './postgres-server.js';

/** Has the current file's tests make their stores on a PostgreSQL server of its own. Call it at the top of the file. */
export async function storesOnPostgres() {
  const { url, connect } = await startPostgres();
  let stores = 0;

  beforeAll(() => {
    backend.server = {
      url,
      create: () => `store_${++stores}`,
      open: (schema) => openPostgresStore(url, { schema }),
      connect: (schema) => connect(url, schema),
    };
  });

  afterAll(() => {
    backend.server = undefined;
  });
}
