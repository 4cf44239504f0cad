import { join } from 'node:path';
import { ReinsError, Transcript } from 'agent-reins';
import { listen } from 'agent-reins/http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { gate, MAKE } from '../../support/scripted.js';
import { clientOf, piece, refused, served } from './support.js';

const textOf = (frames) => frames.map(({ data }) => (data.type === 'message.delta' ? data.data.text : '')).join('');

test('a client that is cut off in mid-message resumes without losing or repeating text', async () => {
  const words = Array.from({ length: 300 }, (_, index) => `${index} é😀\r\n\ndata: `);
  const [away, back] = [gate(), gate()];
  const steps = words.map(piece).toSpliced(200, 0, back.step).toSpliced(100, 0, away.step);
  const { handler, api: direct } = await served([steps]);
  const server = await listen(handler);
  onTestFinished(() => server.close());
  const api = clientOf(fetch, server.url);
  const { id } = await api.start({});
  const stream = await api.attach(`/sessions/${id}/events`);
  await stream.until('snapshot');
  await direct.prompt(id);
  const frames = [];
  while (frames.length < 40) frames.push(await stream.next());
  await stream.leave();
  away.open();

  const resumed = await api.attach(`/sessions/${id}/events?after=0`, { 'last-event-id': frames.at(-1).id });
  back.open();
  frames.push(...(await resumed.until('turn.completed')));
  expect(textOf(frames)).toBe(words.join(''));
  expect(frames.map((frame) => Number(frame.id))).toEqual(frames.map((_, index) => frames[0].data.seq + index));
});

test('a snapshot from any moment of a turn continues to the same rows', async () => {
  const [first, second] = [gate(), gate()];
  const { api } = await served([[piece('One, '), first.step, piece('two.'), MAKE, second.step, 'Done.']]);
  const { id } = await api.start();
  const streams = [];
  const attach = async () => {
    const stream = await api.attach(`/sessions/${id}/events`);
    streams.push([(await stream.next()).data, stream]);
  };
  await attach();
  const turn = await api.prompt(id);
  await turn.until('message.delta');
  await attach();
  first.open();
  const { data: request } = await turn.until('request.created');
  await attach();
  await api.post(`/requests/${request.id}/response`, { type: 'approve' });
  second.open();
  await turn.until('turn.completed');

  const { rows } = (await api.get(`/sessions/${id}/transcript`)).body;
  expect(streams[1][0].rows.at(-1).text).toBe('One, ');
  for (const [snapshot, stream] of streams) {
    const transcript = new Transcript(snapshot.rows);
    for (const { data } of await stream.until('turn.completed')) transcript.add(data);
    expect(transcript.rows).toEqual(rows);
  }
});

test('a cursor outlives the server, and a stream goes on through a reopening until its session is deleted', async () => {
  const place = { cwd: scratch(), store: join(scratch(), 'agents.db') };
  const before = await served([[piece('One, '), piece('two, '), { hang: true }]], place);
  const { id } = await before.api.start();
  const path = `/sessions/${id}/events`;
  const old = await before.api.attach(`${path}?after=0`);
  await before.api.prompt(id);
  const frames = await old.until('message.delta');
  await before.runtime.close();
  expect((await old.until('error')).at(-1).data.error.code).toBe('runtime_closed');

  const { api } = await served(['three.'], place);
  const stream = await api.attach(path, { 'last-event-id': frames.at(-1).id });
  frames.push(...(await stream.until('session.closed')));
  await api.prompt(id);
  frames.push(...(await stream.until('turn.completed')));
  expect(textOf(frames)).toBe('One, two, three.');
  await api.call('DELETE', `/sessions/${id}`);
  expect((await stream.until('error')).at(-1).data.error.code).toBe('not_found');
});

test('a cursor that the session never gave is refused before the stream begins', async () => {
  const { api } = await served();
  const { id } = await api.start();
  const attach = (cursor) => api.get(`/sessions/${id}/events`, { 'last-event-id': cursor });
  for (const cursor of ['x', '-1', '999']) expect(await attach(cursor)).toMatchObject(refused(400, 'invalid_options'));
  await api.post(`/sessions/${id}/close`);
  expect(await attach('999')).toMatchObject(refused(400, 'invalid_options'));
});

test('events are taken only as a client reads, and no more once it has left', async () => {
  const words = Array.from({ length: 500 }, (_, index) => `${index} `);
  const { api, runtime, start } = await served([{ text: words }]);
  const session = await start({ eventBufferSize: 10 });
  const view = await runtime.viewSession(session.id);
  const { events } = Object.getPrototypeOf(view);
  const opened = [];
  vi.spyOn(Object.getPrototypeOf(view), 'events').mockImplementation(function (options) {
    const iterator = events.call(this, options);
    opened.push({ next: vi.spyOn(iterator, 'next'), leave: vi.spyOn(iterator, 'return') });
    return iterator;
  });
  const stream = await api.attach(`/sessions/${session.id}/events?after=0`);
  await stream.next();
  await (await session.send('Go')).outcome();
  const { next, leave } = opened.at(-1);
  expect(next.mock.calls.length).toBeLessThan(10);
  expect(textOf(await stream.until('turn.completed'))).toBe(words.join(''));
  await stream.leave();
  await vi.waitFor(() => expect(leave).toHaveBeenCalled());
});

test('errors in replies, events and rows give a step that a client can take, and name no library call', async () => {
  const stuck = new ReinsError('timeout', 'It is stuck. Check the workspace, then continue with openSession().');
  const open = async () => ({ prompt: () => Promise.reject(stuck), close: async () => {} });
  const { api, runtime } = await served([], { adapter: { open } });
  const { id } = await api.start();

  const { data } = await (await api.prompt(id)).until('turn.failed');
  const { rows } = (await api.get(`/sessions/${id}/transcript`)).body;
  for (const { error } of [data, rows.at(-1)]) expect(error.message).toContain('continue by sending a prompt.');
  await runtime.close();
  expect(await api.post('/sessions', { agent: 'scripted' })).toMatchObject(refused(503, 'runtime_closed', 'is back'));
});
