import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { scriptedFleet } from './fleet.js';
import { startTemporal } from './temporal-server.js';

test('while Temporal is down a held session takes turns, a start fails, and a worker can still close', {
  timeout: 120_000,
}, async () => {
  const temporal = await startTemporal();
  onTestFinished(temporal.stop);
  const fleet = await scriptedFleet(temporal, () => 'Done');
  const worker = await fleet.worker();
  const session = await fleet.start();
  await temporal.stop();
  const warned = once(process, 'warning');
  expect(await (await session.send('Go')).text()).toBe('Done');
  expect(await warned).toMatchObject([{ code: 'REINS_TEMPORAL' }]);
  await expect(fleet.start()).rejects.toMatchObject({
    code: 'temporal',
    message: expect.stringContaining(temporal.address),
  });
  await worker.close();
  expect(await fleet.runtime.listSessions()).toMatchObject([{ state: 'closed', live: false }]);
});

test('a start that no worker takes fails, and a later worker does not make it up', { timeout: 120_000 }, async () => {
  const temporal = await startTemporal();
  onTestFinished(temporal.stop);
  const fleet = await scriptedFleet(temporal, () => 'Done');
  await expect(fleet.start({ id: 'early', threadId: 'failed' })).rejects.toMatchObject({
    code: 'temporal',
    message: expect.stringContaining(fleet.taskQueue),
  });
  await fleet.worker();
  await fleet.start({ id: 'early', threadId: 'repeated' });
  expect(await fleet.runtime.listSessions()).toMatchObject([{ threadId: 'repeated' }]);
});
