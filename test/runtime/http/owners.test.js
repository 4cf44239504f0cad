import { expect, test, vi } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { gate, MAKE } from '../../support/scripted.js';
import { byName, piece, refused, served, TOKEN } from './support.js';

test("on every route, another owner's session, turn and request look like ones that never were", async () => {
  const { as, start, agent } = await served([MAKE], { http: { authorize: byName } });
  const [ada, bob] = [as('ada'), as('bob')];
  const { id, owner } = await ada.start({ threadId: 't' });
  const turn = await ada.prompt(id);
  const { data: request } = await turn.until('request.created');
  await start();
  expect(owner).toBe('ada');

  const bodies = {
    sendPrompt: { prompt: 'Go' },
    steerTurn: { text: 'Go' },
    respond: { type: 'approve' },
    rewindSession: { turnId: turn.turnId },
    forkSession: {},
    setModel: { model: 'big' },
    setCheckpoints: { enabled: true },
  };
  const { paths } = (await bob.get('/openapi.json')).body;
  const scoped = Object.entries(paths).filter(([path]) => /^\/(sessions|requests)\/\{id\}/.test(path));
  expect(scoped).toHaveLength(17);
  for (const [path, methods] of scoped) {
    for (const [method, { operationId }] of Object.entries(methods)) {
      const reply = async (target) => {
        const url = path.replace('{id}', target).replace('{turnId}', turn.turnId);
        const { status, body } = await bob.call(method.toUpperCase(), url, bodies[operationId]);
        return { status, body: JSON.parse(JSON.stringify(body).replace(target, 'ID')) };
      };
      const real = await reply(path.startsWith('/requests') ? request.id : id);
      expect(real, operationId).toMatchObject(refused(404, 'not_found'));
      expect(real).toEqual(await reply('never-was'));
    }
  }
  for (const path of ['/sessions', '/sessions?threadId=t', '/requests', `/requests?sessionId=${id}`]) {
    expect(Object.values((await bob.get(path)).body)).toEqual([[]]);
  }
  expect([agent.replies, (await ada.get('/requests')).body.requests]).toEqual([[], [request]]);
  await ada.post(`/requests/${request.id}/response`, { type: 'deny' });
  expect(await bob.post(`/requests/${request.id}/response`, { type: 'deny' })).toMatchObject(refused(404, 'not_found'));
});

test("an owner's agents and their names are its own, and shared ones are not its to change", async () => {
  const authorize = (owner) => ({ owner, manageAgents: owner !== 'guest' });
  const { as, runtime, launches } = await served(undefined, { stateDir: scratch(), http: { authorize } });
  const [ada, bob] = [as('ada'), as('bob')];
  const add = (client, apiKey) => client.post('/agents', { name: 'mine', kind: 'scripted', auth: { apiKey } });
  await runtime.agents.save({ name: 'shared', kind: 'scripted' });
  expect(await add(as('guest'), 'key')).toMatchObject(refused(403, 'forbidden'));
  await add(ada, 'key-of-ada');
  const { name: stored } = (await runtime.agents.list()).find(({ owner }) => owner === 'ada');
  for (const name of ['mine', stored]) {
    expect(await bob.post('/sessions', { agent: name })).toMatchObject(
      refused(400, 'unknown_agent', 'of: shared, claude'),
    );
    expect(await bob.call('DELETE', `/agents/${name}`)).toMatchObject(refused(404, 'not_found'));
  }
  expect((await add(bob, 'key-of-bob')).status).toBe(201);
  for (const client of [ada, bob]) expect((await client.start({ agent: 'mine' })).agent).toBe('mine');
  expect(launches.map(({ settings }) => settings.auth.apiKey)).toEqual(['key-of-ada', 'key-of-bob']);
  expect(await bob.call('PATCH', '/agents/shared', { model: 'm' })).toMatchObject(refused(403, 'forbidden'));
});

test('a hook that refuses, throws or names no owner lets nothing through', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const verdicts = {
    no: () => false,
    vague: () => ({}),
    yes: () => true,
    error: () => Promise.reject(new Error('private')),
    text: () => Promise.reject('private'),
  };
  const { as } = await served(undefined, { http: { authorize: (token) => verdicts[token]() } });
  expect(await as('no').get('/sessions')).toMatchObject(refused(401, 'unauthorized'));
  for (const token of ['vague', 'yes', 'error', 'text']) {
    expect(await as(token).get('/sessions')).toMatchObject(refused(500, 'internal', 'Its log has the cause.'));
  }
  expect(warn).toHaveBeenCalledTimes(4);
});

test('with a token as well as a hook, both must pass', async () => {
  const authorize = (_, request) => request.headers.has('x-user') && { owner: request.headers.get('x-user') };
  const { api, as } = await served(undefined, { http: { authorize, token: TOKEN } });
  expect((await api.get('/options', { 'x-user': 'ada' })).body.owner).toBe('ada');
  expect((await api.get('/options')).status).toBe(401);
  expect((await as('other').get('/options', { 'x-user': 'ada' })).status).toBe(401);
});

test.each([
  ['is revoked', undefined],
  ['passes to another owner', { owner: 'bob' }],
])('every sort of stream ends, and tells nothing more, once its token %s', async (_, later) => {
  const { step, open } = gate();
  const authorize = vi.fn(byName);
  const { as } = await served([[piece('Early'), step, piece('Private')]], { http: { authorize } });
  const ada = as('ada');
  const { id } = await ada.start({ threadId: 'chat' });
  const turn = await ada.prompt(id);
  await turn.until('message.delta');
  const paths = [`/sessions/${id}/events`, `${turn.path}/events`, '/chat/chat/stream'];
  const texts = (await Promise.all(paths.map((path) => ada.send('GET', path)))).map((response) => response.text());
  authorize.mockReturnValue(later);
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + 10_000);
  open();
  for (const text of await Promise.all(texts)) {
    expect(text).toMatch(/error.*The token is no/s);
    expect(text).not.toContain('Private');
  }
});
