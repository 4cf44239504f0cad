import { describe } from 'vitest';
import { storesOnPostgres } from './postgres-stores.js';

await storesOnPostgres();

describe('housekeeping', () => import('../store/housekeeping.test.js'));
describe('joined runs', () => import('../store/joined-runs.test.js'));
describe('killed host', () => import('../store/killed-host.test.js'));
describe('store failure', () => import('../store/store-failure.test.js'));
describe('parking', () => import('../runtime/api/parking.test.js'));
describe('reopening', () => import('../runtime/api/reopening.test.js'));
describe('replay', () => import('../runtime/api/replay.test.js'));
describe('stored agents', () => import('../runtime/api/stored-agents.test.js'));
