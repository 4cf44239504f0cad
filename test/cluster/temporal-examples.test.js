import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { blocksOf, CLUSTER_PAGE } from '../docs/blocks.js';
import { checkout } from '../setup/checkout.js';
import { offlineHost } from '../setup/offline-host.js';
import { SEAL_KEY, temporalServer } from './fleet.js';
import { startPostgres } from './postgres-server.js';

const [{ url }, { address, client }] = [await startPostgres(), await temporalServer()];

test("the manual's client, machine, worker and workflow run as written", { timeout: 180_000 }, async () => {
  const blocks = blocksOf(CLUSTER_PAGE);
  expect(blocks).toHaveLength(4);
  const host = await offlineHost({
    script: () => 'Scripted.',
    files: { 'workspace/package.json': { type: 'module' } },
  });
  mkdirSync(join(host.cwd, 'node_modules'));
  symlinkSync(checkout, join(host.cwd, 'node_modules/agent-reins'));
  for (const name of ['@temporalio', 'xstate'])
    symlinkSync(join(checkout, 'node_modules', name), join(host.cwd, 'node_modules', name));
  const [asking, machine, serving, workflowsPath] = blocks.map(({ code }, index) =>
    host.write(`workspace/example-${index}.js`, code),
  );
  const env = { REINS_DATABASE_URL: url, REINS_SEAL_KEY: SEAL_KEY, TEMPORAL_ADDRESS: address };

  const worker = host.launch([process.execPath, serving], { env });
  await worker.shows('Ready');
  expect(await host.launch([process.execPath, asking], { env }).done).toMatchObject({ code: 0, text: 'Scripted.' });
  expect(await host.launch([process.execPath, machine], { env }).done).toMatchObject({ code: 0, text: 'Scripted.\n' });

  const connection = await NativeConnection.connect({ address });
  onTestFinished(() => connection.close());
  const own = await Worker.create({ connection, taskQueue: 'own', workflowsPath });
  const review = () => client.workflow.execute('review', { taskQueue: 'own', workflowId: 'review', args: [host.cwd] });
  expect(await own.runUntil(review)).toBe('Scripted.');

  worker.child.kill('SIGTERM');
  const { code, text } = await worker.done;
  expect(code, text).toBe(0);
});
