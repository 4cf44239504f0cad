import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { createRuntime, ReinsError } from 'agent-reins';
import { COPY_PAUSE_MS, LAST_COPY_MS } from 'agent-reins/machines';
import { openPostgresStore } from 'agent-reins/postgres';
import { SimulatedClock } from 'agent-reins/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { diaryAgent, say } from '../../support/diary-agent.js';
import { collect, failure, firstOf, newStore, scratch, settle } from '../../support/puppet.js';
import { gate } from '../../support/scripted.js';
import { backend, outsider, serverTest, storeAt } from '../../support/stores.js';

/** A runtime with a state folder and a user's home of its own. */
async function machine(place = newStore(), { wrap, ...options } = {}) {
  const [home, stateDir, agent, clock] = [scratch(), scratch(), diaryAgent(wrap), new SimulatedClock()];
  const store = await storeAt(place);
  const runtime = await createRuntime({
    store,
    stateDir,
    clock,
    sealKey: 'a'.repeat(64),
    adapters: [agent],
    ...options,
  });
  onTestFinished(() => runtime.close());
  const start = (more) => runtime.startSession({ agent: 'diary', cwd: scratch(), env: { HOME: home }, ...more });
  const open = (session, more) => runtime.openSession(session.id, { env: { HOME: home }, ...more });
  const told = async (session, ...prompts) => {
    for (const prompt of prompts) await say(session, prompt);
    await session.close();
    return session;
  };
  return {
    ...{ place, home, stateDir, agent, clock, runtime, start, open },
    /** A closed session that has had these prompts. */
    after: async (...prompts) => told(await start(), ...prompts),
    goOn: async (session, ...prompts) => told(await open(session), ...prompts),
    /** Moves time on in steps, as a timer may be set only after some I/O. */
    untilState: (session, state, stepMs) =>
      vi.waitFor(async () => {
        await settle();
        await clock.advance(stepMs);
        expect(session.status.state).toBe(state);
      }, 30_000),
    fileOf: (session) => join(home, '.diary', session.status.nativeId),
    warnings: async (session) =>
      (await collect((await runtime.viewSession(session.id)).events())).flatMap(({ type, data }) =>
        type === 'warning' ? data : [],
      ),
  };
}

async function piecesIn(place) {
  const query = await outsider(place);
  return () => query('select start, data from conversation_pieces order by start');
}

const untilStored = (pieces, count) => vi.waitFor(async () => expect(await pieces()).toHaveLength(count), 30_000);

/** Has an agent export its files, each time after `before`. */
const exporting =
  (before) =>
  ({ folder }) => ({
    export: (id) => before().then(() => readFileSync(join(folder, id), 'utf8')),
    import: async () => false,
  });

test('each turn stores what is new, compressed and sealed, and a home that lacks it gets it back', async () => {
  const { place, start, open, fileOf } = await machine();
  const pieces = await piecesIn(place);
  const session = await start();
  const long = `one ${'quince '.repeat(10_000)}`;
  await say(session, long);
  await untilStored(pieces, 1);
  await say(session, 'two é');
  await untilStored(pieces, 2);
  await session.close();
  const stored = await pieces();
  expect(stored.map(({ start }) => Number(start))).toEqual([0, long.length + 1]);
  expect(stored.filter(({ data }) => !/^v1\.[\w.-]{1,150}$/.test(data))).toEqual([]);

  rmSync(dirname(fileOf(session)), { recursive: true });
  expect(await say(await open(session), 'three')).toBe('one two three');
  expect(readFileSync(fileOf(session), 'utf8')).toBe(`${long}\ntwo é\nthree\n`);
});

test('a long file comes back byte for byte, less a line that was not finished', async () => {
  const { start, open, fileOf } = await machine();
  const session = await start();
  await say(session, `one ${randomBytes(1 << 20).toString('base64')}${'€'.repeat(1 << 19)}`);
  const whole = readFileSync(fileOf(session));
  appendFileSync(fileOf(session), 'half a li');
  await session.close();
  rmSync(fileOf(session));
  await open(session);
  expect(readFileSync(fileOf(session)).equals(whole)).toBe(true);
});

test('an older file is brought up to date, and a newer one is kept and copied', async () => {
  const here = await machine();
  const there = await machine(here.place);
  const session = await here.after('one');
  await there.goOn(session, 'two');
  await here.goOn(session, 'three');
  appendFileSync(here.fileOf(session), 'by-hand\n');
  await here.goOn(session);
  expect(await say(await there.open(session), 'four')).toBe('one two three by-hand four');
  expect(readdirSync(dirname(here.fileOf(session)))).toHaveLength(1);
});

test('a file that has gone another way than the session is set aside', async () => {
  const here = await machine();
  const session = await here.after('one');
  appendFileSync(here.fileOf(session), 'astray\n');
  await (await machine(here.place)).goOn(session, 'two');
  expect(await say(await here.open(session), 'three')).toBe('one two three');
  expect(readFileSync(`${here.fileOf(session)}.replaced`, 'utf8')).toBe('one\nastray\n');
});

test('a file that goes another way twice loses neither version', async () => {
  const here = await machine();
  const there = await machine(here.place);
  const session = await here.after('one');
  for (const word of ['two', 'three']) {
    appendFileSync(here.fileOf(session), `not-${word}\n`);
    await there.goOn(session, word);
    await here.goOn(session);
  }
  expect(readFileSync(`${here.fileOf(session)}.replaced`, 'utf8')).toBe('one\nnot-two\none\ntwo\nnot-three\n');
});

const FIRST = `one ${'x'.repeat(5_000)}`;

test.each([
  ['has shortened replaces its copy', `${FIRST}\n`, 'one three'],
  ['has begun again, after it was deleted, does not', 'late\n', 'one two three'],
])('a file that the agent %s', async (_, text, known) => {
  const here = await machine();
  const pieces = await piecesIn(here.place);
  const session = await here.start();
  for (const [index, prompt] of [FIRST, 'two'].entries()) {
    await say(session, prompt);
    await untilStored(pieces, index + 1);
  }
  writeFileSync(here.fileOf(session), text);
  await session.close();
  expect(await say(await (await machine(here.place)).open(session), 'three')).toBe(known);
});

test('a fork has a copy of its own, and can be made from that of its parent', async () => {
  const here = await machine(undefined, { limits: { idleMs: 10 } });
  const parent = await here.start();
  await say(parent, 'one');
  await here.untilState(parent, 'asleep', 10);
  rmSync(here.fileOf(parent));
  const fork = await parent.fork();
  await Promise.all([parent.close(), fork.close()]);
  await here.runtime.deleteSession(parent.id);
  expect(await say(await (await machine(here.place)).open(fork), 'two')).toBe('one two');
});

test('a session is rewound on one host, goes on from there on a second, and has that undone on a third', async () => {
  const here = await machine();
  const session = await here.start();
  await say(session, 'one');
  const turn = await session.send('two');
  await turn.outcome();
  await session.close();
  const elsewhere = async (work) => {
    const opened = await (await machine(here.place)).open(session);
    return work(opened).finally(() => opened.close());
  };
  const { id } = await elsewhere((opened) => opened.rewind(turn.id, { files: false }));
  expect(await elsewhere((opened) => say(opened, 'three'))).toBe('one three');
  await elsewhere((opened) => opened.rewind(id, { files: false }));
  expect(await elsewhere((opened) => say(opened, 'four'))).toBe('one two four');
  expect(await here.warnings(session)).toEqual([]);
});

test('a turn that is under way is copied after a pause, and at once when it asks', async () => {
  const { place, start, clock } = await machine();
  const pieces = await piecesIn(place);
  await firstOf((await (await start()).send('hang')).events(), 'turn.started');
  expect(await pieces()).toEqual([]);
  await clock.advance(COPY_PAUSE_MS);
  await untilStored(pieces, 1);
  await (await start()).send('ask');
  await untilStored(pieces, 2);
});

test.each(['sleeps', 'closes', 'is closed with its runtime'])(
  'no turn waits for a copy, but a session that %s does, and keeps an agent that exports',
  async (how) => {
    const { step, open } = gate();
    const here = await machine(undefined, { wrap: exporting(() => step.until), limits: { idleMs: 10 } });
    const session = await here.start();
    await say(session, 'one');
    expect(await say(session, 'two')).toBe('one two');
    await settle();
    const ends = { sleeps: () => here.untilState(session, 'asleep', 10), closes: () => session.close() };
    const ended = (ends[how] ?? (() => here.runtime.close()))();
    await here.clock.advance(10);
    await settle();
    expect(here.agent.hosts[0].signal.aborted).toBe(false);
    open();
    await ended;
    expect([here.agent.hosts[0].signal.aborted, (await (await piecesIn(here.place))()).length]).toEqual([true, 1]);
  },
);

test('a last copy that is overdue is given up with a warning, and a restore of the one before says what it lacks', async () => {
  let find;
  const here = await machine(undefined, { wrap: (saved) => ({ ...saved, find: (id) => (find ?? saved.find)(id) }) });
  const session = await here.after('one');
  const reached = gate();
  find = () => new Promise(() => reached.open());
  const opened = await here.open(session);
  await Promise.all([say(opened, 'two'), reached.step.until]);
  const closed = opened.close();
  await here.untilState(opened, 'closed', LAST_COPY_MS / 4);
  await closed;
  await (await machine(here.place)).goOn(session);
  expect(await here.warnings(session)).toMatchObject([
    { code: 'conversation_not_stored', message: expect.stringContaining('over 4000 ms') },
    { code: 'conversation_behind' },
  ]);
});

test('a copy that fails is reported once, fails no turn, and is made up for', async () => {
  const before = vi.fn(() => Promise.reject(new Error('No export today.')));
  const here = await machine(undefined, { wrap: exporting(before) });
  const session = await here.start();
  for (const [index, prompt] of ['one', 'two'].entries()) {
    await say(session, prompt);
    await vi.waitFor(() => expect(before.mock.settledResults.length).toBeGreaterThan(index));
  }
  before.mockResolvedValue();
  await session.close();
  expect(await here.warnings(session)).toMatchObject([{ message: expect.stringContaining('No export today') }]);
  expect(await (await piecesIn(here.place))()).toHaveLength(1);
});

test('a link is followed neither to copy nor to restore', async () => {
  const here = await machine();
  const login = join(here.home, 'login');
  const session = await here.after('one');
  const stored = await (await piecesIn(here.place))();
  writeFileSync(login, 'one\ntoken\n');
  rmSync(here.fileOf(session));
  symlinkSync(login, here.fileOf(session));
  await here.goOn(session);
  expect(await here.warnings(session)).toMatchObject([{ message: expect.stringContaining('A link leads') }]);
  expect(await (await piecesIn(here.place))()).toEqual(stored);

  writeFileSync(login, 'token\n');
  expect(await failure(here.open(session))).toMatchObject({ message: expect.stringContaining('A link leads') });
  expect(readFileSync(login, 'utf8')).toBe('token\n');
});

test('with another key, a conversation in the home goes on and its copy is left alone', async () => {
  const here = await machine();
  vi.stubEnv('HOME', here.home);
  const session = await here.start({ env: undefined });
  await say(session, 'one');
  await session.close();
  const other = await machine(here.place, { sealKey: 'b'.repeat(64) });
  const opened = await other.open(session, { env: undefined });
  expect(await say(opened, 'two')).toBe('one two');
  await opened.close();
  expect(await here.warnings(session)).toMatchObject([{ message: expect.stringContaining('another key') }]);
  rmSync(here.fileOf(session));
  expect((await failure(other.open(session, { env: undefined }))).code).toBe('seal_key');
  expect(await say(await here.open(session), 'three')).toBe('one three');
});

test('storeConversation: false copies nothing; a session gains its copy when opened with it, and loses it without', async () => {
  const here = await machine();
  const pieces = await piecesIn(here.place);
  await here.runtime.agents.save({ name: 'private', kind: 'diary', storeConversation: false });
  const session = await here.start({ agent: 'private' });
  await say(session, 'one');
  await session.close();
  await here.goOn(session, 'two');
  expect(await pieces()).toEqual([]);
  const there = await machine(here.place);
  expect((await failure(there.open(session))).code).toBe('resume_failed');

  await (await here.open(session, { storeConversation: true })).close();
  expect(await pieces()).toHaveLength(1);
  const last = await there.open(session, { storeConversation: false });
  expect(await say(last, 'three')).toBe('one two three');
  await last.close();
  expect(await pieces()).toEqual([]);
});

test('deleteSession and retention remove the copy, which counts towards maxBytes', async () => {
  const { place, runtime, after, start, fileOf } = await machine();
  const pieces = await piecesIn(place);
  await runtime.deleteSession((await after('one')).id);
  expect(await pieces()).toEqual([]);
  const session = await start();
  await say(session, 'one');
  appendFileSync(fileOf(session), `${randomBytes(1 << 20).toString('base64')}\n`);
  await session.close();
  expect(await runtime.prune({ maxBytes: 1 << 20 })).toEqual([session.id]);
  expect([await pieces(), await (await outsider(place))('select * from conversations')]).toEqual([[], []]);
});

const diariesIn = (folder) => readdirSync(folder, { recursive: true }).filter((path) => /\.diary./.test(path));

test('once a session is deleted, each host removes what it restored of it, but not what someone has gone on with', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const first = await machine();
  const [running, stopped, deleting, used] = await Promise.all([1, 2, 3, 4].map(() => machine(first.place)));
  const session = await first.after('one');
  for (const host of [stopped, deleting, used, first]) await host.goOn(session, 'more');
  appendFileSync(used.fileOf(session), 'by-hand\n');
  const opened = await running.open(session);
  const fork = await opened.fork();
  const turn = await opened.send('two');
  await turn.outcome();
  await opened.rewind(turn.id, { files: false });
  await Promise.all([opened.close(), fork.close(), stopped.runtime.close(), used.runtime.close()]);
  const counts = () => [first, running, stopped, deleting, used].map(({ home }) => diariesIn(home).length);
  expect(counts()).toEqual([1, 3, 1, 1, 1]);

  await deleting.runtime.deleteSession(session.id);
  expect(counts()).toEqual([1, 3, 1, 0, 1]);
  for (const { stateDir } of [stopped, used]) await (await machine(first.place, { stateDir })).runtime.close();
  vi.advanceTimersByTime(60_000);
  await vi.waitFor(() => expect(counts()).toEqual([1, 1, 0, 0, 1]), 30_000);
  await running.runtime.prune({ maxAgeMs: 0, maxBytes: 0 });
  expect(counts()).toEqual([1, 0, 0, 0, 1]);
});

test('a restored file that someone went on with is kept, though its host was killed', async () => {
  const first = await machine();
  const there = await machine(first.place);
  const sessions = [await first.after('one'), await first.after('one')];
  const opened = await Promise.all(sessions.map((session) => there.open(session)));
  // A killed host leaves its state folder as it was while the sessions were open.
  const stateDir = scratch();
  cpSync(there.stateDir, stateDir, { recursive: true, filter: (path) => !/leftovers[\w-]*\/[\w-]+$/.test(path) });
  await Promise.all(opened.map((session) => session.close()));
  await there.runtime.close();
  appendFileSync(there.fileOf(sessions[0]), 'by-hand\n');
  const { runtime } = await machine(first.place, { stateDir });
  for (const { id } of sessions) await runtime.deleteSession(id);
  expect(sessions.map((session) => existsSync(there.fileOf(session)))).toEqual([true, false]);
});

test.each([
  ['here', undefined],
  ['on a remote executor', { type: 'command', prefix: ['env'] }],
])(
  'a restored file %s that someone went on with is kept, whether or not its session ran again',
  async (_, executor) => {
    const { runtime, start, goOn, fileOf } = await machine();
    const kept = [];
    for (const [byHand, runsAgain] of [
      [true, false],
      [true, true],
      [false, true],
    ]) {
      const session = await start({ executor });
      await say(session, 'one');
      await session.close();
      rmSync(fileOf(session));
      await goOn(session, 'two');
      if (byHand) appendFileSync(fileOf(session), 'by-hand\n');
      if (runsAgain) await goOn(session, 'three');
      await runtime.deleteSession(session.id);
      kept.push(existsSync(fileOf(session)));
    }
    expect(kept).toEqual([true, true, false]);
  },
);

test('a restored file that a fork goes on from stays until the fork is deleted too', async () => {
  let original;
  const wrap = (saved) => ({
    ...saved,
    find: async (id) => [
      ...(await saved.find(id)),
      ...(original && !original.endsWith(id) ? [{ path: original, bytes: 4 }] : []),
    ],
  });
  const { runtime, after, open, fileOf, home } = await machine(undefined, { wrap });
  const session = await after('one');
  original = fileOf(session);
  rmSync(original);
  const parent = await open(session);
  const fork = await parent.fork();
  await fork.close();
  await say(parent, 'two');
  await parent.close();
  await runtime.deleteSession(parent.id);
  expect(diariesIn(home)).toHaveLength(2);
  await runtime.deleteSession(fork.id);
  expect(diariesIn(home)).toEqual([]);
});

test('a conversation that has become too long to export goes on in the home that has it', async () => {
  const before = vi.fn(async () => {});
  const here = await machine(undefined, { wrap: exporting(before) });
  const session = await here.after('one');
  before.mockRejectedValue(new ReinsError('frame_too_large', 'Raise maxFrameBytes.'));
  const opened = await here.open(session);
  expect(await say(opened, 'two')).toBe('one two');
  await opened.close();
  expect(await here.warnings(session)).toMatchObject([{ code: 'conversation_not_stored' }]);
});

test('a first turn that was cut off before its first copy is resume_failed elsewhere, except for the run that gives its task again', async () => {
  const here = await machine(undefined, { wrap: (saved) => ({ ...saved, find: async () => [] }) });
  const cut = await here.start();
  await firstOf((await cut.send('hang', { id: 'task' })).events(), 'turn.started');
  await cut.close({ force: true });
  const there = await machine(here.place);
  const options = { agent: 'diary', sessionId: cut.id, env: { HOME: there.home } };
  const run = (prompt, id) => there.runtime.run(prompt, { ...options, id, onInterrupted: 'continue' });
  expect((await failure(there.open(cut))).code).toBe('resume_failed');
  expect((await failure(run('two', 'other'))).code).toBe('resume_failed');
  expect((await run('hang', 'task')).text).toMatch(/^Your .*hang$/);
  expect(await there.warnings(cut)).toContainEqual(expect.objectContaining({ code: 'resume_failed' }));
});

test.each([
  ['a home of its own', { agent: 'diary', seed: { note: 'Hi' } }],
  ["its stored agent's home", { agent: 'coder' }],
])('a session with %s goes on in the state folder of a host that lacks that', async (_, options) => {
  const here = await machine();
  const there = await machine(here.place);
  await here.runtime.agents.save({ name: 'coder', kind: 'diary' });
  const session = await here.start({ ...options, env: undefined });
  await say(session, 'one');
  await session.close();
  rmSync(here.stateDir, { recursive: true });
  const opened = await there.runtime.openSession(session.id);
  expect(await say(opened, 'two')).toBe('one two');
  await opened.close();
  const diaries = () => readdirSync(there.stateDir, { recursive: true }).filter((path) => path.endsWith('.diary'));
  expect([existsSync(here.stateDir), diaries().length]).toEqual([false, 1]);

  await there.runtime.deleteSession(session.id);
  await there.runtime.agents.remove('coder');
  expect(diaries()).toEqual([]);
});

test("a stored agent's home is used where it was made if it holds anything, or if only one machine has the store", async () => {
  const client = await machine();
  const worker = await machine(client.place);
  const { home } = await client.runtime.agents.save({ name: 'coder', kind: 'diary' });
  const run = () => worker.runtime.run('one', { agent: 'coder', cwd: scratch() });
  await run();
  expect(existsSync(join(home, '.diary'))).toBe(!backend.server);
  mkdirSync(join(home, '.login'));
  await run();
  expect(existsSync(join(home, '.diary'))).toBe(true);
});

const homesIn = (stateDir) =>
  readdirSync(stateDir, { recursive: true }).filter((path) => /(agent|session)-[^/]+$/.test(path));

/** Does some work while a host is down and its state folder is out of reach, and then starts that host again. */
async function whileAway({ runtime, place, stateDir }, work) {
  await runtime.close();
  const away = join(scratch(), 'state');
  renameSync(stateDir, away);
  await work();
  renameSync(away, stateDir);
  await (await machine(place, { stateDir })).runtime.close();
}

serverTest("a session's first home goes when another host has deleted it and its forks", async () => {
  const first = await machine();
  const { runtime } = await machine(first.place);
  const session = await first.start({ env: undefined, seed: { note: 'Hi' } });
  await say(session, 'one');
  const fork = await session.fork();
  await whileAway(first, () => runtime.deleteSession(session.id));
  expect(homesIn(first.stateDir)).toHaveLength(1);
  await whileAway(first, () => runtime.deleteSession(fork.id));
  expect(homesIn(first.stateDir)).toEqual([]);
});

serverTest("a stored agent's homes go when another host has deleted it and its sessions", async () => {
  const client = await machine();
  const [worker, { runtime }] = [await machine(client.place), await machine(client.place)];
  await client.runtime.agents.save({ name: 'coder', kind: 'diary' });
  const { sessionId } = await worker.runtime.run('one', { agent: 'coder', cwd: scratch() });
  const counts = () => [client, worker].map(({ stateDir }) => homesIn(stateDir).length);
  await whileAway(client, () => whileAway(worker, () => runtime.agents.remove('coder')));
  expect(counts()).toEqual([1, 1]);
  await whileAway(client, () => whileAway(worker, () => runtime.deleteSession(sessionId)));
  expect(counts()).toEqual([0, 0]);
});

serverTest("a stored agent's remote home goes when another host than its session's has removed the agent", async () => {
  const far = scratch();
  const executor = { type: 'command', prefix: ['env', `XDG_STATE_HOME=${far}`] };
  const first = await machine();
  const { runtime } = await machine(first.place);
  await runtime.agents.save({ name: 'coder', kind: 'diary' });
  const session = await first.start({ agent: 'coder', env: undefined, executor });
  await session.close();
  // The store would find that machine's folder here, which it cannot on a real one.
  renameSync(far, `${far}.away`);
  await first.runtime.deleteSession(session.id);
  renameSync(`${far}.away`, far);
  expect(homesIn(far)).toHaveLength(1);
  await whileAway(first, () => runtime.agents.remove('coder'));
  expect(homesIn(far)).toEqual([]);
});

serverTest("a store at another address, as a snapshot is, removes none of its original's homes", async () => {
  const first = await machine();
  const session = await first.start({ env: undefined, seed: { note: 'Hi' } });
  await say(session, 'one');
  await first.runtime.close();
  // The same rows under another name stand for a snapshot, from before the session was made.
  await (await outsider(first.place))('delete from sessions');
  const snapshot = await openPostgresStore(backend.server.url.replace('127.0.0.1', 'localhost'), {
    schema: first.place,
  });
  onTestFinished(() => snapshot.close());
  for (const [store, homes] of [
    [snapshot, 1],
    [first.place, 0],
  ]) {
    await (await machine(store, { stateDir: first.stateDir })).runtime.close();
    expect(homesIn(first.stateDir)).toHaveLength(homes);
  }
});
