import { Transcript } from 'agent-reins';
import { expect, test } from 'vitest';
import { gate } from '../../support/scripted.js';
import { byName, piece, refused, served } from './support.js';

/** Long enough to be sent in several pieces, which then end inside characters. */
const LONG = 'é😀\n'.repeat(30_000);

test('clients that attach together in mid-turn each end with the whole transcript', async () => {
  const { step, open } = gate();
  const { api, runtime } = await served(() => [LONG, piece('Half'), step, piece(LONG)]);
  const { id } = await api.start();
  await (await api.prompt(id)).until('message.completed');
  const streams = await Promise.all(Array.from({ length: 8 }, () => api.attach(`/sessions/${id}/events`)));
  const snapshots = await Promise.all(streams.map((stream) => stream.next()));
  open();
  const rests = await Promise.all(streams.map((stream) => stream.until('turn.completed')));
  const expected = await (await runtime.viewSession(id)).transcript();
  expect(expected.map(({ text }) => text)).toEqual(['Go', LONG, `Half${LONG}`, undefined]);
  for (const [index, { data }] of snapshots.entries()) {
    const transcript = new Transcript(data.rows);
    for (const frame of rests[index]) transcript.add(frame.data);
    expect(transcript.rows).toEqual(expected);
  }
  expect((await api.get(`/sessions/${id}/transcript`)).body).toMatchObject({ session: { id }, rows: expected });
  await Promise.all(streams.map((stream) => stream.leave()));
});

test('a transcript that is being made for one owner is not given to another', async () => {
  const { as } = await served(() => LONG, { http: { authorize: byName } });
  const { id } = await as('ann').start();
  await (await as('ann').prompt(id)).until('turn.completed');
  const replies = await Promise.all(['ann', 'bob', 'ann'].map((name) => as(name).get(`/sessions/${id}/transcript`)));
  expect(replies).toMatchObject([{ status: 200 }, refused(404, 'not_found'), { body: replies[0].body }]);
});

test('changing the rows of a snapshot changes no later one', async () => {
  const { start } = await served(() => ({ tool: 'read', input: { paths: ['a'] } }));
  const session = await start({ permissions: 'allow-all' });
  await (await session.send('Go')).outcome();
  (await session.transcript())[1].input.paths.push('b');
  expect((await session.transcript())[1].input).toEqual({ paths: ['a'] });
});
