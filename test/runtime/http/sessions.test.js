import { mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { MAKE } from '../../support/scripted.js';
import { refused, served } from './support.js';

test('a client starts a session, approves a command and reads the transcript', async () => {
  const { api, cwd } = await served([[MAKE, 'Built.']]);
  const session = await api.start({ model: 'small', threadId: 't', metadata: { ticket: 42 } });
  expect(session).toMatchObject({
    cwd,
    state: 'idle',
    permissions: 'allow-reads',
    model: 'small',
    metadata: { ticket: 42 },
  });
  const turn = await api.prompt(session.id);
  const { data: request } = await turn.until('request.created');
  expect((await api.get('/requests')).body.requests).toEqual([request]);
  expect((await api.get('/sessions?needsInput=true')).body.sessions).toMatchObject([{ id: session.id, state: 'busy' }]);

  const respond = (response) => api.post(`/requests/${request.id}/response`, response);
  expect(await respond({ type: 'answer', answers: {} })).toMatchObject(refused(400, 'invalid_response'));
  expect((await respond({ type: 'approve' })).body).toEqual({ sessionId: session.id, turnId: turn.turnId });
  expect((await turn.until('turn.completed')).data.text).toBe('Built.');
  expect(await respond({ type: 'deny' })).toMatchObject(refused(409, 'already_resolved'));
  const { rows } = (await api.get(`/sessions/${session.id}/transcript`)).body;
  expect(rows.map(({ type }) => type)).toEqual(['prompt', 'tool', 'decision', 'message', 'end']);
});

test('a turn is steered and cancelled, and a busy session is closed only by force', async () => {
  const { api, awake } = await served(() => ({ hang: true }));
  const { id } = await api.start();
  const first = await api.prompt(id);
  await first.until('turn.started');
  expect(await api.post(`/sessions/${id}/turns`, { prompt: 'More' })).toMatchObject(refused(409, 'turn_in_progress'));
  expect((await api.post(`${first.path}/cancel`)).body).toEqual({ cancelling: true });
  await first.until('turn.cancelled');
  expect(await api.post(`${first.path}/steer`, { text: 'Late' })).toMatchObject(refused(409, 'turn_not_running'));

  const second = await api.prompt(id);
  await second.until('turn.started');
  expect((await api.post(`${second.path}/steer`, { text: 'Faster' })).status).toBe(204);
  expect((await second.until('turn.steered')).data.text).toBe('Faster');
  expect(await api.call('DELETE', `/sessions/${id}`)).toMatchObject(refused(409, 'turn_in_progress'));
  await api.post(`/sessions/${id}/close`, { force: true });
  expect((await api.get(`/sessions/${id}`)).body).toMatchObject({ state: 'closed', live: false });
  await second.until('turn.interrupted');
  expect(awake()).toBe(0);
  expect((await api.call('DELETE', `/sessions/${id}`)).status).toBe(204);
  expect(await api.get(`/sessions/${id}`)).toMatchObject(refused(404, 'not_found'));
});

test('a listing has the tokens and cost of ended turns and of the running one', async () => {
  const usage = (inputTokens, costUsd) => ({
    emit: { type: 'usage', data: { inputTokens, outputTokens: 2, cachedInputTokens: 1, costUsd } },
  });
  const { api } = await served([
    [usage(10, 0.5), 'One.'],
    [usage(1, 0.1), usage(5, 0.25), MAKE],
  ]);
  const { id, usage: none } = await api.start();
  expect(none).toEqual({ inputTokens: 0, outputTokens: 0, cachedInputTokens: 0 });
  await (await api.prompt(id)).until('turn.completed');
  await (await api.prompt(id)).until('request.created');
  const [listed] = (await api.get('/sessions')).body.sessions;
  expect(listed.usage).toEqual({ inputTokens: 15, outputTokens: 4, cachedInputTokens: 2, costUsd: 0.75 });
});

test('pages are full and whole, although sessions outside the roots lie between', async () => {
  const { api, start } = await served();
  const ids = [];
  for (let count = 0; count < 3; count++) {
    ids.unshift((await api.start()).id);
    for (const cwd of [scratch(), scratch()]) await start({ cwd });
  }
  const first = (await api.get('/sessions?limit=2')).body;
  const second = (await api.get(`/sessions?limit=2&after=${first.next}`)).body;
  expect([first, second].map(({ sessions }) => sessions.map(({ id }) => id))).toEqual([ids.slice(0, 2), ids.slice(2)]);
  expect(second.next).toBeUndefined();
});

test('after a restart, a parked request is answered and prompts reopen their session', async () => {
  const place = { cwd: scratch(), store: join(scratch(), 'agents.db') };
  const before = await served([MAKE], place);
  const [asking, idle] = [await before.api.start(), await before.api.start()];
  await (await before.api.prompt(asking.id)).until('request.created');
  await before.runtime.close();
  expect(await before.api.get('/sessions')).toMatchObject(refused(503, 'runtime_closed'));

  const { api, agent } = await served([[MAKE, 'Built.'], 'One.', 'Two.'], place);
  const [parked] = (await api.get('/requests')).body.requests;
  expect(parked.status).toBe('parked');
  const { turnId } = (await api.post(`/requests/${parked.id}/response`, { type: 'approve' })).body;
  expect((await api.turn(asking.id, turnId).until('turn.completed')).data.text).toBe('Built.');

  const turns = await Promise.all(['a', 'b', 'a'].map((id) => api.prompt(idle.id, id, { id, whenBusy: 'queue' })));
  for (const turn of turns) await turn.until('turn.completed');
  expect(agent.prompts.slice(1).sort()).toEqual(['a', 'b']);
});

test("a session of the embedder's own takes prompts", async () => {
  const { api, start } = await served();
  const { id } = await start();
  expect((await (await api.prompt(id)).until('turn.completed')).data.text).toBe('Done.');
});

test('it works without a store', async () => {
  const { api } = await served(undefined, { store: false });
  const { id } = await api.start();
  await (await api.prompt(id)).until('turn.completed');
  expect((await api.post(`/sessions/${id}/close`)).status).toBe(204);
});

test('the OpenAPI document has the routes, with the schemas that check them', async () => {
  const { api } = await served();
  const { openapi, paths, components, servers } = (await api.get('/openapi.json')).body;
  expect([openapi, servers]).toEqual(['3.1.0', [{ url: '/api' }]]);
  const { schema } = paths['/sessions'].post.requestBody.content['application/json'];
  expect(Object.keys(schema.properties)).toEqual([
    'agent',
    'cwd',
    'model',
    'permissions',
    'rules',
    'onUsageLimit',
    'checkpoints',
    'storeConversation',
    'budget',
    'threadId',
    'metadata',
    'workspace',
  ]);
  expect(schema.additionalProperties).toBe(false);
  expect(Object.keys(await api.start())).toEqual(expect.arrayContaining(components.schemas.Session.required));
  expect(paths['/sessions/{id}/events'].get.parameters.map(({ name }) => name)).toEqual([
    'id',
    'after',
    'Last-Event-ID',
  ]);
});

test('a prompt takes a session to where its folder has moved, but only then, and never out of the roots', async () => {
  const { api, cwd: root } = await served();
  const [before, after] = [join(root, 'before'), join(root, 'after')];
  mkdirSync(before);
  symlinkSync(scratch(), join(root, 'link'));
  const { id } = await api.start({ cwd: 'before' });
  const send = (cwd) => api.post(`/sessions/${id}/turns`, { prompt: 'Go', cwd });
  expect(await send('.')).toMatchObject(refused(409, 'conflict', before));
  renameSync(before, after);
  for (const cwd of ['..', 'link', scratch()]) expect(await send(cwd)).toMatchObject(refused(403, 'forbidden'));
  await (await api.prompt(id, 'Go', { cwd: 'after' })).until('turn.completed');
  expect((await api.get(`/sessions/${id}`)).body.cwd).toBe(after);
});

test("a prompt may have its own model and a narrower mode than its session's, and no wider one", async () => {
  const { api, agent } = await served([[MAKE, 'Refused.']]);
  const { id } = await api.start();
  const wider = await api.post(`/sessions/${id}/turns`, { prompt: 'Go', permissions: 'allow-all' });
  expect(wider.body.error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining('wider') });
  await (await api.prompt(id, 'Go', { model: 'small', permissions: 'read-only' })).until('turn.completed');
  expect(agent.replies).toMatchObject([{ type: 'deny' }]);
});
