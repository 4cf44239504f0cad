import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Sqlite } from '../../dist/store/sqlite/driver.js';
import { collect, failure, scratch, stage, typesOf } from '../support/puppet.js';

/** A closed store with one finished turn. */
async function filled() {
  const store = join(scratch(), 'my agents é.db');
  const { runtime, running } = await stage({ store });
  const { work } = await running({ id: 's' });
  for (let count = 0; count < 1000; count++) work.say('eleven char');
  work.finish();
  await runtime.close();
  return store;
}

function query(path, sql) {
  const database = new Sqlite(path);
  const statement = database.prepare(sql);
  const result = statement.reader ? statement.pluck().get() : statement.run();
  database.close();
  return result;
}

test('a store is in WAL mode, and keeps deltas as runs', async () => {
  const path = await filled();
  expect(query(path, 'pragma journal_mode')).toBe('wal');
  expect(query(path, "select count(*) from events where type = 'message.delta'")).toBe(4);
});

test('the commit before a prompt is synced to disk, and no other', async () => {
  const store = join(scratch(), 'agents.db');
  const { runtime, running } = await stage({ store });
  query(store, 'create table commits (type text, synchronous integer, fullfsync integer, checkpoint integer)');
  query(
    store,
    'create trigger noted after insert on events begin insert into commits select new.type, * from pragma_synchronous, pragma_fullfsync, pragma_checkpoint_fullfsync; end',
  );
  (await running()).work.finish();
  await runtime.close();
  expect(query(store, 'select group_concat(type) from commits where synchronous = 2')).toBe('turn.queued');
  // Without these, a sync on macOS stops at the drive's cache.
  expect(query(store, 'select min(fullfsync and checkpoint) from commits')).toBe(1);
});

test.each([
  [
    'not a database',
    /corrupt, or is not a SQLite database/,
    (path) => writeFileSync(path, 'Dear diary,\n'.repeat(100)),
  ],
  ['cut short', /corrupt/, (path) => writeFileSync(path, readFileSync(path).subarray(0, 5000))],
  ['read-only', /read-only/, (path) => chmodSync(path, 0o444)],
  ['from a newer release', /format 99.*Upgrade/, (path) => query(path, 'update reins_format set version = 99')],
  [
    "another program's",
    /another program's database/,
    (path) => [rmSync(path), query(path, 'create table sessions (id)')],
  ],
])('a file that is %s is refused by name, and left as it was', async (_, message, spoil) => {
  const path = await filled();
  spoil(path);
  const before = readFileSync(path);
  const error = await failure(createRuntime({ store: path }));
  expect(error).toMatchObject({ code: 'store', retryable: false, message: expect.stringMatching(message) });
  expect(error.message).toContain(path);
  expect(readFileSync(path).equals(before)).toBe(true);
});

test('damage deep in a file is an error where it is read, and never a shorter history', async () => {
  const path = await filled();
  const page = query(path, "select rootpage from sqlite_master where name = 'events'");
  writeFileSync(path, readFileSync(path).fill(0xff, (page - 1) * 4096, page * 4096));
  const { runtime } = await stage({ store: path });
  const reading = runtime.viewSession('s').then((view) => collect(view.events()));
  await expect(reading).rejects.toMatchObject({ code: 'store', message: expect.stringContaining('corrupt') });
});

test('a missing folder, and a folder as the file, are named', async () => {
  const folder = scratch();
  await expect(createRuntime({ store: join(folder, 'no', 'a.db') })).rejects.toThrow(
    `the folder ${join(folder, 'no')} does not exist`,
  );
  await expect(createRuntime({ store: folder })).rejects.toThrow('is a folder');
});

test.runIf(process.platform === 'linux').each(['nfs4', 'cifs', 'fuse.sshfs'])(
  'a store on %s is refused, also through a link, and one on a local disk beside it is not',
  async (type) => {
    const folder = scratch();
    const share = join(folder, 'my share');
    for (const path of [share, `${share}s`]) mkdirSync(path);
    symlinkSync(share, join(folder, 'link'));
    const { readFile } = fs;
    const table = `${readFileSync('/proc/self/mounts')}server:/export ${share.replace(' ', '\\040')} ${type} rw 0 0\n`;
    const reading = vi.spyOn(fs, 'readFile');
    reading.mockImplementation((path, ...rest) => (path === '/proc/self/mounts' ? table : readFile(path, ...rest)));
    syncBuiltinESMExports();
    onTestFinished(() => {
      reading.mockRestore();
      syncBuiltinESMExports();
    });
    const error = await failure(createRuntime({ store: join(folder, 'link/agents.db') }));
    expect(error).toMatchObject({ code: 'store', retryable: false });
    expect([error.message, readdirSync(share)]).toEqual([expect.stringContaining(`(${type} at ${share})`), []]);
    await (await createRuntime({ store: join(`${share}s`, 'agents.db') })).close();
  },
);

test("a stale owner's writes are refused, and it stops its agent", async () => {
  const store = join(scratch(), 'a.db');
  const stale = await stage({ store });
  const { session, turn, work } = await stale.running({ id: 's' });
  query(store, "update sessions set holder = 'gone'");
  const heir = await (await stage({ store })).runtime.openSession('s');

  work.say('late');
  await stale.pass(100);
  expect((await turn.outcome()).error.code).toBe('session_owned');
  await session.close();
  expect(stale.agent.close.all).toHaveLength(1);
  await heir.close();
  expect(typesOf(await collect(heir.events())).slice(3)).toEqual([
    'turn.interrupted',
    'session.closed',
    'session.ready',
    'session.closed',
  ]);
});

test('a URL in place of a file is refused without its password', async () => {
  const error = await failure(createRuntime({ store: 'postgres://me:hush@127.0.0.1/db' }));
  expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining('openPostgresStore') });
  expect(error.message).not.toContain('hush');
});
