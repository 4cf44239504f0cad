import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createRuntime } from 'agent-reins';
import { expect, onTestFinished } from 'vitest';
import { scratch } from '../support/puppet.js';
import { shellAgent } from './shell-agent.js';

/** A runtime with the shell agent. `hosts` has the host of each launch, and a started session has `sh(command)`. */
export async function shells(defaults, { folder = scratch(), ...options } = {}) {
  const hosts = [];
  const open = (settings, host) => shellAgent.open(settings, hosts[hosts.push(host) - 1]);
  const storage = { store: join(folder, 'agents.db'), stateDir: join(folder, 'state'), sealKey: '0'.repeat(64) };
  const runtime = await createRuntime({ adapters: [{ ...shellAgent, open }], ...storage, ...options });
  onTestFinished(() => runtime.close());
  const start = async (more) => {
    const session = await runtime.startSession({ agent: 'shell', ...defaults, ...more });
    return Object.assign(session, { sh: async (command) => (await session.send(command)).text() });
  };
  return { runtime, hosts, start, ...storage };
}

/** Runs a command in a host process of its own, behind any `prefix`, and gives that and the answer. */
export async function doomedHost(options, command, prefix = []) {
  const job = JSON.stringify({ stateDir: join(scratch(), 'state'), options, command });
  const [program, ...args] = [...prefix, process.execPath, join(import.meta.dirname, 'doomed-host.js'), job];
  const host = spawn(program, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => host.kill('SIGKILL'));
  const [answer] = await once(createInterface(host.stdout), 'line');
  return { host, answer };
}

let litters = 0;

/** A command that leaves processes with a tag in their command lines: detached, with no environment, and deaf to SIGTERM. */
export function litter() {
  const tag = `600.${process.pid}${++litters}`;
  const quiet = '> /dev/null 2>&1 &';
  const command = `setsid sleep ${tag} ${quiet} env -i sleep ${tag} ${quiet} (trap '' TERM; exec sleep ${tag}) ${quiet}`;
  return { command, count: () => commandLines().filter((line) => line === `sleep\0${tag}\0`).length };
}

/** The command line of every process on this machine. */
export function commandLines() {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      return /^\d+$/.test(pid) ? readFileSync(`/proc/${pid}/cmdline`, 'utf8') : [];
    } catch {
      return [];
    }
  });
}

/** Nothing announces what another process's children do, so this looks repeatedly. */
export const eventually = (look) => expect.poll(look, { timeout: 30_000, interval: 100 });
