import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import {
  childrenOf,
  eventually,
  KINDS,
  launch,
  launchFamily,
  scratchFolder,
  shell,
  standInRuntime,
  startSession,
  track,
} from './harness.js';

test.for([
  ['ignores end of input and SIGTERM', 'stubborn'],
  ['exits at end of input', 'polite'],
])('closing a session ends every descendant of an agent that %s', async ([, mode]) => {
  const { session, host } = await startSession();
  const { living } = await launchFamily(host, mode, KINDS);
  await session.close({ force: true });
  expect(living()).toEqual([]);
});

test('descendants end when their agent dies', async () => {
  const { host } = await startSession();
  const { agent, living } = await launchFamily(host, 'stubborn', ['plain', 'wiped', 'session', 'daemon']);
  process.kill(agent.pid, 'SIGKILL');
  await eventually(() => expect(living()).toEqual([]));
});

test('an agent gets end of input, then SIGTERM, before it is killed', async () => {
  const { host } = await startSession({ timeouts: { close: 3_000 } });
  const script = 'trap "echo term" TERM; echo ready; read x; echo eof; while :; do sleep 120 & wait; done';
  const { agent, lines, printed } = await launch(host, shell(script));
  await printed(1);
  await Promise.all([agent.close(), agent.close()]);
  expect(lines).toEqual(['ready', 'eof', 'term']);
  const error = await agent.ended;
  expect(error.message).toContain('SIGKILL');
  await expect(agent.write('late')).rejects.toBe(error);
});

test('an agent that keeps starting unmarked children cannot outrun the kill', async () => {
  const { host, cwd } = await startSession({ timeouts: { close: 200 } });
  const script = 'trap "" TERM; echo ready; for i in $(seq 400); do env -i setsid sleep 120 & sleep 0.002; done; wait';
  const { agent, printed } = await launch(host, shell(script));
  await printed(1);
  await agent.close();
  const inWorkspace = readdirSync('/proc').filter((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === cwd;
    } catch {
      return false;
    }
  });
  expect(track(inWorkspace.map((pid) => `child ${pid}`))()).toEqual([]);
});

test('a close spares a bystander, a sibling program, another session and another runtime', async () => {
  const { start } = await standInRuntime();
  const [mine, neighbour, stranger] = [await start(), await start(), await startSession()];
  const bystander = track([`bystander ${spawn('sleep', ['120'], { cwd: mine.cwd, stdio: 'ignore' }).pid}`]);
  const [first, sibling, ...others] = await Promise.all(
    [mine, mine, neighbour, stranger].map(({ host }) => launchFamily(host, 'stubborn', KINDS)),
  );
  const whole = ['agent', ...KINDS].sort();

  await first.agent.close();
  expect([first.living(), sibling.living()]).toEqual([[], whole]);
  await mine.session.close({ force: true });
  expect([sibling, ...others].map(({ living }) => living())).toEqual([[], whole, whole]);
  await mine.runtime.close();
  expect(others.map(({ living }) => living())).toEqual([[], whole]);
  expect(bystander()).toEqual(['bystander']);
});

test("a server that runs a job with the agent's environment loses only that job", async () => {
  const { session, host } = await startSession();
  const [mark] = await (await launch(host, shell('env | grep ^AGENT_REINS_OWNER_; read x'))).printed(1);
  const script = 'env "$0" sh -c \'echo "job $$"; exec sleep 120\' & exec sleep 120';
  const server = spawn('sh', ['-c', script, mark], { detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  const job = await new Promise((resolve) => server.stdout.once('data', (line) => resolve(String(line).trim())));
  const living = track([`server ${server.pid}`, job]);
  await session.close({ force: true });
  expect(living()).toEqual(['server']);
});

test('a program runs in the workspace, with the given variables and the marker alone', async () => {
  const { host, cwd } = await startSession();
  const { agent, printed } = await launch(host, { ...shell('pwd; read x'), env: { GIVEN: 'yes' } });
  expect(await printed(1)).toEqual([cwd]);
  const variables = readFileSync(`/proc/${agent.pid}/environ`, 'utf8').split('\0');
  expect(variables.filter((variable) => !variable.startsWith('AGENT_REINS_OWNER_'))).toEqual(['GIVEN=yes', '']);
});

test('a temporary folder is private, and goes with its session', async () => {
  const { session, host } = await startSession();
  const folder = await host.tempDir();
  writeFileSync(join(folder, 'settings.json'), '{}');
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  await session.close({ force: true });
  expect(existsSync(folder)).toBe(false);
});

test('a start that fails leaves no process and no folder', async () => {
  let folder;
  let living;
  const start = startSession({}, async (host) => {
    folder = await host.tempDir();
    ({ living } = await launchFamily(host, 'stubborn', KINDS));
    throw new Error('no handshake');
  });
  await expect(start).rejects.toThrow('no handshake');
  await eventually(() => expect([living(), existsSync(folder)]).toEqual([[], false]));
});

test('calls that race with a close, or follow it, leave nothing behind', async () => {
  const { session, host } = await startSession();
  const temp = scratchFolder();
  vi.stubEnv('TMPDIR', temp);
  onTestFinished(() => vi.unstubAllEnvs());
  const both = () => Promise.allSettled([host.tempDir(), launch(host, { command: 'sleep', args: ['121'] })]);

  const racing = [both()];
  let closed = false;
  void session.close({ force: true }).then(() => {
    closed = true;
  });
  while (!closed) {
    if (racing.length < 20) racing.push(both());
    await new Promise(setImmediate);
  }
  await Promise.all(racing);
  expect((await both()).map(({ reason }) => reason?.code)).toEqual(['session_closed', 'session_closed']);
  const left = readdirSync(temp, { recursive: true }).filter((path) => path !== `reins-${process.getuid()}`);
  expect([left, childrenOf(process.pid, 'sleep\x00121')]).toEqual([[], []]);
});

test('no temporary folder is made behind a link that has the name of their root', async () => {
  const { host } = await startSession();
  const [temp, elsewhere] = [scratchFolder(), scratchFolder()];
  symlinkSync(elsewhere, `${temp}/reins-${process.getuid()}`);
  vi.stubEnv('TMPDIR', temp);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(host.tempDir()).rejects.toThrow('is not a folder of your own');
  expect(readdirSync(elsewhere)).toEqual([]);
});
