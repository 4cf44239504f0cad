import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { agent } from 'agent-reins';
import { expect, test } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { commit, git } from '../../support/repository.js';
import { byName, refused, served } from './support.js';

const worktrees = { setup: ['echo set > made'], commands: ['cat made'], branches: ['bot/'] };
const FORBIDDEN = refused(403, 'forbidden');

async function inRepository(http, options) {
  const scene = await served(undefined, { http, stateDir: scratch(), ...options });
  commit(scene.cwd, { 'src/a.txt': 'one\n' });
  return scene;
}

/** Every call on one worktree. */
const callsOn = (api, id) => [
  api.get(`/worktrees/${id}`),
  api.get(`/worktrees/${id}/diff`),
  api.post(`/worktrees/${id}/exec`, { command: 'cat made' }),
  api.post(`/worktrees/${id}/commit`, { message: 'Work' }),
  api.call('DELETE', `/worktrees/${id}?force=true`),
  api.post('/sessions', { agent: 'scripted', workspace: { type: 'worktree', id } }),
];

test('a client makes a worktree, works in it, checks it, commits it and removes it', async () => {
  const { api, cwd } = await inRepository({ worktrees });
  const wanted = { id: 'fix', cwd: 'src', branch: 'bot/fix' };
  const { status, body: made } = await api.post('/worktrees', wanted);
  expect([status, made]).toEqual([201, (await api.post('/worktrees', wanted)).body]);
  expect((await api.get('/worktrees')).body).toEqual({ worktrees: [made] });
  const session = await api.start({ workspace: { type: 'worktree', id: 'fix' } });
  expect([session.cwd, (await api.get(`/worktrees/${session.id}`)).body]).toEqual([join(made.path, 'src'), made]);
  expect((await api.post('/worktrees/fix/exec', { command: 'cat made' })).body).toMatchObject({ output: 'set\n' });
  expect((await api.get('/worktrees/fix/diff')).body.diff).toContain('+++ b/src/made');
  const { body } = await api.post('/worktrees/fix/commit', { message: 'Work' });
  expect(body).toEqual({ commit: git(cwd, 'rev-parse', 'bot/fix'), created: true });
  await api.post(`/sessions/${session.id}/close`, {});
  expect(await api.call('DELETE', '/worktrees/fix')).toMatchObject(refused(409, 'unsaved_work'));
  expect([(await api.call('DELETE', '/worktrees/fix?force=true')).status, existsSync(made.path)]).toEqual([204, false]);
});

test('all of it is forbidden until the operator allows it', async () => {
  const { api, runtime, cwd } = await inRepository({ maxPermissions: 'allow-all' });
  const { id } = await runtime.createWorktree({ cwd });
  for (const reply of await Promise.all([api.get('/worktrees'), api.post('/worktrees', {}), ...callsOn(api, id)]))
    expect(reply).toMatchObject(FORBIDDEN);
});

test('a client chooses no command, copy, executor or branch of its own, and no repository above a root', async () => {
  const { api, runtime } = await inRepository({ worktrees });
  for (const field of ['setup', 'copy', 'executor', 'env', 'owner']) {
    expect(await api.post('/worktrees', { [field]: [] })).toMatchObject(refused(400, 'invalid_options', field));
    const workspace = { type: 'worktree', id: 'fix', [field]: [] };
    expect(await api.post('/sessions', { agent: 'scripted', workspace })).toMatchObject(
      refused(400, 'invalid_options', field),
    );
  }
  for (const body of [{ branch: 'release' }, { cwd: '..' }])
    expect(await api.post('/worktrees', body)).toMatchObject(FORBIDDEN);
  expect(await runtime.listWorktrees()).toEqual([]);
  await api.post('/worktrees', { id: 'fix' });
  expect(await api.post('/worktrees/fix/exec', { command: 'cat made; true' })).toMatchObject(FORBIDDEN);

  const above = scratch();
  commit(above, { 'public/a': 'x', 'private/b': 'x' });
  const narrow = await served(undefined, { http: { worktrees, roots: [join(above, 'public')] } });
  expect(await narrow.api.post('/worktrees', {})).toMatchObject(refused(403, 'forbidden', 'repository'));
});

test("another owner's worktree, and one from outside the roots, looks absent", async () => {
  const { as, runtime } = await inRepository({ worktrees, authorize: byName });
  const [ada, bob] = [as('ada'), as('bob')];
  const { body: made } = await ada.post('/worktrees', { id: 'fix' });
  const session = await ada.start({ workspace: { type: 'worktree', id: 'fix' } });
  const [{ id: key }] = await runtime.listWorktrees();
  const elsewhere = scratch();
  commit(elsewhere, { a: 'x' });
  await runtime.createWorktree({ id: 'elsewhere', cwd: elsewhere, owner: 'bob' });
  for (const reply of await Promise.all(['fix', key, session.id, 'elsewhere'].flatMap((id) => callsOn(bob, id))))
    expect(reply).toMatchObject(refused(404, 'not_found', 'no worktree'));
  expect((await bob.get('/worktrees')).body.worktrees).toEqual([]);
  expect((await bob.post('/worktrees', { id: 'fix' })).body.path).not.toBe(made.path);
});

test('the worktree of a session that a client may not drive runs nothing for it', async () => {
  const agents = { inner: agent('scripted', { workspace: { type: 'worktree' } }) };
  const { api, start } = await inRepository({ worktrees, agents: ['scripted'] }, { agents });
  const { id } = await start({ agent: 'inner' });
  const replies = await Promise.all(callsOn(api, id));
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 403, 403, 409, 403]);
});
