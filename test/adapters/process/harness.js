import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createRuntime } from 'agent-reins';
import { onTestFinished, vi } from 'vitest';
import { standInAdapter } from './fixtures/stand-in-adapter.js';

/** The kinds of descendant in `fixtures/family.sh` that can be traced to a living agent. */
export const KINDS = ['plain', 'wiped', 'session', 'daemon', 'wiped-session'];

export const fixture = (name) => fileURLToPath(new URL(`./fixtures/${name}`, import.meta.url));

/** Waits for something that sends no event, such as the death of a process that is not our child. */
export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 10 });

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'reins-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A runtime that closes with the test. `start` opens a session and returns it with its adapter's `host`. */
export async function standInRuntime() {
  let onOpen;
  const runtime = await createRuntime({ adapters: [standInAdapter((host) => onOpen(host))] });
  onTestFinished(() => runtime.close());

  async function start(options = {}, open = () => {}) {
    const cwd = scratchFolder();
    let host;
    onOpen = (opened) => {
      host = opened;
      return open(host);
    };
    const session = await runtime.startSession({ agent: 'stand-in', cwd, timeouts: { close: 1_000 }, ...options });
    return { runtime, session, host, cwd };
  }
  return { runtime, start };
}

export async function startSession(options, open) {
  return (await standInRuntime()).start(options, open);
}

/** Starts a program. `lines` fills with its output, and `printed(count)` waits for that many lines. */
export async function launch(host, spec) {
  const lines = [];
  const env = { PATH: process.env.PATH };
  const agent = await host.spawn({ args: [], env, onLine: (line) => lines.push(line), ...spec });
  const printed = (count) => vi.waitUntil(() => lines.length >= count && lines, { timeout: 20_000, interval: 5 });
  return { agent, lines, printed };
}

export const shell = (script, ...args) => ({ command: 'sh', args: ['-c', script, 'sh', ...args] });
export const node = (script, ...args) => ({ command: process.execPath, args: ['-e', script, ...args] });
export const family = (mode, kinds) => ({ command: 'sh', args: [fixture('family.sh'), mode, ...kinds] });

/** Starts `fixtures/family.sh` and waits until all of it runs. */
export async function launchFamily(host, mode, kinds) {
  const { agent, printed } = await launch(host, family(mode, kinds));
  return { agent, living: track(await printed(kinds.length + 1)) };
}

/** Takes lines of "name pid", and returns a function that names those still alive. Survivors die with the test. */
export function track(lines) {
  const all = lines
    .map((line) => line.split(' '))
    .map(([name, pid]) => ({ name, pid: Number(pid), start: startOf(pid) }));
  const gone = all.filter(({ start }) => start === undefined);
  const alive = () => all.filter(({ pid, start }) => start !== undefined && startOf(pid) === start);
  onTestFinished(() => {
    for (const { pid } of alive()) process.kill(pid, 'SIGKILL');
  });
  if (gone.length > 0) throw new Error(`Not running: ${gone.map(({ name }) => name)}`);
  return () =>
    alive()
      .map(({ name }) => name)
      .sort();
}

/** When a process started, or nothing if it is dead. */
function startOf(pid) {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return fields[0] === 'Z' ? undefined : fields[19];
  } catch {
    return undefined;
  }
}

/** The pids of the children of `parent` whose command line holds `text`. */
export function childrenOf(parent, text) {
  const children = readFileSync(`/proc/${parent}/task/${parent}/children`, 'utf8').split(' ').filter(Boolean);
  return children.map(Number).filter((pid) => commandOf(pid).includes(text));
}

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}
