import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';

export { jobMachine } from './fixtures/job-machine.js';

/** For what another process does, of which only the store tells. */
export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

/** Starts fixtures/workflow-host.js, and gives the function that kills it. */
export function hostInProcess(settings) {
  const script = join(import.meta.dirname, 'fixtures/workflow-host.js');
  const host = fork(script, [JSON.stringify(settings)], { env: { PATH: process.env.PATH }, execArgv: [] });
  onTestFinished(() => host.kill('SIGKILL'));
  return () => host.kill('SIGKILL') && once(host, 'exit');
}

/** The one request in the inbox, once there is one. */
export const inInbox = (runtime) =>
  eventually(async () => {
    const requests = await runtime.listRequests();
    expect(requests).toHaveLength(1);
    return requests[0];
  });

/** Approves the job, and resolves once an agent has the prompt that follows. */
export async function confirm(runtime) {
  await runtime.respond((await inInbox(runtime)).id, { type: 'approve' });
  const { id } = await eventually(async () => {
    const busy = await runtime.listSessions({ state: 'busy' });
    expect(busy).toMatchObject([{ kind: 'scripted' }]);
    return busy[0];
  });
  for await (const { type } of (await runtime.viewSession(id)).events()) if (type === 'turn.started') return;
}
