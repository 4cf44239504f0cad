import { execFile, spawn } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import {
  childrenOf,
  eventually,
  family,
  fixture,
  KINDS,
  launch,
  launchFamily,
  scratchFolder,
  shell,
  standInRuntime,
  startSession,
  track,
} from './harness.js';

const watchdogsOf = (pid) => childrenOf(pid, 'reins-watchdog');

/** Runs a host in a process group of its own, until its agent has printed `count` lines of "name pid". */
async function startHost({ command, args }, count) {
  const cwd = scratchFolder();
  const temp = join(cwd, 'tëmp $HOME \\ "folder"');
  mkdirSync(temp);
  const host = spawn(process.execPath, [fixture('host.js'), command, ...args], {
    cwd,
    env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: temp },
    detached: true,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  track([`host ${host.pid}`]);
  const lines = [];
  for await (const line of createInterface(host.stdout)) if (lines.push(line) > count) break;
  const folder = lines.shift().slice('folder '.length);
  expect(existsSync(folder)).toBe(true);
  const living = track([...lines, `watchdog ${watchdogsOf(host.pid)[0]}`]);
  const cleared = () => eventually(() => expect([living(), existsSync(folder)]).toEqual([[], false]));
  return { pid: host.pid, cwd, cleared };
}

test.for([
  ['SIGKILL', 'the host', 1],
  ['SIGKILL', "the host's process group", -1],
  ['SIGINT', "the host's process group", -1],
])('%s to %s leaves nothing of its own, and spares all else', async ([signal, , sign]) => {
  const stranger = await launchFamily((await startSession()).host, 'polite', ['daemon']);
  const bystander = track([`bystander ${spawn('sleep', ['120'], { stdio: 'ignore' }).pid}`]);
  const host = await startHost(family('stubborn', KINDS), KINDS.length + 1);
  process.kill(sign * host.pid, signal);
  await host.cleared();
  expect([stranger.living(), bystander()]).toEqual([['agent', 'daemon'], ['bystander']]);
});

test('descendants end with the host even if their agent exits first', async () => {
  const host = await startHost(family('polite', ['plain', 'wiped', 'session', 'daemon']), 5);
  process.kill(host.pid, 'SIGKILL');
  await host.cleared();
});

test('an agent that has dropped the marker still ends with the host', async () => {
  const { command, args } = family('stubborn', ['plain', 'session']);
  const host = await startHost({ command: 'env', args: ['-i', command, ...args] }, 3);
  process.kill(host.pid, 'SIGKILL');
  await host.cleared();
});

test('an agent whose host has died is asked to stop before it is killed', async () => {
  const script = 'trap ": > asked" TERM; echo "agent $$"; while :; do sleep 120 & wait; done';
  const host = await startHost(shell(script), 1);
  process.kill(host.pid, 'SIGKILL');
  await host.cleared();
  expect(existsSync(join(host.cwd, 'asked'))).toBe(true);
});

test('a watchdog that is killed is replaced by one that knows all it knew', async () => {
  const host = await startHost(family('stubborn', KINDS), KINDS.length + 1);
  const [first] = watchdogsOf(host.pid);
  process.kill(first, 'SIGKILL');
  await eventually(() => expect(watchdogsOf(host.pid).filter((pid) => pid !== first)).toHaveLength(1));
  process.kill(host.pid, 'SIGKILL');
  await host.cleared();
});

test('a runtime has one watchdog, from its first program until it closes', async () => {
  const { runtime, start } = await standInRuntime();
  const sessions = [await start(), await start()];
  expect(watchdogsOf(process.pid)).toEqual([]);
  for (const { host } of sessions) await launch(host, { command: 'cat' });
  expect(watchdogsOf(process.pid)).toHaveLength(1);
  await runtime.close();
  expect(watchdogsOf(process.pid)).toEqual([]);
});

test('the watchdog does not keep its host alive', async () => {
  const cwd = scratchFolder();
  const options = { cwd, env: { HOME: cwd }, timeout: 20_000 };
  const { stdout } = await promisify(execFile)(process.execPath, [fixture('idle-host.js')], options);
  expect(stdout).toContain('reins-');
  await eventually(() => expect(existsSync(stdout.trim())).toBe(false));
});

test("a runtime inside an agent passes on the outer marker, so its agents' daemons end with the outer session", async () => {
  const { session, host, cwd } = await startSession();
  const { command, args } = family('stubborn', ['daemon']);
  const { agent, printed } = await launch(host, {
    command: process.execPath,
    args: [fixture('host.js'), command, ...args],
    env: { PATH: process.env.PATH, HOME: cwd, TMPDIR: cwd },
  });
  const living = track((await printed(3)).slice(1));
  // With the inner watchdog stopped, only the outer runtime can end them.
  process.kill(watchdogsOf(agent.pid)[0], 'SIGSTOP');
  await session.close({ force: true });
  expect(living()).toEqual([]);
});
