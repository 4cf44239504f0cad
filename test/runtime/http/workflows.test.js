import { expect, test } from 'vitest';
import { toPromise } from 'xstate';
import { scratch } from '../../support/puppet.js';
import { AWKWARD, startRelease } from '../../support/release-workflow.js';
import { byName, refused, served } from './support.js';

const at = (collection, id, rest = '') => `/${collection}/${encodeURIComponent(id)}${rest}`;

test('a workflow is listed, read and cancelled, whatever its id', async () => {
  const host = await served();
  const { api } = host;
  const { actor, request } = await startRelease(host, AWKWARD);
  const ended = toPromise(actor).catch((error) => error.code);
  await startRelease(host, 'second', { machine: 'other' });
  const first = (await api.get('/workflows?limit=1&needsInput=true')).body;
  const rest = (await api.get(`/workflows?limit=1&after=${first.next}`)).body;
  expect([first, rest]).toMatchObject([{ workflows: [{ id: 'second' }] }, { workflows: [{ id: AWKWARD }] }]);
  expect([rest.next, (await api.get('/workflows?needsInput=false')).body.workflows]).toEqual([undefined, []]);

  const { body } = await api.get(at('workflows', AWKWARD));
  expect(body).toMatchObject({
    state: 'confirming',
    live: true,
    timers: [{}],
    requests: [request],
    sessions: [{}, {}],
  });
  for (const { id } of body.sessions)
    expect((await api.get(at('sessions', id, '/transcript'))).body.session.id).toBe(id);
  const cancel = async () => (await api.post(at('workflows', AWKWARD, '/cancel'))).body.cancelled;
  expect([await cancel(), await cancel(), await ended]).toEqual([true, false, 'cancelled']);
  expect((await api.get('/workflows?status=cancelled&machine=release')).body.workflows).toHaveLength(1);
  expect((await api.get(at('workflows', AWKWARD))).body).toMatchObject({ requests: [], timers: [] });
});

test("another owner's workflow, and one with no owner, look like ones that never were", async () => {
  const host = await served(undefined, { http: { authorize: byName } });
  const [ada, bob] = [host.as('ada'), host.as('bob')];
  const { request } = await startRelease(host, 'of-ada', { owner: 'ada' });
  await startRelease(host, 'of-nobody');
  for (const [method, path] of [
    ['GET', '/workflows/ID'],
    ['POST', '/workflows/ID/cancel'],
  ]) {
    for (const id of ['of-ada', 'of-nobody', 'never-was']) {
      const { status, body } = await bob.call(method, path.replace('ID', id));
      expect([status, body.error.message]).toEqual([404, `There is no workflow "${id}".`]);
    }
  }
  for (const path of ['/workflows', '/requests']) expect(Object.values((await bob.get(path)).body)).toEqual([[]]);
  expect((await bob.get(at('sessions', request.sessionId))).status).toBe(404);
  expect((await bob.post(at('requests', request.id, '/response'), { type: 'approve' })).status).toBe(404);
  expect((await ada.get('/workflows')).body.workflows).toMatchObject([{ id: 'of-ada', status: 'active' }]);
  expect((await ada.get('/requests')).body.requests).toEqual([request]);
});

test("it gives none of the program's data, no process, and no session outside the roots", async () => {
  const host = await served(undefined, { http: { roots: [scratch()] } });
  const ends = { failed: { type: 'break' }, completed: { type: 'skip', note: 'private' }, active: undefined };
  for (const [id, event] of Object.entries(ends)) {
    const { actor, request } = await startRelease(host, id);
    if (event) actor.send(event);
    if (event) await toPromise(actor).catch(() => {});
    const { body } = await host.api.get(`/workflows/${id}`);
    expect(body).toMatchObject({ status: id, sessions: [{ id: request.sessionId }] });
    expect(body.error).toEqual(id === 'failed' ? { code: 'timeout' } : undefined);
    expect(JSON.stringify([body, await host.api.get('/workflows')])).not.toMatch(/private|hostname|:plan:/);
  }
});

test.each([undefined, AWKWARD])("a program's question is answered under any limits, with the id %s", async (id) => {
  const http = { maxPermissions: 'read-only', agents: [] };
  const { api, runtime } = await served(undefined, { http });
  const { request, response } = await runtime.ask({ title: 'Ship it?', body: 'The plan', id });
  const session = (rest) => at('sessions', request.sessionId, rest);
  expect([(await api.get('/requests')).body, (await api.get('/sessions')).body]).toEqual([
    { requests: [request] },
    { sessions: [] },
  ]);
  const { Request } = (await api.get('/openapi.json')).body.components.schemas;
  for (const { properties } of Request.oneOf)
    expect(Object.keys(properties)).toEqual(expect.arrayContaining(['title', 'body']));

  expect(await api.post(session('/turns'), { prompt: 'Go' })).toMatchObject(
    refused(400, 'unsupported', 'GET /requests'),
  );
  expect(await api.post(session('/turns/ask/steer'), { text: 'Go' })).toMatchObject(
    refused(400, 'unsupported', 'no agent'),
  );
  expect(await api.call('DELETE', session())).toMatchObject(refused(409, 'turn_in_progress', 'still waits'));
  expect((await api.post(session('/close'), {})).status).toBe(204);
  expect((await api.get(session('/machines'))).body.actors).toEqual([]);

  const streams = await Promise.all(['/events', '/turns/ask/events'].map((rest) => api.attach(session(rest))));
  expect((await api.post(at('requests', request.id, '/response'), { type: 'approve' })).status).toBe(200);
  expect(await response).toEqual({ type: 'approve' });
  for (const stream of streams) await stream.until('turn.completed').then(stream.leave);
  expect((await api.post(session('/turns/ask/cancel'))).body).toEqual({ cancelling: false });
  expect((await api.call('DELETE', session())).status).toBe(204);
});
