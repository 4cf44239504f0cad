import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { agent } from 'agent-reins';
import { createHandler, listen } from 'agent-reins/http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../support/puppet.js';
import { MAKE } from '../../support/scripted.js';
import { refused, served, TOKEN } from './support.js';

const FORBIDDEN = refused(403, 'forbidden');

test('every route needs the token, as a bearer header', async () => {
  const { api, as, launches } = await served();
  const { paths } = (await api.get('/openapi.json')).body;
  for (const [path, methods] of Object.entries({ ...paths, '/openapi.json': { get: {} } })) {
    for (const method of Object.keys(methods)) {
      expect(await as(`${TOKEN}x`).call(method.toUpperCase(), path)).toMatchObject(refused(401, 'unauthorized'));
    }
  }
  const inQuery = await api.get(`/sessions?token=${TOKEN}`, { authorization: '', cookie: `token=${TOKEN}` });
  expect(inQuery).toMatchObject(refused(401, 'unauthorized', 'Bearer'));
  expect([inQuery.headers.get('www-authenticate'), launches]).toEqual(['Bearer', []]);
});

test('the token is REINS_TOKEN or a new one, and is never weak', async () => {
  const { runtime } = await served();
  vi.stubEnv('REINS_TOKEN', '');
  expect(createHandler(runtime).token).toMatch(/^[\w-]{43}$/);
  expect(createHandler(runtime).token).not.toBe(createHandler(runtime).token);
  vi.stubEnv('REINS_TOKEN', `${TOKEN}\r\n`);
  expect(createHandler(runtime).token).toBe(TOKEN);
  vi.stubEnv('REINS_TOKEN', 'short');
  expect(() => createHandler(runtime)).toThrow(/REINS_TOKEN.*16/);
  expect(() => createHandler(runtime, { token: '' })).toThrow(/"token"/);
});

test('it listens on loopback, and a port in use is named', async () => {
  const { handler } = await served();
  const server = await listen(handler);
  onTestFinished(() => server.close());
  const { hostname, port } = new URL(server.url);
  expect(hostname).toBe('127.0.0.1');
  await expect(listen(handler, { port: Number(port) })).rejects.toThrow(/in use/);
});

test('only its own Host and Origin pass, and those that the operator adds', async () => {
  const { api } = await served(undefined, { http: { hosts: ['Agents.test'], origins: ['https://ui.test/'] } });
  const status = async (headers) => (await api.get('/sessions', headers)).status;
  for (const host of ['localhost:1', '127.0.0.1', '[::1]:80', 'agents.test:443'])
    expect(await status({ host })).toBe(200);
  for (const host of ['other.test', 'localhost.other.test', '127.0.0.1.other.test'])
    expect(await status({ host })).toBe(403);
  for (const origin of ['http://localhost', 'https://ui.test']) expect(await status({ origin })).toBe(200);
  for (const origin of ['http://localhost:3000', 'http://ui.test', 'null']) expect(await status({ origin })).toBe(403);

  const origin = 'https://ui.test';
  const preflight = { origin, authorization: '', 'access-control-request-headers': 'authorization' };
  const { id } = await api.start();
  const stream = await api.send('GET', `/sessions/${id}/events`, undefined, { origin });
  await stream.body.cancel();
  const others = [await api.call('OPTIONS', '/sessions', undefined, preflight), await api.get('/none', { origin })];
  for (const { headers } of [stream, ...others]) expect(headers.get('access-control-allow-origin')).toBe(origin);
});

test('a body is limited, also one without a length, and must be JSON', async () => {
  const { api, handler } = await served(undefined, { http: { maxBodyBytes: 100 } });
  const body = JSON.stringify({ agent: 'x'.repeat(100) });
  expect(await api.call('POST', '/sessions', body, { 'content-length': `${body.length}` })).toMatchObject(
    refused(413, 'too_large'),
  );
  const endless = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(10)) });
  const init = { method: 'POST', headers: { authorization: `Bearer ${TOKEN}` }, body: endless, duplex: 'half' };
  expect((await handler.fetch(new Request('http://localhost/api/sessions', init))).status).toBe(413);
  expect(await api.post('/sessions', '{"agent":')).toMatchObject(refused(400, 'invalid_options', 'JSON'));
  expect((await api.post('/sessions', '\uFEFF{\r\n"agent": "scripted"}\r\n')).status).toBe(201);
});

test('over a socket, a request that states no length is served or refused like any other', async () => {
  const { api, handler } = await served(undefined, { http: { maxBodyBytes: 100 } });
  const server = await listen(handler);
  onTestFinished(() => server.close());
  const send = async (method, path, text) => {
    const init = { method, headers: { authorization: `Bearer ${TOKEN}` }, duplex: 'half' };
    return (await fetch(`${server.url}/api${path}`, { ...init, body: text && new Blob([text]).stream() })).status;
  };
  expect(await send('DELETE', `/sessions/${(await api.start()).id}`)).toBe(204);
  expect(await send('POST', '/sessions', '{"agent": "scripted"}')).toBe(201);
  expect(await send('POST', '/sessions', ' '.repeat(101))).toBe(413);
});

test('a client sets no option beyond its six, and no image by path', async () => {
  const { api, launches, agent } = await served();
  const options = {
    env: {},
    executable: 'sh',
    id: 'mine',
    owner: 'ada',
    resume: 'x',
    auth: 'inherit',
    trustWorkspace: true,
  };
  for (const [name, value] of Object.entries(options)) {
    const reply = await api.post('/sessions', { agent: 'scripted', [name]: value });
    expect(reply).toMatchObject(refused(400, 'invalid_options', `"${name}"`));
  }
  const deep = `{"agent":"scripted","metadata":{"a":${'['.repeat(3_000)}${']'.repeat(3_000)}}}`;
  expect(await api.post('/sessions', deep)).toMatchObject(refused(400, 'invalid_options', 'nesting'));
  expect(launches).toEqual([]);
  const { id } = await api.start();
  for (const body of [{ prompt: [{ type: 'image', path: 'a.png' }] }, { prompt: 'Go', providerOptions: {} }]) {
    expect(await api.post(`/sessions/${id}/turns`, body)).toMatchObject(refused(400, 'invalid_options'));
  }
  expect(agent.prompts).toEqual([]);
});

test('a folder is under a root by its real path, at the start and at each prompt', async () => {
  const base = scratch();
  const [root, sibling, link] = ['root', 'root-2', 'link'].map((name) => join(base, name));
  for (const folder of [root, sibling, join(root, 'app')]) mkdirSync(folder);
  symlinkSync(root, link);
  symlinkSync(sibling, join(root, 'out'));
  const agents = { elsewhere: agent('scripted', { cwd: sibling }) };
  const { api, start, runtime } = await served(undefined, { agents, http: { roots: [link] } });
  for (const cwd of [sibling, '..', 'out', 'missing', 'a\0b']) {
    expect(await api.post('/sessions', { agent: 'scripted', cwd })).toMatchObject(FORBIDDEN);
  }
  expect(await api.post('/sessions', { agent: 'elsewhere' })).toMatchObject(FORBIDDEN);
  expect(() => createHandler(runtime, { roots: [join(base, 'missing')] })).toThrow(/not a folder/);

  const outside = await start({ cwd: sibling });
  expect(await api.post(`/sessions/${outside.id}/turns`, { prompt: 'Go' })).toMatchObject(refused(404, 'not_found'));
  const { id, cwd } = await api.start({ cwd: 'app' });
  expect(cwd).toBe(join(root, 'app'));
  renameSync(cwd, join(root, 'old'));
  symlinkSync(sibling, cwd);
  expect(await api.post(`/sessions/${id}/turns`, { prompt: 'Go' })).toMatchObject(FORBIDDEN);
});

test('a worktree counts as the folder that it was made from', async () => {
  const agents = { apart: agent('scripted', { workspace: { type: 'worktree' } }) };
  const { api, cwd } = await served(undefined, { agents, stateDir: scratch() });
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=A', '-c', 'user.email=a@a.test', ...args], { cwd, stdio: 'ignore' });
  git('init');
  git('commit', '--allow-empty', '-m', 'First');
  const session = await api.start({ agent: 'apart' });
  expect([session.sourceCwd, session.cwd.startsWith(cwd)]).toEqual([cwd, false]);
  await (await api.prompt(session.id)).until('turn.completed');
});

test("the ceiling holds for a client's choice, an agent's default and a session from elsewhere", async () => {
  const agents = {
    bold: agent('scripted', { permissions: 'allow-all' }),
    shy: agent('scripted', { permissions: 'read-only' }),
  };
  const { api, start, agent: scripted } = await served([MAKE], { agents, http: { maxPermissions: 'allow-reads' } });
  expect((await api.get('/options')).body.permissions).toEqual(['read-only', 'allow-reads']);
  expect(await api.post('/sessions', { agent: 'scripted', permissions: 'allow-edits' })).toMatchObject(FORBIDDEN);
  expect((await api.start({ agent: 'bold' })).permissions).toBe('allow-reads');
  expect((await api.start({ agent: 'shy' })).permissions).toBe('read-only');

  const wide = await start({ permissions: 'allow-edits' });
  const turn = api.turn(wide.id, (await wide.send('Go')).id);
  const { data: request } = await turn.until('request.created');
  const respond = (type) => api.post(`/requests/${request.id}/response`, { type });
  expect(await api.post(`${turn.path}/steer`, { text: 'More' })).toMatchObject(FORBIDDEN);
  expect(await respond('approve')).toMatchObject(FORBIDDEN);
  await api.post(`/sessions/${wide.id}/close`, { force: true });
  expect(await respond('approve')).toMatchObject(FORBIDDEN);
  expect(await api.post(`/sessions/${wide.id}/turns`, { prompt: 'Go' })).toMatchObject(FORBIDDEN);
  expect((await respond('cancel')).status).toBe(200);
  expect((await api.get(`/sessions/${wide.id}`)).body).toMatchObject({ aboveCeiling: true, live: false });
  expect(scripted.prompts).toEqual(['Go']);
});

test('managing agents is a grant of its own, and only those on offer start', async () => {
  const { api, runtime } = await served(undefined, {
    agents: { safe: agent('scripted') },
    stateDir: scratch(),
    http: { agents: ['safe'] },
  });
  await runtime.agents.save({ name: 'kept', kind: 'scripted' });
  expect(await api.post('/agents', { name: 'new', kind: 'scripted' })).toMatchObject(FORBIDDEN);
  expect(await api.call('PATCH', '/agents/kept', { model: 'm' })).toMatchObject(FORBIDDEN);
  expect(await api.call('DELETE', '/agents/kept')).toMatchObject(FORBIDDEN);
  expect(await api.post('/sessions', { agent: 'scripted' })).toMatchObject(
    refused(400, 'unknown_agent', 'kept, safe.'),
  );
});

test('a stored session of an agent that is not on offer can be read and cancelled, but not driven', async () => {
  const { api, start } = await served([{ tool: 'shell' }], { http: { agents: ['claude'] } });
  const session = await start();
  const turn = api.turn(session.id, (await session.send('Go')).id);
  const { data: request } = await turn.until('request.created');
  expect(await api.post(`/sessions/${session.id}/turns`, { prompt: 'Go', whenBusy: 'queue' })).toMatchObject(FORBIDDEN);
  expect(await api.post(`${turn.path}/steer`, { text: 'Go' })).toMatchObject(FORBIDDEN);
  expect(await api.post(`/requests/${request.id}/response`, { type: 'approve' })).toMatchObject(FORBIDDEN);
  expect((await api.post(`${turn.path}/cancel`)).body).toEqual({ cancelling: true });
});

test('a kind that is not on offer cannot be had by storing an agent of it', async () => {
  const { api } = await served(undefined, { http: { agents: ['claude'], manageAgents: true } });
  expect(await api.post('/agents', { name: 'new', kind: 'scripted' })).toMatchObject(FORBIDDEN);
  expect((await api.get('/options')).body.kinds.filter(({ addable }) => addable)).toMatchObject([{ kind: 'claude' }]);
});

test('offering a declared agent that has the name of a kind does not offer the bare kind', async () => {
  const { api } = await served(undefined, {
    agents: { scripted: agent('scripted', { permissions: 'read-only' }) },
    stateDir: scratch(),
    http: { agents: ['scripted'], manageAgents: true },
  });
  expect(await api.post('/agents', { name: 'bare', kind: 'scripted' })).toMatchObject(FORBIDDEN);
});

test("that grant covers name, kind, credential and model, and keeps the operator's other defaults", async () => {
  const { api, runtime, launches } = await served(undefined, { stateDir: scratch(), http: { manageAgents: true } });
  const added = { name: 'a b/c', kind: 'scripted', model: 'big', auth: { apiKey: 'made-up-key' } };
  expect(await api.post('/agents', { ...added, executable: 'sh' })).toMatchObject(refused(400, 'invalid_options'));
  expect((await api.post('/agents', added)).body).toMatchObject({ authType: 'apiKey', editable: true });
  await api.start({ agent: added.name });
  expect(launches[0].settings).toMatchObject({ model: 'big', auth: added.auth });
  expect(JSON.stringify((await api.get('/options')).body)).not.toContain('made-up-key');
  expect((await api.call('DELETE', `/agents/${encodeURIComponent(added.name)}`)).status).toBe(204);

  await runtime.agents.save({ name: 'kept', kind: 'scripted', model: 'big', systemPrompt: 'Be careful' });
  expect(await api.post('/agents', { name: 'kept', kind: 'scripted' })).toMatchObject(refused(409, 'conflict'));
  await api.call('PATCH', '/agents/kept', { model: null });
  const [kept, ...others] = await runtime.agents.list();
  expect([kept.model, kept.systemPrompt, others]).toEqual([undefined, 'Be careful', []]);
});
