import { copyFileSync, existsSync, mkdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { failure, scratch } from '../support/puppet.js';
import { commit, git } from '../support/repository.js';
import { scripted } from '../support/scripted.js';
import { otherHost, reinsSessions, warnings } from './other-process.js';

const hostOn = (store) => scripted(() => 'Done.', { store, clock: undefined });
const statusOf = async (turn) => (await (await turn).outcome()).status;

function storeInRepository() {
  const top = scratch();
  commit(top, { 'a.txt': '' });
  mkdirSync(join(top, 'data'));
  return join(top, 'data/agents.db');
}

/** The ids of a session's completed turns, as a store that is opened afresh has them. */
async function completedIn(store, sessionId) {
  const { runtime } = await hostOn(store);
  const entries = [];
  for await (const { type, turnId } of (await runtime.viewSession(sessionId)).events()) {
    if (type === 'turn.completed') entries.push(turnId);
  }
  return entries;
}

const removing =
  (...suffixes) =>
  (store) => {
    for (const suffix of suffixes) rmSync(store + suffix, { recursive: true });
  };
const cleaning = (store) => git(dirname(dirname(store)), 'clean', '-fdx');

test.each([
  ['git clean -fdx', cleaning],
  ['git stash --all', (store) => git(dirname(dirname(store)), 'stash', '--all')],
  ['rm of the database', removing('')],
  ['rm of the log', removing('-wal')],
  ['rm of the index', removing('-shm')],
  ['rm of the log and the index', removing('-wal', '-shm')],
  ['rm of the holders', removing('-holders')],
])('a host loses no turn to %s', async (_, remove) => {
  warnings();
  const store = storeInRepository();
  const { start, runtime } = await hostOn(store);
  const session = await start({ id: 's' });
  await statusOf(session.send('Go', { id: 'before' }));
  remove(store);
  await statusOf(session.send('Go', { id: 'after' }));
  await runtime.close();
  expect(await completedIn(store, 's')).toEqual(['before', 'after']);
});

test('an idle host restores its store by itself, private, and says so', async () => {
  const heard = warnings();
  const store = storeInRepository();
  await (await hostOn(store)).start({ id: 's' });
  cleaning(store);
  await vi.waitUntil(() => existsSync(store), { timeout: 20_000 });
  expect([statSync(store).mode & 0o777, heard]).toEqual([0o600, [expect.stringMatching(/deleted.*restored/)]]);
  expect(reinsSessions(['--store', store])).toMatchObject([{ id: 's', live: true }]);
});

test('a store that is deleted just before a close, or before a second runtime opens it, is restored', async () => {
  warnings();
  const store = join(scratch(), 'agents.db');
  const first = await hostOn(store);
  await first.run('Go', { id: 'once' });
  rmSync(store);
  const second = await hostOn(store);
  await second.run('Go', { id: 'once' });
  expect(second.agent.prompts).toEqual([]);
  await first.runtime.close();
  rmSync(store);
  await second.runtime.close();
  expect(await completedIn(store, 'run-once')).toEqual(['once']);
});

test.each([
  ['git clean -fdx', cleaning],
  ['rm of the log', removing('-wal')],
])('after %s, two hosts go on in one store and neither takes the other for dead', async (_, remove) => {
  warnings();
  const store = storeInRepository();
  const [other, { start, runtime }] = [await otherHost(store), await hostOn(store)];
  const session = await start({ id: 's' });
  await other.send('before');
  remove(store);
  expect(await runtime.listSessions()).toMatchObject([{ live: true }, { live: true }]);
  expect(await Promise.all([statusOf(session.send('Go', { id: 'own' })), other.send('after')])).toEqual([
    'completed',
    'completed',
  ]);
  await other.kill();
  await runtime.close();
  expect([await completedIn(store, 's'), await completedIn(store, 'other')]).toEqual([['own'], ['before', 'after']]);
});

test('a store that is replaced by another file stops with an error, and both sets of sessions are kept', async () => {
  const heard = warnings();
  const [store, foreign] = [join(scratch(), 'agents.db'), join(scratch(), 'foreign.db')];
  const stranger = await hostOn(foreign);
  await stranger.run('Go', { id: 'theirs' });
  await stranger.runtime.close();
  const { run, runtime, agent } = await hostOn(store);
  await run('Go', { id: 'ours' });
  copyFileSync(foreign, `${store}.new`);
  renameSync(`${store}.new`, store);

  const error = await failure(run('Go', { id: 'ours' }));
  expect([error.code, heard, agent.prompts.length]).toEqual(['store', [error.message], 1]);
  await runtime.close();
  const [, rescued] = /saved in (\S+)\. /.exec(error.message);
  expect([await completedIn(rescued, 'run-ours'), await completedIn(store, 'run-theirs')]).toEqual([
    ['ours'],
    ['theirs'],
  ]);
});
