import { describe } from 'vitest';
import { storesOnPostgres } from './postgres-stores.js';

await storesOnPostgres();

describe('on PostgreSQL', () => import('../fuzz/public-api.test.js'));
describe('workflows on PostgreSQL', () => import('../fuzz/workflows/workflows.test.js'));
