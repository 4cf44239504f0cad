import { spawnSync } from 'node:child_process';
import { createRuntime } from 'agent-reins';
import { openPostgresStore } from 'agent-reins/postgres';
import { onTestFinished } from 'vitest';
import { firstOf, puppet, scratch } from '../support/puppet.js';

/** A runtime with a store of its own on a database, a puppet, and real time. `seen` has all that it publishes. */
export async function hostOn(url, { leaseMs, ...options } = {}) {
  const store = await openPostgresStore(url, { leaseMs });
  const agent = puppet();
  const runtime = await createRuntime({ store, adapters: [agent.adapter], stateDir: scratch(), ...options });
  onTestFinished(() => runtime.close().then(() => store.close()));
  const seen = [];
  runtime.observe().subscribe((event) => seen.push(event));
  const cwd = scratch();
  const start = (more) => runtime.startSession({ agent: 'puppet', cwd, ...more });
  const running = async (more) => {
    const session = await start(more);
    const turn = await session.send('Go', { id: 't' });
    await firstOf(turn.events(), 'turn.started');
    return { session, turn, work: await agent.prompt.next() };
  };
  return { store, runtime, agent, seen, start, running };
}

/** A program that only SIGKILL ends. */
export const STUBBORN = {
  command: 'sh',
  args: ['-c', 'trap "" TERM; exec sleep 600'],
  env: { PATH: '/usr/bin:/bin' },
  onLine() {},
};

export const runs = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout);
