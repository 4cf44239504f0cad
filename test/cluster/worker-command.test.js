import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkout } from '../setup/checkout.js';
import { scratch } from '../support/puppet.js';
import { temporalServer } from './fleet.js';

const { address } = await temporalServer();

test('a healthy worker logs no warning from its start to its end', async () => {
  const HOME = scratch();
  const args = [join(checkout, 'dist/bundle/cli.js'), 'worker', '--address', address, '--store', join(HOME, 'a.db')];
  const worker = spawn(process.execPath, args, { env: { HOME, PATH: process.env.PATH } });
  onTestFinished(() => worker.kill('SIGKILL'));
  let output = '';
  for (const stream of [worker.stdout, worker.stderr]) {
    stream.on('data', (text) => {
      output += text;
      if (output.includes('Serving') && !worker.killed) worker.kill();
    });
  }
  expect(await once(worker, 'close')).toEqual([0, null]);
  expect(output).toMatch(/^Serving .*\nDraining .*\n$/);
});
