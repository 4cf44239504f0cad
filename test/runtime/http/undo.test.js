import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAKE } from '../../support/scripted.js';
import { byName, served } from './support.js';

/** A session of the owner `ann`, whose one turn has written a file. */
async function afterATurn(http) {
  const write = () => {
    writeFileSync(join(host.cwd, 'a'), '1\n');
    return 'Done.';
  };
  const host = await served(write, { http: { authorize: byName, ...http } });
  const api = host.as('ann');
  const { id } = await api.start({ checkpoints: true });
  const turn = await api.prompt(id);
  await turn.until('turn.completed');
  return { ...host, api, ...turn, session: `/sessions/${id}` };
}

test("a client reads a turn's diff, forks at it and rewinds it, and no other owner does", async () => {
  const { api, as, cwd, session, path, turnId } = await afterATurn({ maxPermissions: 'allow-edits' });
  const bob = as('bob');
  const tries = [bob.get(`${path}/diff`), bob.post(`${session}/rewind`, { turnId }), bob.post(`${session}/fork`, {})];
  expect((await Promise.all(tries)).map(({ status }) => status)).toEqual([404, 404, 404]);
  expect((await api.get(`${path}/diff`)).body.diff).toContain('+++ b/a');
  expect(await api.post(`${session}/fork`, { at: turnId })).toMatchObject({ status: 201, body: { owner: 'ann', cwd } });

  await api.post(`${session}/close`, {});
  writeFileSync(join(cwd, 'a'), 'mine\n');
  expect(await api.post(`${session}/rewind`, { turnId })).toMatchObject({
    status: 409,
    body: { error: { code: 'unsaved_work' } },
  });
  expect((await api.post(`${session}/rewind`, { turnId, force: true })).body).toMatchObject({
    paths: ['a'],
    rewoundTurns: [turnId],
  });
  expect(readdirSync(cwd)).toEqual([]);
  expect((await api.get(`${session}/transcript`)).body.rows[0]).toMatchObject({ type: 'prompt', rewound: true });
  expect((await api.get(session)).body).toMatchObject({ state: 'closed', live: false });
});

test('a server that allows no edits rewinds only the conversation', async () => {
  const { api, cwd, session, turnId } = await afterATurn({ maxPermissions: 'allow-reads' });
  expect((await api.post(`${session}/rewind`, { turnId })).status).toBe(403);
  expect((await api.post(`${session}/rewind`, { turnId, files: false })).status).toBe(200);
  expect(readdirSync(cwd)).toEqual(['a']);
});

test('checkpoints are turned off and on again, but not under a running turn', async () => {
  const { api } = await served([{ hang: true }]);
  const { id, checkpoints } = await api.start({ checkpoints: true });
  const set = (enabled) => api.post(`/sessions/${id}/checkpoints`, { enabled });
  expect([checkpoints, (await set(false)).body.checkpoints, (await set(true)).body.checkpoints]).toEqual([
    true,
    undefined,
    true,
  ]);
  await (await api.prompt(id)).until('turn.started');
  expect([(await set(true)).status, (await set(false)).body.error.code]).toEqual([200, 'turn_in_progress']);
});

test("a program's session stays open when a client turns its checkpoints on, and keeps its onRequest when it moves", async () => {
  const write = (name) => {
    writeFileSync(join(session.cwd, name), '1\n');
    return 'Done.';
  };
  const { api, start, cwd, agent } = await served((prompt) => (prompt === 'Ask' ? [MAKE, 'Done.'] : write(prompt)));
  const [before, after] = [join(cwd, 'before'), join(cwd, 'after')];
  mkdirSync(before);
  const response = { type: 'deny', reason: 'By the program' };
  const session = await start({ cwd: before, onRequest: () => response });
  await session.run('early');
  await api.post(`/sessions/${session.id}/checkpoints`, { enabled: true });
  expect((await (await session.send('late')).diff()).match(/^\+\+\+ .*/gm)).toEqual(['+++ b/late']);

  renameSync(before, after);
  await (await api.prompt(session.id, 'Ask', { cwd: after })).until('turn.completed');
  expect(agent.replies).toEqual([response]);
});
