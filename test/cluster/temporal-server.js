import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { freePort } from '../executors/sshd.js';
import { temporalPath } from './install-temporal.js';

/** Starts Temporal's development server on loopback, with its state in memory. `settings` are its dynamic ones. */
export async function startTemporal(settings = {}) {
  if (!existsSync(temporalPath))
    throw new Error('Temporal is not installed. Run: node test/cluster/install-temporal.js');
  const home = mkdtempSync(join(tmpdir(), 'reins-temporal-'));
  const port = await freePort();
  const args = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', `${port}`];
  for (const [name, value] of Object.entries(settings)) args.push('--dynamic-config-value', `${name}=${value}`);
  const server = spawn(temporalPath, args, { env: { HOME: home }, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = once(server, 'close');
  const log = [];
  await new Promise((resolve, reject) => {
    ended.then(() => reject(new Error(`Temporal did not start:\n${log.join('\n')}`)), reject);
    createInterface(server.stderr).on('line', (line) => log.push(line));
    createInterface(server.stdout).on('line', (line) => line.includes(`:${port}`) && resolve());
  });
  return {
    address: `127.0.0.1:${port}`,
    async stop() {
      server.kill('SIGKILL');
      await ended;
      rmSync(home, { recursive: true, force: true });
    },
  };
}
