import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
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

test("the library's worker logs no warning either, with Temporal's own logger", async () => {
  const program = `
    import { createRuntime } from 'agent-reins';
    import { startWorker } from 'agent-reins/temporal';
    const worker = await startWorker(await createRuntime({ store: process.argv[1] }), { address: process.argv[2] });
    await worker.close();`;
  const HOME = scratch();
  const args = ['--input-type=module', '--eval', program, join(HOME, 'a.db'), address];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: checkout, env: { HOME } });
  expect(stdout + stderr).toMatch(/STOPPED/);
  expect(stdout + stderr).not.toMatch(/\[(WARN|ERROR)\]|Warning/);
});
