import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refused, served } from '../runtime/http/support.js';
import { copiesOf } from '../support/crowd.js';
import { firstOf, newStore, scratch } from '../support/puppet.js';
import { MAKE, scripted } from '../support/scripted.js';
import { outsider } from '../support/stores.js';

// Each list is longer than two of the steps in which it is read.
const COPIES = 450;

const idsOf = (items) => items.map(({ id }) => id);
const family = (id, count = COPIES) => [id, ...Array.from({ length: count }, (_, index) => `${id}-${index + 1}`)];

/** A store with a session for each of `seeds` and its `copies`, oldest first. One that `asks` has a parked request. */
async function crowded(seeds) {
  const store = newStore();
  const { runtime, start } = await scripted(() => MAKE, { store });
  for (const [id, { asks, copies: _, ...options }] of Object.entries(seeds)) {
    const session = await start({ id, ...options });
    if (asks) await firstOf((await session.send('Go')).events(), 'request.created');
  }
  await runtime.close();
  const query = await outsider(store);
  for (const [index, [id, { copies = COPIES }]] of Object.entries(seeds).entries()) {
    const at = index * 1_000 - 100_000;
    await query(`update sessions set updated_at = ${at}, changed_at = ${at} where id = '${id}'`);
    if (copies > 0) for (const statement of copiesOf(id, copies)) await query(statement);
  }
  return { store, query };
}

test('a long listing has each session and request once and in order, also one that changes meanwhile', async () => {
  const { store, query } = await crowded({ a: { asks: true } });
  const { runtime } = await scripted([], { store });
  expect((await runtime.listRequests()).map(({ sessionId }) => sessionId)).toEqual(family('a'));
  expect(idsOf(await runtime.listSessions({ limit: 401 }))).toEqual(family('a').reverse().slice(0, 401));
  expect(idsOf(await runtime.listSessions({ id: ['a', 'none', 'a-7'] }))).toEqual(['a-7', 'a']);
  expect(await runtime.listSessions({ id: [] })).toEqual([]);

  const listing = runtime.listSessions();
  await new Promise(setImmediate);
  await query("update sessions set updated_at = 0 where id = 'a'");
  expect(idsOf(await listing).sort()).toEqual(family('a').sort());
});

test('a listing that takes several scans is in order, and has a session once whichever way it moves meanwhile', async () => {
  const { store, query } = await crowded({ a: { copies: 8_100 } });
  // The order of times is not that of keys, and many times are equal.
  await query("update sessions set updated_at = key % 7, cwd = case key % 1000 when 0 then '/rare' else cwd end");
  const rows = await query('select id, cwd from sessions order by updated_at desc, key desc');
  const rare = idsOf(rows.filter(({ cwd }) => cwd === '/rare'));
  const { runtime } = await scripted([], { store });
  expect(idsOf(await runtime.listSessions())).toEqual(idsOf(rows));
  expect(idsOf(await runtime.listSessions({ limit: 3 }))).toEqual(idsOf(rows.slice(0, 3)));
  const page = await runtime.listSessions({ cwd: '/rare', limit: 7 });
  expect(idsOf(page)).toEqual(rare.slice(0, 7));
  expect(idsOf(await runtime.listSessions({ cwd: '/rare', limit: 7, after: page[0].cursor }))).toEqual(rare.slice(1));

  let listed;
  const listing = runtime.listSessions({ cwd: '/rare' }).then((infos) => (listed = infos));
  while (!listed) {
    await query("update sessions set updated_at = 6 - updated_at where cwd = '/rare'");
    await new Promise(setImmediate);
  }
  expect(idsOf(await listing).sort()).toEqual(rare.sort());
});

test('"within" goes by whole names, and by the source of a worktree, however many sessions nearly match', async () => {
  const root = scratch();
  const [inside, sibling] = ['50%_"a!/src', '50%_"a!2'].map((name) => join(root, name));
  for (const folder of [inside, sibling]) mkdirSync(folder, { recursive: true });
  const seeds = { in: { cwd: inside, copies: 2 }, tree: { cwd: inside, copies: 0 }, near: { cwd: sibling } };
  const { store, query } = await crowded(seeds);
  const [{ options }] = await query("select options from sessions where id = 'tree'");
  const inWorktree = JSON.stringify({ ...JSON.parse(options), place: { worktree: {} } });
  await query(`update sessions set cwd = '/elsewhere', options = '${inWorktree}' where id = 'tree'`);
  const { runtime } = await scripted([], { store });
  const found = async (within, limit) => idsOf(await runtime.listSessions({ within, limit }));
  expect(await found([join(inside, '..')], 3)).toEqual(['tree', 'in-2', 'in-1']);
  expect(await found(['/elsewhere', `${inside}/`])).toEqual(['tree', 'in-2', 'in-1', 'in']);
  expect([await found(['/elsewhere']), await found([]), await found(['/'], 1)]).toEqual([[], [], ['near-450']]);
});

test("the inbox gives a caller's own requests, all or up to a limit, behind any number of others'", async () => {
  const cwd = scratch();
  const { store } = await crowded({
    theirs: { asks: true, cwd, owner: 'bob' },
    outside: { asks: true, owner: 'ann', copies: 0 },
    own: { asks: true, cwd, owner: 'ann' },
  });
  const { as } = await served([], { store, cwd, http: { authorize: (owner) => ({ owner }) } });
  const inbox = async (query) => {
    const { requests, hasMore } = (await as('ann').get(`/requests${query}`)).body;
    return [requests.map(({ sessionId }) => sessionId), hasMore];
  };
  expect(await inbox('')).toEqual([family('own'), undefined]);
  expect(await inbox('?limit=3')).toEqual([family('own', 2), true]);
  expect(await inbox(`?limit=${COPIES + 1}`)).toEqual([family('own'), undefined]);
  expect(await as('ann').get('/requests?limit=0')).toMatchObject(refused(400, 'invalid_options', 'limit'));
});

test('pruning passes any number of spared sessions, and stops at the age that it was given', async () => {
  const { store } = await crowded({ spared: { asks: true }, old: { copies: 5 } });
  const { runtime, clock } = await scripted([], { store });
  expect(await runtime.prune({ maxAgeMs: clock.now() + 99_000 - 3 })).toEqual(family('old', 2));
  expect(await runtime.prune({ maxBytes: 0 })).toEqual(['old-3', 'old-4', 'old-5']);
  expect(await runtime.listSessions()).toHaveLength(COPIES + 1);
});
