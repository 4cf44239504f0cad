import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { dieInStart } from '../support/die-in-start.js';
import { failure, firstOf, scratch } from '../support/puppet.js';
import { freePort, startSshd } from './sshd.js';
import { commandLines, doomedHost, eventually, litter, shells } from './support.js';

const sshd = await startSshd();
const ODD = `it's "$(echo no)" \`$HOME\` \\n \n é`;
let folders = 0;

/** A folder with an awkward name, which only the far side has. */
function farFolder() {
  const folder = join(sshd.far, `${++folders} ${ODD}`);
  sshd.sh('mkdir "$1"', folder);
  return folder;
}

const farTemp = () => sshd.sh('find "$1/tmp" -mindepth 1 ! -name "reins-$(id -u)"', sshd.far);
const isFarFolder = (path) => sshd.sh('[ ! -d "$1" ] || echo yes', path) !== '';

/** A way to the sshd that can fall silent, as a cut cable does, or close. */
async function cable() {
  const sockets = [];
  const server = createServer((near) => {
    const far = connect(sshd.executor.port, '127.0.0.1');
    for (const socket of [near, far]) sockets.push(socket.on('error', () => {}));
    near.pipe(far, { end: false }).pipe(near, { end: false });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const each = (act) => () => sockets.forEach(act);
  const close = each((socket) => socket.destroy());
  onTestFinished(() => close(server.close()));
  return {
    executor: { ...sshd.executor, port: server.address().port, timeoutMs: 4000 },
    close,
    cut: each((socket) => socket.unpipe()),
  };
}

describe.each([
  ['ssh', sshd.executor],
  ['a command prefix', sshd.prefixed],
])('through %s', (_, executor) => {
  test("paths, arguments and variables arrive as text, with the far side's environment and no secret in a command line", async () => {
    vi.stubEnv('ONLY_HERE', 'yes');
    const cwd = farFolder();
    const SECRET = `made-up-${ODD}\n`;
    const session = await (await shells({ executor, cwd })).start({ systemPrompt: ODD, env: { VALUE: SECRET } });
    expect(await session.sh('printf "%s|" "$PWD" "$1" "$VALUE" "$HOME" "$ONLY_HERE"')).toBe(
      `ok:${cwd}|${ODD}|${SECRET}|${sshd.home}||`,
    );
    expect(commandLines().filter((line) => line.includes('made-up-it'))).toEqual([]);
    await session.close();
    expect(farTemp()).toBe('');
  });

  test('its files are those of the far side', async () => {
    const cwd = farFolder();
    const { start, hosts } = await shells({ executor, cwd });
    await start();
    const { files } = hosts[0];
    const [file, big] = [join(cwd, 'new', ODD), 'é\n'.repeat(300_000)];
    await files.write(file, big);
    await files.link(`new/${ODD}`, join(cwd, '.link'));
    await files.link('loop', join(cwd, 'loop'));
    sshd.sh('mkfifo "$1/pipe"', cwd);
    const at = (name) => join(cwd, name);
    expect([await files.read(at('.link')), await files.read(file, 10), await files.read(at('pipe'))]).toEqual([
      big,
      undefined,
      undefined,
    ]);
    expect(await Promise.all(['.link', 'new', 'loop', 'none'].map((name) => files.typeOf(at(name))))).toEqual([
      'file',
      'folder',
      'other',
      undefined,
    ]);
    expect([await files.list(cwd), await files.list(at('new')), await files.list(at('none'))]).toEqual([
      ['.link', 'loop', 'new', 'pipe'],
      [ODD],
      [],
    ]);
    await files.makeFolder(at('new/empty'));
    for (const name of ['new/empty', 'new', '.link', 'none']) await files.removeIfEmpty(at(name));
    expect([await files.list(at('new')), await files.typeOf(at('.link'))]).toEqual([[ODD], 'file']);
    expect(await files.realPath(`${cwd}/.link/../none/x`)).toBe(at('new/none/x'));
    await expect(files.realPath(at('loop'))).rejects.toThrow(/too many/);
    await expect(files.write('/proc/none', '')).rejects.toThrow(/none/);
    expect([sshd.sh('stat -c %a "$1"', file), existsSync(cwd)]).toEqual(['600\n', false]);
  });

  test('a close ends every process there, and no other', async () => {
    const { start } = await shells({ executor, cwd: farFolder(), timeouts: { close: 2000 } });
    const [first, second] = [litter(), litter()];
    const [session, other] = [await start(), await start()];
    await Promise.all([session.sh(first.command), other.sh(second.command)]);
    await eventually(() => [first.count(), second.count()]).toEqual([3, 3]);
    await session.close();
    await eventually(() => [first.count(), second.count()]).toEqual([0, 3]);
  });

  test('a killed host leaves no process, temporary file or lent login', async () => {
    const file = join(scratch(), 'login');
    writeFileSync(file, 'lent');
    const { command, count } = litter();
    const { host, answer } = await doomedHost({ executor, cwd: farFolder(), copyLogin: { file } }, `${command} echo ~`);
    const left = () => [count(), sshd.sh('ls "$1/.shell"', answer.slice('ok:'.length)), farTemp() !== ''];
    await eventually(left).toEqual([3, 'login\n', true]);
    host.kill('SIGKILL');
    await eventually(left).toEqual([0, '', false]);
  });

  test('a worktree, a home and a skill are made there', async () => {
    const cwd = farFolder();
    sshd.sh('cd "$1"; git init -q; git -c user.name=T -c user.email=t@example.test commit -qm x --allow-empty', cwd);
    const skill = join(scratch(), 'helper');
    mkdirSync(skill);
    writeFileSync(join(skill, 'SKILL.md'), '---\ndescription: Helps\n---\n');
    writeFileSync(join(skill, 'run'), '#!/bin/sh\necho helped\n', { mode: 0o755 });
    writeFileSync(join(skill, '.env'), 'KEY=made-up');
    const { start, runtime, hosts } = await shells({ executor, cwd });
    const session = await start({ workspace: { type: 'worktree' }, seed: { note: 'seeded\n' }, skills: [skill] });
    expect(await session.sh(`cp ~/note .; ${hosts[0].skillsFolder}/helper/run; find ${sshd.home} -name .env`)).toBe(
      'ok:helped',
    );
    await session.close();
    const worktree = await runtime.worktree(session.id);
    expect(await worktree.diff()).toContain('+seeded');
    expect((await failure(worktree.remove())).code).toBe('unsaved_work');
    await worktree.remove({ force: true });
    expect(sshd.sh('git -C "$1" branch --list "reins/*"; ls "$2/.local/state/reins/worktrees"', cwd, sshd.home)).toBe(
      '',
    );
  });

  test('a home there goes with the last session or agent that needs it, and not with one in a copy of the store', async () => {
    const { start, runtime, store } = await shells({ executor, cwd: '/' });
    const used = async (options) => {
      const session = await start(options);
      const home = (await session.sh('echo ~')).slice('ok:'.length);
      await session.close();
      return { id: session.id, home };
    };
    for (const name of ['first', 'second']) await runtime.agents.save({ name, kind: 'shell', executor, cwd: '/' });
    const all = [await used({ seed: {} }), await used({ agent: 'first' }), await used({ agent: 'second' })];
    const left = () => all.map(({ home }) => isFarFolder(home));

    const folder = scratch();
    for (const end of ['', '-wal']) copyFileSync(store + end, join(folder, `agents.db${end}`));
    expect(await (await shells({}, { folder })).runtime.prune({ maxBytes: 0 })).toHaveLength(3);
    await runtime.agents.remove('first');
    await runtime.deleteSession(all[2].id);
    expect(left()).toEqual([true, true, true]);
    await runtime.deleteSession(all[0].id);
    expect(left()).toEqual([false, true, true]);
    await runtime.prune({ maxBytes: 0 });
    expect(left()).toEqual([false, false, true]);
    await runtime.agents.remove('second');
    expect(left()).toEqual([false, false, false]);
  });

  test("a stored agent's home there goes with the agent, though only a deleted session named that machine", async () => {
    const { start, runtime } = await shells({ executor, cwd: '/' });
    await runtime.agents.save({ name: 'roaming', kind: 'shell' });
    const session = await start({ agent: 'roaming' });
    const home = (await session.sh('echo ~')).slice('ok:'.length);
    await session.close();
    await runtime.deleteSession(session.id);
    expect(isFarFolder(home)).toBe(true);
    await runtime.agents.remove('roaming');
    expect(isFarFolder(home)).toBe(false);
  });

  test.each([':memory:', false])('with the store %s, a home there ends with the runtime', async (store) => {
    const { start, runtime } = await shells({ executor, cwd: '/' }, { store });
    const home = (await (await start({ seed: { secret: 'made-up' } })).sh('echo ~')).slice('ok:'.length);
    expect(isFarFolder(home)).toBe(true);
    await runtime.close();
    expect(isFarFolder(home)).toBe(false);
  });

  test("the host's own home is no choice of a home there", async () => {
    const usersHome = scratch();
    vi.stubEnv('HOME', usersHome);
    mkdirSync(join(usersHome, '.shell'));
    const own = ['.shell/login', '.gitconfig'].map((name) => join(usersHome, name));
    for (const file of own) writeFileSync(file, 'mine');
    const { start, runtime } = await shells({ executor, cwd: '/', env: { HOME: usersHome } });
    const homes = [];
    for (const name of ['first', 'second']) await runtime.agents.save({ name, kind: 'shell' });
    for (const more of [{}, { agent: 'first' }, { agent: 'second' }, { copyLogin: true, seed: { '.gitconfig': '' } }]) {
      const session = await start(more);
      homes.push(await session.sh('echo ~'));
      await session.close();
    }
    expect(new Set(homes.filter((home) => home.startsWith(`ok:${sshd.home}`))).size).toBe(4);
    expect(own.map((file) => readFileSync(file, 'utf8'))).toEqual(['mine', 'mine']);
  });

  test('a host that is killed in a start leaves no worktree, branch or home, and one killed later leaves them', async () => {
    const cwd = farFolder();
    sshd.sh('cd "$1"; git init -q; git -c user.name=T -c user.email=t@example.test commit -qm x --allow-empty', cwd);
    const seed = `seed-${folders}`;
    const options = { executor, cwd, workspace: { type: 'worktree', branch: 'fix' }, seed: { [seed]: '' } };
    const look = 'git -C "$1" branch --list fix; find "$2" -name "$3" -printf seed; ls -A "$2/../tmp/reins-$(id -u)"';
    const left = () => sshd.sh(`${look}; true`, cwd, sshd.home, seed);
    await dieInStart({}, options);
    await eventually(left).toBe('');
    const { host, answer } = await doomedHost(options, 'pwd | base64 -w0');
    host.kill('SIGKILL');
    await eventually(left).toBe('+ fix\nseed');
    sshd.sh(
      'git -C "$1" worktree remove "$2"',
      cwd,
      Buffer.from(answer.slice('ok:'.length), 'base64').toString().slice(0, -1),
    );
  });

  test('a session sleeps unless a command has left a process', async () => {
    const { start } = await shells({ executor, cwd: farFolder() }, { limits: { idleMs: 1500 } });
    const busy = await start();
    await busy.sh('sleep 600 > /dev/null 2>&1 &');
    const quiet = await start();
    await quiet.sh('true');
    await firstOf(quiet.events({ after: 'now' }), 'session.asleep');
    expect([busy.status.state, await quiet.sh('echo awake')]).toEqual(['idle', 'ok:awake']);
  });

  test.each([
    [{ cwd: 'relative' }, 'invalid_options', /as an absolute path/],
    [{ cwd: '/no/such' }, 'invalid_options', /no folder \/no\/such/],
    [{ executable: 'no-such' }, 'not_installed', /no-such was not found on.*get a shell/],
    [{ env: { 'a.b': 'c' } }, 'unsupported', /cannot set the variable "a.b"/],
  ])('%j is refused with its cause', async (options, code, message) => {
    const { start } = await shells({ executor, cwd: '/' });
    expect(await failure(start(options))).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(farTemp()).toBe('');
  });
});

test.each(['close', 'cut'])(
  'a link that is %s retires the session, and the far side cleans up by itself',
  async (fault) => {
    const way = await cable();
    const session = await (
      await shells({ executor: way.executor, cwd: farFolder(), timeouts: { close: 1000 } })
    ).start();
    const { command, count } = litter();
    await session.sh(command);
    const turn = await session.send('sleep 600');
    await firstOf(turn.events(), 'turn.started');
    await eventually(count).toBe(3);
    way[fault]();
    expect((await turn.outcome()).error).toMatchObject({ code: 'crashed', uncertain: true });
    await eventually(() => [count(), farTemp(), session.status.state]).toEqual([0, '', 'retired']);
  },
);

test('ports are reached in both directions over ssh, and a kind that needs one is refused behind a prefix', async () => {
  const { start, hosts, runtime } = await shells({ executor: sshd.executor, cwd: '/' });
  await start();
  const server = createServer((socket) => socket.end('Hello')).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const roundTrip = await hosts[0].reachPort(await hosts[0].offerPort(server.address().port));
  expect(roundTrip).not.toBe(server.address().port);
  expect(await text(connect(roundTrip, '127.0.0.1'))).toBe('Hello');
  const refused = runtime.startSession({
    agent: 'opencode',
    cwd: '/',
    executor: sshd.prefixed,
    executable: '/no/such',
  });
  expect(await failure(refused)).toMatchObject({ code: 'unsupported', message: expect.stringMatching(/needs a port/) });
});

test.each([
  ['nobody listens', async () => ({ port: await freePort() }), /Connection refused/],
  ['the key is wrong', () => ({ identityFile: '/dev/null' }), /Permission denied/],
  ['the host is unknown', () => ({ options: { UserKnownHostsFile: '/dev/null' } }), /Host key verification failed/],
  ['the name is a flag', () => ({ host: '-oProxyCommand=x' }), /leading dash/],
])('ssh asks nothing and names the cause when %s', async (_, change, message) => {
  const { start, runtime } = await shells({ executor: { ...sshd.executor, ...(await change()) }, cwd: '/' });
  expect((await failure(start())).message).toMatch(message);
  expect(await runtime.listSessions()).toEqual([]);
});

test("a remote executor's settings are stored sealed", async () => {
  const executor = { type: 'command', prefix: [...sshd.prefixed.prefix, 'TOKEN=made-up-token'] };
  const folder = scratch();
  const { start, runtime, store } = await shells({ executor, cwd: '/' }, { folder });
  await start();
  await runtime.close();
  expect(readdirSync(folder)).not.toContain('agents.db-wal');
  expect(readFileSync(store, 'latin1')).not.toContain('made-up-token');
});

test("a port is forwarded without the forwardings in the user's settings", async () => {
  const [configFile, port] = [join(scratch(), 'config'), await freePort()];
  writeFileSync(configFile, `RemoteForward 127.0.0.1:${port} 127.0.0.1:${sshd.executor.port}\n`);
  const { start, hosts } = await shells({ executor: { ...sshd.executor, configFile }, cwd: '/' });
  await start();
  expect(await hosts[0].offerPort(await freePort())).toBeGreaterThan(0);
  await expect(once(connect(port, '127.0.0.1'), 'connect')).rejects.toThrow(/ECONNREFUSED/);
  await expect(hosts[0].offerPort(70_000)).rejects.toThrow(/did not forward/);
});

test("a file that is not private follows the far user's umask", async () => {
  const prefix = [...sshd.prefixed.prefix, 'sh', '-c', 'umask 007; exec "$@"', 'sh'];
  const { start, hosts } = await shells({ executor: { type: 'command', prefix }, cwd: '/' });
  await start();
  const file = join(farFolder(), 'shared');
  await hosts[0].files.write(file, '', 0o666);
  expect(sshd.sh('stat -c %a "$1"', file)).toBe('660\n');
});

test('a session on a machine that is out of reach can be deleted, and the home that stays is named', async () => {
  const wrapper = join(scratch(), 'enter');
  writeFileSync(wrapper, '#!/bin/sh\nexec "$@"\n', { mode: 0o755 });
  const executor = { type: 'command', prefix: [wrapper, ...sshd.prefixed.prefix] };
  const { start, runtime } = await shells({ executor, cwd: '/' });
  const session = await start({ seed: {} });
  await session.close();
  writeFileSync(wrapper, '#!/bin/sh\necho No such container >&2; exit 1\n');
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  await runtime.deleteSession(session.id);
  expect(await runtime.listSessions()).toEqual([]);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/session-\w{12}.*No such container/s), 'ReinsWarning']]);
});
