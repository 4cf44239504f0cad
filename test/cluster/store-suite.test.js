import { describe } from 'vitest';
import { storesOnPostgres } from './postgres-stores.js';

await storesOnPostgres();

describe('formats', () => import('../store/formats.test.js'));
describe('housekeeping', () => import('../store/housekeeping.test.js'));
describe('joined runs', () => import('../store/joined-runs.test.js'));
describe('long lists', () => import('../store/long-lists.test.js'));
describe('killed host', () => import('../store/killed-host.test.js'));
describe('store failure', () => import('../store/store-failure.test.js'));
describe('parking', () => import('../runtime/api/parking.test.js'));
describe('reopening', () => import('../runtime/api/reopening.test.js'));
describe('conversations', () => import('../runtime/api/conversations.test.js'));
describe('replay', () => import('../runtime/api/replay.test.js'));
describe('stored agents', () => import('../runtime/api/stored-agents.test.js'));
describe('budgets', () => import('../runtime/api/budgets.test.js'));
describe('prices', () => import('../runtime/api/prices.test.js'));
describe('turn actors', () => import('../runtime/actors/from-turn.test.js'));
describe('session actors', () => import('../runtime/actors/from-session.test.js'));
describe('ask actors', () => import('../runtime/actors/from-ask.test.js'));
describe('workflows', () => import('../runtime/actors/workflows.test.js'));
describe('workflow commits', () => import('../runtime/actors/commits.test.js'));
describe('changed code', () => import('../runtime/actors/changed-code.test.js'));
describe('workflows like XState', () => import('../runtime/actors/like-xstate.test.js'));
describe('absent people', () => import('../runtime/api/absent-people.test.js'));
describe('usage limits', () => import('../runtime/api/usage-limits.test.js'));
describe('workflow views', () => import('../runtime/actors/workflow-view.test.js'));
describe('shared worktrees', () => import('../runtime/worktrees/sharing.test.js'));
