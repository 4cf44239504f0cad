import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { failure, scratch } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';

const LAYOUT = {
  bootstrap: { '.tool.json': '{"ready":true,"ui":{"tips":false}}', '.tool/first-run': 'done' },
  merges: ['.tool.json'],
  login: { folder: '.tool', file: 'login.json', variable: 'TOOL_HOME', command: 'tool login' },
};
const LOGIN = '{"token":"a-made-up-token-of-some-length"}';

async function provisioned(script = () => 'Done.') {
  const [folder, usersHome] = [scratch(), scratch()];
  vi.stubEnv('HOME', usersHome);
  const storage = { store: join(folder, 'agents.db'), stateDir: join(folder, 'state') };
  const scene = await scripted(script, { ...storage, adapter: { home: LAYOUT } });
  const inHome = (name) => join(scene.launches.at(-1).settings.env.HOME, name);
  return { ...scene, folder, storage, usersHome, inHome, read: (name) => readFileSync(inHome(name), 'utf8') };
}

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

test("seed and bootstrap files go into a private home of the session's own, merged where the adapter says", async () => {
  const { start, runtime, inHome, read, usersHome } = await provisioned();
  const seed = { '~/.tool.json': '\ufeff{"ui":{"theme":"dark"}}\r\n', './.config/git/config': '[user]\n' };
  const session = await start({ seed, env: process.env });
  expect(JSON.parse(read('.tool.json'))).toEqual({ ready: true, ui: { tips: false, theme: 'dark' } });
  expect([read('.config/git/config'), read('.tool/first-run')]).toEqual(['[user]\n', 'done']);
  expect(['', '.tool.json'].map((name) => statSync(inHome(name)).mode & 0o777)).toEqual([0o700, 0o600]);
  await session.close();

  // What the agent has written stays, and a second run writes nothing.
  write(inHome('.tool.json'), '{"ready":true,"ui":{"tips":false,"theme":"dark"},"runs":1}');
  write(inHome('.tool/first-run'), 'mine');
  const times = () =>
    ['.tool.json', '.tool/first-run', '.config/git/config'].map(
      (name) => statSync(inHome(name), { bigint: true }).mtimeNs,
    );
  const before = times();
  await (await runtime.openSession(session.id)).close();
  expect(times()).toEqual(before);

  write(inHome('.tool.json'), '{"runs":2,"ui":{"theme":"light"}}');
  await runtime.openSession(session.id);
  expect(JSON.parse(read('.tool.json'))).toEqual({ runs: 2, ready: true, ui: { tips: false, theme: 'dark' } });
  expect(readdirSync(usersHome)).toEqual([]);
});

test('a session without a home of its own has nothing written', async () => {
  const { start, launches, usersHome, folder } = await provisioned();
  await start();
  expect([launches[0].settings.env, readdirSync(usersHome), existsSync(join(folder, 'state'))]).toEqual([
    {},
    [],
    false,
  ]);
});

test.each([
  [{ seed: { '../x': '' } }, /inside the home/],
  [{ seed: { 'a/../../x': '' } }, /inside the home/],
  [{ seed: { '/etc/x': '' } }, /inside the home/],
  [{ seed: { '.tool.json': '{"a":1,}' } }, /must be a JSON object/],
  [{ copyLogin: true, env: { HOME: '/elsewhere' } }, /would replace any login/],
])('a bad option is refused before anything is made (%j)', async (options, message) => {
  const { start, folder } = await provisioned();
  expect(await failure(start(options))).toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
  expect(existsSync(join(folder, 'state'))).toBe(false);
});

test('a link or a broken file in the home stops the launch, and is left as it is', async () => {
  const { start, runtime, inHome, usersHome, read } = await provisioned();
  const broken = await start({ seed: {} });
  await broken.close();
  write(inHome('.tool.json'), '{"half');
  expect((await failure(runtime.openSession(broken.id))).message).toMatch(/not a JSON object/);
  expect(read('.tool.json')).toBe('{"half');

  const linked = await start({ seed: { 'notes/a': 'text' } });
  await linked.close();
  rmSync(inHome('notes'), { recursive: true });
  symlinkSync(usersHome, inHome('notes'));
  expect((await failure(runtime.openSession(linked.id))).message).toMatch(/not a plain file inside/);
  expect(readdirSync(usersHome)).toEqual([]);
});

test.each([
  ['the usual one', ({ usersHome }) => write(join(usersHome, '.tool/login.json'), LOGIN) && true],
  [
    'the one that a variable names',
    ({ folder }) => vi.stubEnv('TOOL_HOME', dirname(write(join(folder, 'login.json'), LOGIN))) && true,
  ],
  ['that of a named home', ({ folder }) => ({ home: dirname(write(join(folder, 'login.json'), LOGIN)) })],
  ['a named file', ({ folder }) => ({ file: write(join(folder, 'any name'), LOGIN) })],
])('a login is lent, redacted and taken back: %s', async (_, source) => {
  const scene = await provisioned(() => LOGIN);
  const session = await scene.start({ copyLogin: source(scene) });
  expect(scene.read('.tool/login.json')).toBe(LOGIN);
  expect(await (await session.send('Go')).text()).toBe('{"token":"[redacted]"}');
  await session.close();
  expect(readdirSync(scene.inHome('.tool'))).toEqual(['first-run']);
});

test('a missing login names its file and the command that makes one, and leaves no home', async () => {
  const { start, folder } = await provisioned();
  expect(await failure(start({ copyLogin: true }))).toMatchObject({
    code: 'auth',
    message: expect.stringMatching(/\.tool\/login\.json.*tool login/),
  });
  expect(readdirSync(join(folder, 'state/homes'), { recursive: true })).toHaveLength(1);
});

test('a home goes with the last session that has it, and not with one in a copy of the store', async () => {
  const { start, runtime, inHome, storage, folder } = await provisioned();
  const session = await start({ seed: {} });
  const home = inHome('');
  const fork = await session.fork();
  expect(inHome('')).toBe(home);
  await runtime.close();

  copyFileSync(storage.store, join(folder, 'copy.db'));
  const copy = await scripted([], { ...storage, store: join(folder, 'copy.db') });
  expect(await copy.runtime.prune({ maxBytes: 0 })).toHaveLength(2);
  const original = (await scripted([], storage)).runtime;
  await original.deleteSession(session.id);
  expect(existsSync(home)).toBe(true);
  await original.deleteSession(fork.id);
  expect(existsSync(home)).toBe(false);
});

test("a link to the user's home is no choice of a home, also for a host with another", async () => {
  const { start, runtime, usersHome, folder, read } = await provisioned();
  write(join(usersHome, '.gitconfig'), 'mine');
  symlinkSync(usersHome, join(folder, 'link'));
  const session = await start({ env: { HOME: join(folder, 'link') }, seed: { '.gitconfig': 'seeded' } });
  await session.close();
  vi.stubEnv('HOME', scratch());
  await runtime.openSession(session.id);
  expect([read('.gitconfig'), readFileSync(join(usersHome, '.gitconfig'), 'utf8')]).toEqual(['seeded', 'mine']);
});

test("a session cannot leave a home that Reins made, nor take its seed to the user's", async () => {
  const { start, runtime, usersHome } = await provisioned();
  for (const [env, HOME] of [
    [{}, scratch()],
    [{ HOME: scratch() }, usersHome],
  ]) {
    const session = await start({ seed: { note: '' }, env });
    await session.close();
    expect(await failure(runtime.openSession(session.id, { env: { HOME } }))).toMatchObject({
      code: 'invalid_options',
      message: expect.stringContaining('env.HOME'),
    });
    await runtime.openSession(session.id);
    expect(readdirSync(HOME)).toEqual([]);
  }
});
