import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { inspect } from 'node:util';
import { openPostgresStore } from 'agent-reins/postgres';
import { expect, test, vi } from 'vitest';
import { freePort } from '../executors/sshd.js';
import { checkout } from '../setup/checkout.js';
import { collect, failure, scratch } from '../support/puppet.js';
import { hostOn } from './hosts.js';
import { startPostgres } from './postgres-server.js';

const postgres = await startPostgres();
const hosts = (count, url) => Promise.all(Array.from({ length: count }, () => hostOn(url)));
const verdicts = async (calls) => (await Promise.allSettled(calls)).map(({ reason }) => reason?.code ?? 'won').sort();

test("hosts that start together on an empty database migrate it once, beside an application's tables", async () => {
  const url = await postgres.database();
  const query = await postgres.connect(url);
  await query(`create table public.sessions as select 'mine' as id`);
  const all = await hosts(8, url);
  await all[0].start({ id: 's' });
  expect(await all[7].runtime.listSessions()).toMatchObject([{ id: 's', live: true }]);
  expect(await query('select version, sessions.id from reins_format, public.sessions')).toEqual([
    { version: 2, id: 'mine' },
  ]);
});

test('of hosts that race for an id, a session or a conversation, one wins', async () => {
  const all = await hosts(4, await postgres.database());
  const oneWins = (code) => [code, code, code, 'won'];
  for (const id of ['a', 'b', 'c']) {
    const starts = all.map(({ start }) => start({ id }));
    expect(await verdicts(starts)).toEqual(oneWins('conflict'));
    await (await Promise.any(starts)).close();
    const openings = all.map(({ runtime }) => runtime.openSession(id));
    expect(await verdicts(openings)).toEqual(oneWins('session_owned'));
    await (await Promise.any(openings)).close();
    expect(await verdicts(all.map(({ start }) => start({ resume: id })))).toEqual(oneWins('session_owned'));
  }
});

test("hosts that settle a dead one together record each turn's end once", async () => {
  const url = await postgres.database();
  const dead = await hostOn(url, { leaseMs: 3_600_000 });
  for (const id of ['a', 'b', 'c']) await dead.running({ id });
  const heirs = await hosts(4, url);
  await (await postgres.connect(url))('delete from leases where holder in (select holder from sessions)');
  await Promise.all(heirs.map(({ runtime }) => runtime.listSessions()));
  for (const id of ['a', 'b', 'c'])
    expect(await collect((await heirs[0].runtime.viewSession(id)).events())).toHaveLength(5);
});

test("a commit that waits for one session's lock holds up no other host", async () => {
  const url = await postgres.database();
  const [slow, quick] = await Promise.all([0, 1].map(() => hostOn(url, { leaseMs: 3_600_000 })));
  const { turn, work } = await slow.running({ id: 's' });
  const query = await postgres.connect(url);
  await query('begin; select from sessions for update');
  work.finish();
  await vi.waitUntil(async () => (await query('select from pg_locks where not granted')).length > 0, {
    timeout: 30_000,
  });
  const other = await quick.running();
  other.work.finish();
  expect(await other.turn.text()).toBe('done');
  await query('rollback');
  expect(await turn.text()).toBe('done');
});

test('a secret needs a key that every host has, and no key file is made', async () => {
  const url = await postgres.database();
  const config = scratch();
  vi.stubEnv('XDG_CONFIG_HOME', config);
  vi.stubEnv('REINS_SEAL_KEY', '');
  const options = { id: 's', auth: { apiKey: 'made-up-key' } };
  expect(await failure((await hostOn(url)).start(options))).toMatchObject({
    code: 'seal_key',
    message: expect.stringMatching(/REINS_SEAL_KEY.*every host/),
  });
  expect(readdirSync(config)).toEqual([]);

  await (await (await hostOn(url, { sealKey: 'shared' })).start(options)).close();
  vi.stubEnv('REINS_SEAL_KEY', 'shared');
  const { runtime, agent } = await hostOn(url);
  await runtime.openSession('s');
  expect(agent.open.all[0].settings.auth).toEqual(options.auth);
});

test("a copy of a database does not remove its original's homes", async () => {
  const url = await postgres.database();
  const first = await hostOn(url);
  const { home } = await first.runtime.agents.save({ name: 'work', kind: 'puppet' });
  await first.runtime.close().then(() => first.store.close());
  const copy = await postgres.database(`template ${new URL(url).pathname.slice(1)}`);
  await (await hostOn(copy)).runtime.agents.remove('work');
  expect(existsSync(home)).toBe(true);
  await (await hostOn(url)).runtime.agents.remove('work');
  expect(existsSync(home)).toBe(false);
});

const prepared = (statement) => async () => {
  const url = await postgres.database();
  await (await openPostgresStore(url)).close();
  await (await postgres.connect(url))(statement);
  return url;
};

test.each([
  ['down', /cannot be reached.*ECONNREFUSED/, async () => `postgres://reins@127.0.0.1:${await freePort()}/x`],
  ['missing', /Create the database/, () => `${postgres.url}_none`],
  ['closed to this user', /refused the login/, () => postgres.url.replace('reins@', 'stranger@')],
  ['not in UTF8', /encoding LATIN1/, () => postgres.database(`encoding 'LATIN1' template template0`)],
  ['from a newer release', /format 99.*Upgrade/, prepared('update reins_format set version = 99')],
  ["another program's", /another program's.*a schema of its own/, prepared('drop table reins_format')],
])('a database that is %s is refused by name, without its password', async (_, message, make) => {
  const error = await failure(openPostgresStore((await make()).replace('@', ':made-up-password@')));
  expect(error).toMatchObject({ code: 'store', message: expect.stringMatching(message) });
  expect(error.message).toContain('127.0.0.1');
  expect(inspect(error, { depth: 9 })).not.toContain('made-up-password');
});

test('the example in the manual runs, and ends by itself', async () => {
  const url = await postgres.database();
  const { running } = await hostOn(url);
  await running({ id: 'fix-42' });
  const [, code] = /```ts\n(.*?)```/s.exec(readFileSync(`${checkout}/docs/guides/several-machines.md`, 'utf8'));
  const manner = { cwd: checkout, env: { DATABASE_URL: url }, input: code, encoding: 'utf8' };
  expect(execFileSync(process.execPath, ['--input-type=module'], manner)).toBe('fix-42 busy\n');
});

test('a backup is refused, with the tool to use', async () => {
  const { runtime } = await hostOn(await postgres.database());
  const folder = scratch();
  const error = await failure(runtime.backup(`${folder}/backup.db`));
  expect([error.code, error.message, readdirSync(folder)]).toEqual([
    'unsupported',
    expect.stringContaining('pg_dump'),
    [],
  ]);
});
