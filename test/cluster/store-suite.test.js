import { openPostgresStore } from 'agent-reins/postgres';
import { afterAll, beforeAll, describe } from 'vitest';
import { backend } from '../support/stores.js';
import { startPostgres } from './postgres-server.js';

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

describe('housekeeping', () => import('../store/housekeeping.test.js'));
describe('joined runs', () => import('../store/joined-runs.test.js'));
describe('killed host', () => import('../store/killed-host.test.js'));
describe('store failure', () => import('../store/store-failure.test.js'));
describe('parking', () => import('../runtime/api/parking.test.js'));
describe('reopening', () => import('../runtime/api/reopening.test.js'));
describe('replay', () => import('../runtime/api/replay.test.js'));
describe('stored agents', () => import('../runtime/api/stored-agents.test.js'));
