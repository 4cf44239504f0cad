import { expect, test } from 'vitest';
import { MAKE } from '../../support/scripted.js';
import { refused, served } from './support.js';

const statesOf = ({ actors }, name) => actors.filter(({ machine }) => machine === name).flatMap(({ states }) => states);

test("a session's active states are among the definitions, follow its turn, and hold none of its text", async () => {
  const { api } = await served([[MAKE, 'Private answer']]);
  const { id } = await api.start();
  const turn = await api.prompt(id, 'Private prompt');
  const { data: request } = await turn.until('request.created');
  const asking = (await api.get(`/sessions/${id}/machines`)).body;
  expect(statesOf(asking, 'session')).toContain('session.live.busy');
  expect(
    asking.actors
      .filter(({ running }) => running)
      .map(({ machine }) => machine)
      .sort(),
  ).toEqual(['journal', 'request', 'session', 'turn']);

  await api.post(`/requests/${request.id}/response`, { type: 'approve' });
  await turn.until('turn.completed');
  await api.post(`/sessions/${id}/close`);
  const closed = (await api.get(`/sessions/${id}/machines`)).body;
  expect(statesOf(closed, 'session')).toContain('session.closed');
  expect(closed.actors.filter(({ running }) => running)).toEqual([]);
  expect(closed.transitions).toContainEqual(
    expect.objectContaining({ machine: 'session', event: 'send', to: expect.arrayContaining(['session.live.busy']) }),
  );
  expect(JSON.stringify(closed)).not.toMatch(/Private|make/);

  const { machines } = (await api.get('/machines')).body;
  const defined = machines.flatMap(({ states }) => states.map((state) => state.id));
  const named = [
    ...closed.transitions.flatMap(({ to }) => to),
    ...machines.flatMap(({ transitions }) => transitions.flatMap(({ source, targets }) => [source, ...targets])),
  ];
  expect(named.filter((state) => !defined.includes(state))).toEqual([]);
  const taken = closed.transitions.flatMap((step) => step.taken);
  expect(taken).toContainEqual({ source: 'session.live.idle', targets: ['session.live.busy'], label: 'send' });
  expect(machines.flatMap(({ transitions }) => transitions)).toEqual(expect.arrayContaining(taken));
});

test('what is kept is bounded, for a long session and for many that have ended', async () => {
  const { api, start } = await served();
  const first = await start();
  for (let count = 0; count < 40; count++) await (await first.send('Go')).outcome();
  await first.close();
  const read = async () => (await api.get(`/sessions/${first.id}/machines`)).body;
  const { actors, transitions } = await read();
  expect(actors.filter(({ machine }) => machine === 'turn')).toHaveLength(1);
  expect(transitions.filter(({ machine }) => machine === 'turn')).toHaveLength(30);
  for (let count = 0; count < 100; count++) await (await start()).close();
  expect(await read()).toEqual({ actors: [], transitions: [] });
});

test('a server that does not watch says so', async () => {
  const { api } = await served(undefined, { http: { machines: undefined } });
  expect((await api.get('/options')).body.watchesMachines).toBe(false);
  expect(await api.get(`/sessions/${(await api.start()).id}/machines`)).toMatchObject(refused(400, 'unsupported'));
});
