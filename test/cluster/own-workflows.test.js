import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { NativeConnection, Worker } from '@temporalio/worker';
import { afterAll, expect, test, vi } from 'vitest';
import { gate } from '../support/scripted.js';
import { scriptedFleet, temporalServer, textOf } from './fleet.js';

const temporal = await temporalServer();
const connection = await NativeConnection.connect({ address: temporal.address });
const own = await Worker.create({
  connection,
  taskQueue: 'own',
  workflowsPath: join(import.meta.dirname, 'own-workflows.js'),
});
const running = own.run();
afterAll(async () => {
  own.shutdown();
  await running;
  await connection.close();
});

const begin = (name, ...args) =>
  temporal.client.workflow.start(name, { taskQueue: 'own', workflowId: randomUUID(), args });
const converse = ({ taskQueue, cwd }, ...turns) =>
  begin('converse', taskQueue, { agent: 'scripted', cwd, id: 'own' }, ...turns);
const untilSent = (worker) => vi.waitFor(() => expect(worker.prompts).toHaveLength(1), { timeout: 30_000 });

test('a workflow gets each outcome, less an answer that it does not want or that is too large', async () => {
  const long = 'hush'.repeat(1 << 17);
  const fleet = await scriptedFleet(temporal, [
    [{ text: ['hush-', 'delta'] }, '{"ok":true}'],
    'hush-answer',
    long,
    { fail: 'overloaded' },
  ]);
  await fleet.worker();
  const output = { type: 'object', properties: { ok: { type: 'boolean' } } };
  const handle = await converse(fleet, ['One', { output }], ['Two', { answer: false }], ['Three'], ['Four']);
  const outcomes = await handle.result();
  expect(outcomes).toMatchObject([
    { status: 'completed', output: { ok: true }, denials: 0 },
    { status: 'completed', omitted: 'unwanted' },
    { status: 'completed', omitted: 'too_large' },
    { status: 'failed', error: { code: 'overloaded' } },
  ]);
  const history = textOf(await temporal.histories(handle.workflowId));
  expect(history).toContain('"ok":true');
  expect(history).not.toContain('hush');
  expect(await (await (await fleet.cluster.session('own')).turn(outcomes[2].turnId)).text()).toBe(long);
  expect(await fleet.runtime.listSessions()).toMatchObject([{ state: 'closed' }]);
});

test('a secret option or a large prompt is refused before it is recorded', async () => {
  const fleet = await scriptedFleet(temporal, []);
  const worker = await fleet.worker();
  const refusal = (words) => ({
    cause: { type: 'ReinsError', details: [{ code: 'invalid_options', message: expect.stringContaining(words) }] },
  });
  const leak = await begin('leak', fleet.taskQueue);
  await expect(leak.result()).rejects.toMatchObject(refusal('"env"'));
  expect(textOf(await temporal.histories(leak.workflowId))).not.toContain('hush');
  await expect((await converse(fleet, ['é'.repeat(140_000)])).result()).rejects.toMatchObject(refusal('256 KiB'));
  expect(worker.prompts).toEqual([]);
});

test('when its worker leaves, the next attempt reports the turn as interrupted and sends nothing', async () => {
  const fleet = await scriptedFleet(temporal, (prompt) => (prompt === 'One' ? gate().step : 'Done'));
  const leaving = await fleet.worker();
  const handle = await converse(fleet, ['One'], ['Two']);
  await untilSent(leaving);
  await leaving.close();
  const staying = await fleet.worker();
  expect(await handle.result()).toMatchObject([{ status: 'interrupted' }, { status: 'completed', text: 'Done' }]);
  expect([leaving.prompts, staying.prompts]).toEqual([['One'], ['Two']]);
});

test('cancelling the workflow cancels its turn', async () => {
  const fleet = await scriptedFleet(temporal, [{ hang: true }]);
  const worker = await fleet.worker();
  const handle = await converse(fleet, ['One', { id: 'one' }], ['Two']);
  await untilSent(worker);
  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ cause: { name: 'CancelledFailure' } });
  expect((await (await (await fleet.cluster.session('own')).turn('one')).outcome()).status).toBe('cancelled');
  expect(worker.prompts).toEqual(['One']);
});
