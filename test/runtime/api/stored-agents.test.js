import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { agent, createRuntime, ReinsError } from 'agent-reins';
import { expect, test, vi } from 'vitest';
import { failure, firstOf, newStore, scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';
import { backend, outsider, sqliteTest, storeAt } from '../../support/stores.js';

const [FIRST, SECOND] = ['first-made-up-key', 'second-made-up-key'].map((apiKey) => ({ apiKey }));

async function stored(script = () => 'Done.', options = {}) {
  const folder = scratch();
  const storage = { store: newStore(), stateDir: join(folder, 'state') };
  const scene = await scripted(script, { ...storage, ...options });
  const { agents } = scene.runtime;
  return {
    ...scene,
    folder,
    storage,
    agents,
    save: (more) => agents.save({ name: 'work', kind: 'scripted', auth: FIRST, ...more }),
  };
}

test('agents are saved, listed, updated and removed, and neither a listing nor the store has a secret', async () => {
  const { agents, save, storage, runtime } = await stored();
  const saved = await save({ model: 'big', env: { TOKEN: 'made-up-token' }, seed: { '.netrc': 'made-up-login' } });
  await save({ name: 'home', auth: undefined });
  expect(saved).toMatchObject({ name: 'work', kind: 'scripted', authType: 'apiKey', model: 'big' });
  expect(await agents.list()).toEqual([expect.not.objectContaining({ authType: expect.anything() }), saved]);

  const updated = await agents.update('work', { model: undefined, permissions: 'read-only' });
  expect(updated).toEqual({ ...saved, model: undefined, permissions: 'read-only', updatedAt: expect.any(Number) });
  await agents.remove('home');
  expect(await agents.list()).toEqual([updated]);
  await runtime.close();
  const kept = backend.server
    ? JSON.stringify(await (await outsider(storage.store))('select * from agents'))
    : readFileSync(storage.store, 'latin1');
  expect(inspect([saved, updated], { depth: 9 }) + kept).not.toMatch(/made-up/);
});

test('each agent has its own credential, defaults and home, whatever the host has', async () => {
  vi.stubEnv('XDG_CONFIG_HOME', '/users/own');
  vi.stubEnv('SCRIPTED_HOME', '/users/own');
  const { save, start, launches } = await stored(undefined, { adapter: { home: { variables: ['SCRIPTED_HOME'] } } });
  const [work, home] = [await save({ model: 'big' }), await save({ name: 'home', auth: SECOND })];
  await start({ agent: 'work' });
  await start({ agent: 'home', env: process.env });
  expect(launches.map(({ settings }) => settings)).toMatchObject([
    { auth: FIRST, model: 'big', env: { HOME: work.home } },
    { auth: SECOND, model: undefined, env: { HOME: home.home } },
  ]);
  expect(work.home).not.toBe(home.home);
  for (const { settings } of launches)
    expect(Object.values({ ...settings.inheritedEnv, ...settings.env })).not.toContain('/users/own');
});

test("each launch takes the agent's current credential, and the last one once the agent is gone", async () => {
  const { agents, save, start, launches, clock, runtime } = await stored(({ prompt }) => `${prompt} ${SECOND.apiKey}`, {
    limits: { idleMs: 1000 },
  });
  const { home } = await save();
  const session = await start({ agent: 'work' });
  await (await session.send('Go')).text();
  await agents.update('work', { auth: SECOND, model: 'other' });
  await clock.advance(1000);
  await firstOf(session.events(), 'session.asleep');
  expect(await (await session.send('Say')).text()).toMatch(/\[redacted]$/);
  await session.close();

  await agents.remove('work');
  await save({ auth: { apiKey: 'another-account' } });
  await (await runtime.openSession(session.id)).close();
  expect(launches.map(({ settings }) => [settings.auth, settings.model, settings.env.HOME])).toEqual([
    [FIRST, undefined, home],
    [SECOND, undefined, home],
    [SECOND, undefined, home],
  ]);
  expect(await runtime.listSessions({ agent: 'work' })).toHaveLength(1);
  expect(existsSync(home)).toBe(true);
  await runtime.deleteSession(session.id);
  expect(existsSync(home)).toBe(false);
});

test('a session with a credential of its own keeps it', async () => {
  const { agents, save, start, launches, runtime } = await stored();
  await save();
  const session = await start({ agent: 'work', auth: SECOND });
  await session.close();
  await agents.update('work', { auth: { apiKey: 'third-made-up-key' } });
  await runtime.openSession(session.id);
  expect(launches.map(({ settings }) => settings.auth)).toEqual([SECOND, SECOND]);
});

test('saving again replaces the defaults and keeps the home, and updates that cross lose nothing', async () => {
  const { agents, save } = await stored();
  const { home } = await save({ model: 'big' });
  expect(await save({ auth: 'inherit' })).toEqual(expect.not.objectContaining({ model: 'big' }));
  await Promise.all([agents.update('work', { model: 'small' }), agents.update('work', { owner: 'ops' })]);
  expect(await agents.list()).toMatchObject([{ home, authType: 'inherit', model: 'small', owner: 'ops' }]);
});

test.each([
  [{ kind: 'cladue' }, 'unknown_agent', /no adapter for the kind "cladue"/],
  [{ kind: 'codex', auth: { oauthToken: 'made-up' } }, 'unsupported', /Codex takes no auth.oauthToken/],
  [{ kind: 'opencode', auth: 'subscription' }, 'unsupported', /cannot prove how it is billed/],
  [{ auth: { apiKey: ' ' } }, 'invalid_options', /"auth/],
  [{ onRequest() {} }, 'invalid_options', /unknown option "onRequest"/],
  [{ name: 'claude' }, 'conflict', /name of a kind/],
  [{ name: 'coder' }, 'conflict', /declared agent/],
  [{ name: 'taken', kind: 'claude' }, 'conflict', /exists with the kind "scripted"/],
])('a bad agent is refused, and changes nothing (%j)', async (more, code, message) => {
  const { agents, save } = await stored(undefined, { agents: { coder: agent('scripted') } });
  const taken = await save({ name: 'taken' });
  expect(await failure(save(more))).toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await agents.list()).toEqual([taken]);
});

test('a wrong or missing key is a clear error that damages nothing', async () => {
  const { save, storage, folder, start, launches } = await stored();
  const saved = await save();
  vi.stubEnv('XDG_CONFIG_HOME', join(folder, 'config'));
  vi.stubEnv('REINS_SEAL_KEY', '');
  for (const sealKey of ['another key', undefined]) {
    const other = await scripted([], { ...storage, sealKey });
    const { agents } = other.runtime;
    const calls = [
      () => other.start({ agent: 'work' }),
      () => agents.update('work', { model: 'big' }),
      () => agents.save({ name: 'work', kind: 'scripted', auth: SECOND }),
      () => agents.save({ name: 'more', kind: 'scripted', auth: SECOND }),
    ];
    for (const call of calls) expect((await failure(call())).code).toBe('seal_key');
    expect(await agents.list()).toEqual([saved]);
  }
  expect(readdirSync(folder)).not.toContain('config');
  await start({ agent: 'work' });
  expect(launches[0].settings.auth).toEqual(FIRST);
});

test('an unknown name lists the stored agents too, and limits can name one', async () => {
  const { save, start, agents, storage } = await stored();
  await save();
  expect((await failure(start({ agent: 'wrok' }))).message).toMatch(/no agent "wrok".*, work\./);
  for (const call of [agents.update('wrok', {}), agents.remove('wrok')].map(failure))
    expect((await call).code).toBe('not_found');
  await scripted([], { ...storage, limits: { agents: { work: { processes: 1 } } } });
  const store = await storeAt(storage.store);
  expect((await failure(createRuntime({ store, limits: { agents: { wrok: {} } } }))).code).toBe('unknown_agent');
});

sqliteTest('an in-memory store keeps its homes only as long as itself, and no store keeps no agent', async () => {
  const { runtime } = await scripted([]);
  const { home } = await runtime.agents.save({ name: 'work', kind: 'scripted' });
  expect(existsSync(home)).toBe(true);
  await runtime.close();
  expect(existsSync(home)).toBe(false);
  const { agents } = (await scripted([], { store: false })).runtime;
  expect((await failure(agents.save({ name: 'work', kind: 'scripted' }))).code).toBe('unsupported');
});

test('every kind with a program describes it, and how it takes a credential', async () => {
  const kinds = (await scripted([])).runtime.agents.kinds();
  expect(kinds.find(({ kind }) => kind === 'claude')).toMatchObject({
    label: 'Claude Code',
    defaultAuth: 'subscription',
    program: { command: 'claude', install: expect.stringContaining('npm install') },
    credentials: [{ auth: 'apiKey', via: 'ANTHROPIC_API_KEY' }, { auth: 'oauthToken' }],
    home: { merges: expect.arrayContaining(['.claude.json']) },
  });
  const undescribed = kinds.filter(({ program, credentials }) => !program?.command || credentials.length === 0);
  expect(undescribed.map(({ kind }) => kind)).toEqual(['acp', 'scripted']);
});

test("a new credential comes with the agent's new variables, under those that the session has set", async () => {
  const { save, start, launches, runtime } = await stored();
  await save({ env: { BASE_URL: 'gateway', REGION: 'north', LEVEL: 'low' } });
  const session = await start({ agent: 'work', env: { LEVEL: 'high' } });
  await session.close();
  await (await runtime.openSession(session.id, { env: { LATER: 'yes' } })).close();
  const { home } = await save({ auth: SECOND, env: { REGION: 'south', LEVEL: 'none' } });
  await runtime.openSession(session.id);
  const { auth, env } = launches.at(-1).settings;
  expect([auth, env]).toEqual([SECOND, { REGION: 'south', LEVEL: 'high', LATER: 'yes', HOME: home }]);
});

test.each([
  ['seed', { settings: 'gateway' }, { settings: 'vendor' }],
  ['model', 'gateway/big', 'vendor/big'],
])('a session keeps its old credential if the new one goes with another %s', async (name, before, after) => {
  const { save, start, launches, runtime } = await stored();
  await save({ [name]: before });
  const sessions = [await start({ agent: 'work' }), await start({ agent: 'work', [name]: after })];
  for (const session of sessions) await session.close();
  await save({ auth: SECOND, [name]: after });
  const reopened = await runtime.openSession(sessions[0].id);
  await runtime.openSession(sessions[1].id);
  expect(launches.slice(2).map(({ settings }) => settings.auth)).toEqual([FIRST, SECOND]);
  expect((await firstOf(reopened.events({ after: 0 }), 'warning')).data.code).toBe('credential_kept');
});

test("a removed agent's home stays for as long as a session borrows its login", async () => {
  const login = { folder: '.', file: 'login', command: 'log in' };
  const { agents, save, start, launches, runtime } = await stored(undefined, { adapter: { home: { login } } });
  const { home } = await save({ copyLogin: true });
  writeFileSync(join(home, 'login'), 'made-up');
  const [first, last] = [await start({ agent: 'work' }), await start({ agent: 'work' })];
  await Promise.all([first.close(), last.close()]);
  await agents.remove('work');
  await runtime.deleteSession(first.id);
  const session = await runtime.openSession(last.id);
  expect(readFileSync(join(launches.at(-1).settings.home, 'login'), 'utf8')).toBe('made-up');
  await session.close();
  await runtime.deleteSession(last.id);
  expect(existsSync(home)).toBe(false);
});

test("an agent's folder is needed only when a session starts", async () => {
  const { agents, save, runtime } = await stored();
  await save({ name: 'far', executor: { type: 'ssh', host: '127.0.0.1' } });
  const { cwd } = await save({ cwd: scratch() });
  rmSync(cwd, { recursive: true });
  expect(await agents.update('work', { auth: SECOND })).toMatchObject({ cwd });
  for (const agent of ['far', 'work'])
    expect((await failure(runtime.startSession({ agent }))).message).toMatch(/"cwd"/);
});

test('a missing login says which home has none, and a refused key does not', async () => {
  const open = () => Promise.reject(new ReinsError('auth', 'Not logged in.'));
  const home = { login: { folder: '.scripted', file: 'login.json', command: 'scripted login' } };
  const { runtime, agents, save, cwd } = await stored(undefined, { adapter: { open, home } });
  await save({ auth: 'inherit' });
  const refusal = async (options) => (await failure(runtime.startSession({ agent: 'work', cwd, ...options }))).message;

  expect((await refusal()).replaceAll("'", '')).toContain(`HOME=${(await agents.list())[0].home} scripted login`);
  expect(await refusal({ seed: {} })).toContain('Give it a key, or set "copyLogin"');
  expect(await refusal({ auth: FIRST })).toBe('Not logged in.');
  expect(await refusal({ agent: 'scripted' })).toBe('Not logged in.');
});
