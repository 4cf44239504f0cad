import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openPostgresStore } from 'agent-reins/postgres';
import { expect, onTestFinished, test } from 'vitest';
import { reinsHost } from '../runtime/cli/reins.js';
import { call, firstEvent } from '../support/real-agent.js';
import { MAKE, scripted } from '../support/scripted.js';
import { startPostgres } from './postgres-server.js';

const postgres = await startPostgres();
const PASSWORD = 'made-up-password';

/** The `reins` command with a new database in its environment. */
async function onDatabase(setup, variables) {
  const host = await reinsHost(setup);
  const url = (await postgres.database()).replace('@', `:${PASSWORD}@`);
  const reins = (args, env) => host.reins(args, { env: { REINS_DATABASE_URL: url, ...variables, ...env } });
  return { ...host, url, reins, json: async (...args) => JSON.parse((await reins([...args, '--json']).done).stdout) };
}

/** A session of another host, with a turn that waits at a request. */
async function waiting({ url, cwd }, options) {
  const store = await openPostgresStore(url, options);
  onTestFinished(() => store.close());
  const other = await scripted(() => [MAKE, 'Done'], { store, cwd, clock: undefined });
  const session = await other.start({ id: 'job' });
  const turn = await session.send('Build it');
  return { session, turn, request: (await firstEvent(turn, 'request.created')).data };
}

test("another host's session is listed, answered, shown, cancelled and pruned with only the URL", async () => {
  const host = await onDatabase();
  const { session, turn, request } = await waiting(host);
  expect(await host.json('sessions')).toMatchObject([{ id: 'job', needsInput: true, heldBy: { pid: process.pid } }]);
  expect(await host.json('requests')).toMatchObject([{ id: request.id }]);
  expect((await host.reins(['respond', request.id, 'approve']).done).code).toBe(0);
  expect(await turn.outcome()).toMatchObject({ status: 'completed', denied: [] });
  expect((await host.reins(['show', 'job']).done).stdout).toContain('Done');

  const next = await session.send('Again');
  await firstEvent(next, 'request.created');
  expect((await host.reins(['cancel', 'job']).done).code).toBe(0);
  expect((await next.outcome()).status).toBe('cancelled');

  await session.close();
  expect(await host.json('prune', '--older-than', '0s')).toEqual(['job']);
  expect(existsSync(host.store)).toBe(false);
});

test('the server serves the schema that is named, and --store outranks the database', async () => {
  const host = await onDatabase({}, { REINS_DATABASE_SCHEMA: 'fleet', REINS_TOKEN: 'a-made-up-token-for-the-server' });
  await waiting(host, { schema: 'fleet' });
  expect(await host.json('sessions', '--store', join(host.root, 'own.db'))).toEqual([]);

  const server = host.reins(['serve', '--port', '0']);
  const [address] = await once(server.child.stdout, 'data');
  await server.shows('Ctrl-C');
  const headers = { Authorization: 'Bearer a-made-up-token-for-the-server' };
  expect(await (await fetch(`${address.trim()}/sessions`, { headers })).json()).toMatchObject({
    sessions: [{ id: 'job' }],
  });
  server.child.kill('SIGTERM');
  expect((await server.done).code).toBe(0);
});

test("a stored agent's key needs the shared seal key, and its home lies in the shared folder", async () => {
  const host = await onDatabase();
  const shared = join(host.root, 'shared');
  const add = (env) => {
    const program = host.reins(['agents', 'add', 'work', 'claude', '--auth', 'api-key'], env);
    program.child.stdin.end('sk-made-up-key\n');
    return program.done;
  };
  expect(await add()).toMatchObject({ code: 1, stderr: expect.stringContaining('REINS_SEAL_KEY') });
  expect((await add({ REINS_SEAL_KEY: 'a'.repeat(64), REINS_STATE_DIR: shared })).code).toBe(0);
  expect(await host.json('agents', 'list')).toMatchObject([{ name: 'work', home: expect.stringContaining(shared) }]);
});

test('a run is kept in the database, whose password its commands cannot find in their environment', async () => {
  const host = await onDatabase({ script: [call('Bash', { command: 'env > seen' }), 'Looked.'] });
  const run = await host.reins(['run', 'claude', '--auth', 'inherit', '--permissions', 'allow-all', 'Look']).done;
  expect(run).toMatchObject({ code: 0, stdout: 'Looked.\n' });
  expect(host.read('workspace/seen')).toContain('PATH=');
  expect(host.read('workspace/seen') + run.text).not.toContain(PASSWORD);
  expect(await host.json('sessions')).toMatchObject([{ agent: 'claude', state: 'closed' }]);
});

test.each([
  ['a missing database', (url) => `${url}_missing`, 1, 'does not exist'],
  ['no URL', (url) => url.replace('postgres:', 'mysql:'), 2, 'expected a URL'],
])('%s is reported with its variable and without the password', async (_, spoil, code, words) => {
  const host = await onDatabase();
  const result = await host.reins(['sessions'], { REINS_DATABASE_URL: spoil(host.url) }).done;
  expect(result).toMatchObject({ code, stderr: expect.stringContaining(words) });
  expect(result.stderr).toContain('REINS_DATABASE_URL');
  expect(result.text).not.toContain(PASSWORD);
  expect(existsSync(host.store)).toBe(false);
});
