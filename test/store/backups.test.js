import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { collect, failure, firstOf, scratch } from '../support/puppet.js';
import { gate, scripted } from '../support/scripted.js';
import { otherHost, reinsSessions } from './other-process.js';

const newPath = (name = 'agents.db') => join(scratch(), name);
const hostOn = (store, script = () => 'Done.', more = {}) => scripted(script, { store, clock: undefined, ...more });

test('a host that copies its own store folder stays the owner, and loses no later commit', async () => {
  const store = newPath();
  const { step, open } = gate();
  const { start } = await hostOn(store, [[step, 'Done.'], { hang: true }]);
  const session = await start({ id: 's' });
  const turn = await session.send('Go');
  await firstOf(turn.events(), 'turn.started');

  cpSync(dirname(store), scratch(), { recursive: true });
  expect(reinsSessions(['--store', store])).toMatchObject([{ live: true, state: 'busy' }]);
  open();
  expect((await turn.outcome()).status).toBe('completed');
  await cp(dirname(store), scratch(), { recursive: true });
  expect(reinsSessions(['--store', store])).toMatchObject([{ live: true, state: 'idle' }]);
  await session.send('Go on', { id: 'later' });
  expect(reinsSessions(['--store', store])).toMatchObject([{ live: true, turnId: 'later' }]);
});

test('what a host commits after copying its folder outlasts its death, and is not sent again', async () => {
  const [store, copy] = [newPath(), scratch()];
  const host = await otherHost(store);
  await host.copy(copy);
  reinsSessions(['--store', store]);
  await host.send('after');
  expect(reinsSessions(['--store', join(copy, 'agents.db')])).toMatchObject([{ live: false }]);
  await host.kill();
  const { runtime, agent } = await hostOn(store);
  const turn = await (await runtime.openSession('other')).send('Go', { id: 'after' });
  expect([(await turn.outcome()).status, agent.prompts]).toEqual(['completed', []]);
});

test.runIf(process.platform === 'linux')(
  'a host takes its lock again, for those who cannot see its process',
  async () => {
    const store = newPath();
    await hostOn(store);
    const holder = readdirSync(`${store}-holders`).find((name) => name.endsWith(`.${process.pid}`));
    const path = join(`${store}-holders`, holder);
    const isLocked = () => readFileSync('/proc/locks', 'utf8').includes(`:${statSync(path).ino} `);
    readFileSync(path);
    expect(isLocked()).toBe(false);
    await vi.waitUntil(isLocked, { timeout: 20_000 });
  },
);

test('a backup is one private file, whose sessions are free, and whose use leaves the original alone', async () => {
  const [store, backup, stateDir] = [newPath(), newPath('backup.db'), scratch()];
  const { step, open } = gate();
  const { start, run, runtime, launches } = await hostOn(store, ['First.', [step, 'Done.']], { stateDir });
  await run('Go', { id: 'once' });
  const turn = await (await start({ id: 's', seed: { '.npmrc': 'made-up' } })).send('Go', { id: 't' });
  await firstOf(turn.events(), 'turn.started');
  await runtime.backup(backup);
  expect([readdirSync(dirname(backup)), statSync(backup).mode & 0o777]).toEqual([['backup.db'], 0o600]);

  const copy = await hostOn(backup, [], { stateDir });
  expect((await copy.runtime.run('Go', { agent: 'scripted', id: 'once' })).text).toBe('First.');
  expect((await (await (await copy.runtime.viewSession('s')).turn('t')).outcome()).status).toBe('interrupted');
  await copy.runtime.deleteSession('s');
  expect(existsSync(join(launches[1].settings.env.HOME, '.npmrc'))).toBe(true);
  open();
  expect((await turn.outcome()).status).toBe('completed');
});

test.each([
  ['on disk', newPath],
  ['in memory', () => ':memory:'],
])('a backup of a store %s is whole, although turns are committed while it is made', async (_, place) => {
  const backup = newPath('backup.db');
  const { start, runtime } = await hostOn(place(), () => 'x'.repeat(2_000_000));
  const session = await start({ id: 's' });
  await (await session.send('Go')).outcome();
  let isDone = false;
  const backingUp = runtime.backup(backup).finally(() => {
    isDone = true;
  });
  while (!isDone) await (await session.send('Go')).outcome();
  await backingUp;
  await session.close();

  const all = await collect(session.events());
  const copied = await collect((await (await hostOn(backup)).runtime.viewSession('s')).events());
  const kept = copied.filter(({ seq }) => seq <= all.at(-1).seq);
  const outline = (events) => events.map(({ seq, type }) => [seq, type]);
  expect(outline(kept)).toEqual(outline(all).slice(0, kept.length));
  expect(kept.map(({ type }) => type)).toContain('turn.completed');
});

test('a backup overwrites nothing, and says why it cannot be made', async () => {
  const [store, taken] = [newPath(), newPath('taken.db')];
  const { runtime } = await hostOn(store);
  writeFileSync(taken, 'Mine.');
  const reasons = async (path, from = runtime) => {
    const { code, message } = await failure(from.backup(path));
    return `${code}: ${message}`;
  };
  expect(await reasons(taken)).toContain(`conflict: ${taken} exists`);
  expect(await reasons(store)).toContain(`conflict: ${store} exists`);
  expect(await reasons(join(dirname(taken), 'no/backup.db'))).toMatch(/^store: .*no does not exist/);
  expect(await reasons('')).toMatch(/^invalid_options: .*backup path/);
  expect(await reasons(newPath(), (await hostOn(false)).runtime)).toMatch(/^unsupported: .*store: false/);
  expect([readdirSync(dirname(taken)), readFileSync(taken, 'utf8')]).toEqual([['taken.db'], 'Mine.']);
});
