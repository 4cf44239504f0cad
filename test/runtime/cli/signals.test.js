import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/real-agent.js';
import { reinsHost } from './reins.js';

const CTRL_C = '\x03';

/** Options that put a script in front of `claude` on the PATH. */
function standingIn(host, script) {
  host.write('bin/claude', `#!/bin/sh\necho $$ > '${host.root}/pid'\n${script}\n`, 0o755);
  return { env: { PATH: `${host.root}/bin:/usr/bin:/bin` } };
}

const noted = (host) => standingIn(host, `exec '${host.options().executable}' "$@"`);
const signalAgent = (host, signal) => process.kill(Number(host.read('pid')), signal);

test('Ctrl-C cancels a running turn', async () => {
  const host = await reinsHost({ script: [{ text: 'Half', end: 'hang' }] });
  const run = host.run(['Go'], { terminal: true });
  await run.shows('Half');
  run.type(CTRL_C);
  expect(await run.done).toMatchObject({ code: 130, text: expect.stringContaining('Cancelled after') });
  expect((await host.stored()).slice(-2)).toEqual(['turn.cancelled', 'session.closed']);
});

test('Ctrl-C at an approval cancels the turn and runs nothing', async () => {
  const host = await reinsHost({ script: [call('Bash', { command: 'touch made' })] });
  const run = host.run(['Go'], { terminal: true });
  await run.shows('Allow?');
  run.type(`y${CTRL_C}`);
  expect([(await run.done).code, existsSync(join(host.cwd, 'made'))]).toEqual([130, false]);
  expect(await host.stored()).toContain('turn.cancelled');
});

test('Ctrl-C during startup ends the agent and stores nothing', async () => {
  const host = await reinsHost();
  // The real CLI cannot be held in its handshake. This one never answers, and sends its host the signal.
  const { code, stderr } = await host.run(['Go'], standingIn(host, 'kill -INT $PPID; exec cat > /dev/null')).done;
  expect({ code, stderr }).toEqual({ code: 130, stderr: expect.stringMatching(/^Cancelling.*\n$/) });
  expect(() => signalAgent(host, 0)).toThrow('ESRCH');
  expect(await host.stored()).toEqual([]);
});

test('a second Ctrl-C closes an agent that does not stop', async () => {
  const host = await reinsHost({ script: [{ text: 'Half', end: 'hang' }] });
  const run = host.run(['Go'], { ...noted(host), terminal: true });
  await run.shows('Half');
  signalAgent(host, 'SIGSTOP');
  run.type(CTRL_C);
  await run.shows('Ctrl-C again');
  run.type(CTRL_C);
  expect((await run.done).code).toBe(130);
  expect(() => signalAgent(host, 0)).toThrow('ESRCH');
  expect((await host.stored()).slice(-2)).toEqual(['turn.interrupted', 'session.closed']);
});

test.each([
  ['SIGTERM', 143],
  ['SIGHUP', 129],
])('%s interrupts the turn, ends the agent and closes the session', async (signal, code) => {
  const host = await reinsHost({ script: [{ hang: true }] });
  const run = host.run(['Go'], noted(host));
  await host.model.nextRequest();
  run.child.kill(signal);
  expect((await run.done).code).toBe(code);
  expect(() => signalAgent(host, 0)).toThrow('ESRCH');
  expect((await host.stored()).slice(-2)).toEqual(['turn.interrupted', 'session.closed']);
});

test('an agent that dies at an approval closes the prompt and fails the command', async () => {
  const host = await reinsHost({ script: [call('Bash', { command: 'touch made' })] });
  const run = host.run(['Go'], { ...noted(host), terminal: true });
  await run.shows('Allow?');
  signalAgent(host, 'SIGKILL');
  const { code, text } = await run.done;
  expect(code).toBe(1);
  expect(text).toMatch(/\[y\/s\/n\] \n\nFailed after[\s\S]*error: .*SIGKILL[\s\S]*may have acted/);
});
