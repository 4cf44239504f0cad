import { expect, test } from 'vitest';
import { refused, served } from '../runtime/http/support.js';
import { firstOf, newStore, scratch } from '../support/puppet.js';
import { MAKE, scripted } from '../support/scripted.js';

const HOUR = 3_600_000;
const idsOf = (items) => items.map(({ id }) => id);
const STORES = [
  ['a store', () => ({})],
  ['no store', () => ({ store: false })],
];

test('a sleep, a restart and a reopening move no session in the listing, and a prompt does', async () => {
  const [store, cwd] = [newStore(), scratch()];
  const first = await scripted((prompt) => (prompt === 'Ask' ? MAKE : 'Done.'), { store, cwd });
  await firstOf((await (await first.start({ id: 'asking' })).send('Ask')).events(), 'request.created');
  await first.clock.advance(1_000);
  const resting = await first.start({ id: 'resting' });
  await (await resting.send('Go')).outcome();
  const stamps = async ({ runtime }) => (await runtime.listSessions()).map(({ id, updatedAt }) => [id, updatedAt]);
  const before = await stamps(first);
  expect(before.map(([id]) => id)).toEqual(['resting', 'asking']);

  await first.clock.advance(HOUR);
  await firstOf(resting.events(), 'session.asleep');
  await first.runtime.close();
  const second = await scripted(['Done.'], { store, cwd });
  await second.clock.advance(2 * HOUR);
  const reopened = await second.runtime.openSession('asking');
  expect(await stamps(second)).toEqual(before);
  await (await reopened.send('Go')).outcome();
  expect(idsOf(await second.runtime.listSessions())).toEqual(['asking', 'resting']);
});

test('retention counts from the close of a session, however long it was idle', async () => {
  const { start, runtime, clock } = await scripted([]);
  const session = await start();
  await clock.advance(2 * HOUR);
  await session.close();
  expect(await runtime.prune({ maxAgeMs: HOUR })).toEqual([]);
  await clock.advance(2 * HOUR);
  expect(await runtime.prune({ maxAgeMs: HOUR })).toEqual([session.id]);
});

test.each(STORES)('with %s, requests are listed oldest first, whatever their sessions', async (_, options) => {
  const { start, runtime } = await scripted(() => MAKE, options());
  const sessions = [await start(), await start(), await start()];
  const asked = [];
  for (const index of [2, 0, 1])
    asked.push((await firstOf((await sessions[index].send('Go')).events(), 'request.created')).data);
  expect(await runtime.listRequests()).toEqual(asked);
});

test("a program's question takes its place among the agents' requests, and a settled one has its response", async () => {
  const { start, runtime, api } = await served([MAKE]);
  const { data } = await firstOf((await (await start()).send('Go')).events(), 'request.created');
  (await runtime.ask({ title: 'Ship it?' })).response.catch(() => {});
  expect((await runtime.listRequests()).map(({ title }) => title)).toEqual([undefined, 'Ship it?']);
  const response = { type: 'deny', reason: 'Not now' };
  await runtime.respond(data.id, response);
  expect((await api.get(`/requests/${data.id}`)).body).toEqual({ ...data, status: 'resolved', response });
});

test.each(STORES)('with %s, a search finds whole and partial words in any case, as plain text', async (_, options) => {
  const { start, runtime } = await scripted([], options());
  await start({ id: 'first', metadata: { title: 'ÜBER "the" login_form', note: 'hidden' } });
  await start({ id: 'second', metadata: { title: '100% of the Login page' }, model: 'big-model' });
  await start({ id: 'third', metadata: { title: 7 } });
  const found = {
    ' LOGIN ': ['second', 'first'],
    'form über': ['first'],
    '"the"': ['first'],
    login_: ['first'],
    '%': ['second'],
    'big-model page': ['second'],
    third: ['third'],
    'login third': [],
    hidden: [],
    metadata: [],
    '\0': [],
    '': ['third', 'second', 'first'],
  };
  for (const [search, ids] of Object.entries(found))
    expect(idsOf(await runtime.listSessions({ search })), search).toEqual(ids);
});

test.each(STORES)(
  'with %s, a session with no title of its own is known and found by its first prompt',
  async (_, options) => {
    const { start, runtime } = await scripted(() => 'Done.', options());
    const prompts = { plain: '\n Mend the\n\tlogin form ', long: '🍐'.repeat(121), odd: 'a\0b', named: 'Pick quinces' };
    for (const [id, prompt] of Object.entries(prompts)) {
      const session = await start({ id, metadata: id === 'named' ? { title: 'Harvest' } : {} });
      for (const text of [prompt, 'Later words']) await (await session.send(text)).outcome();
    }
    await start({ id: 'silent' });
    expect(Object.fromEntries((await runtime.listSessions()).map(({ id, title }) => [id, title]))).toEqual({
      plain: 'Mend the login form',
      long: `${'🍐'.repeat(120)}…`,
      odd: 'a\0b',
      named: 'Harvest',
    });
    expect(idsOf(await runtime.listSessions({ search: 'LOGIN mend' }))).toEqual(['plain']);
    expect(await runtime.listSessions({ search: 'later' })).toEqual([]);
  },
);

test("over HTTP, a search is paged, and an agent goes by its owner's name for it", async () => {
  const http = { authorize: (owner) => ({ owner, manageAgents: true }) };
  const { as } = await served(undefined, { stateDir: scratch(), http });
  const ada = as('ada');
  await ada.post('/agents', { name: 'mine', kind: 'scripted' });
  const titles = ['Mend up one', 'Other', 'Mend up two', 'Other', 'Mend up three'];
  for (const title of titles) await ada.start({ agent: title === 'Other' ? 'mine' : 'scripted', metadata: { title } });
  await as('bob').start({ metadata: { title: 'Mend up for Bob' } });
  const list = async (query) => {
    const { sessions, next } = (await ada.get(`/sessions?${query}`)).body;
    return [sessions.map(({ metadata }) => metadata.title), next];
  };
  const [page, next] = await list('search=mend+up&limit=2');
  expect(page).toEqual(['Mend up three', 'Mend up two']);
  expect(await list(`search=mend+up&after=${next}`)).toEqual([['Mend up one'], undefined]);
  expect(await list('agent=mine')).toEqual([['Other', 'Other'], undefined]);
  const tooLong = await ada.get(`/sessions?search=${'x'.repeat(201)}`);
  expect(tooLong).toMatchObject(refused(400, 'invalid_options', '"search"'));
  expect(tooLong.body.error.faults).toEqual([{ field: 'search', problem: 'can have at most 200 characters' }]);
});
