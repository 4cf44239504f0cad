import { startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createMachine, fromPromise, toPromise } from 'xstate';
import { restartable } from './support.js';

test('a cancelled workflow waits for no timer', async () => {
  const { runtime } = await restartable()();
  (await startWorkflow(runtime, createMachine({ after: { 60000: {} } }), { id: 'w' })).stop();
  const workflow = await runtime.workflow('w');
  expect((await workflow.snapshot()).timers).toHaveLength(1);
  await workflow.cancel();
  expect((await workflow.snapshot()).timers).toEqual([]);
});

test.each([
  ['Broke', { message: 'Broke' }],
  [{ status: 503 }, { message: '{"status":503}' }],
  [
    { message: 'Broke', code: 'E_OWN', detail: 1 },
    { message: 'Broke', code: 'E_OWN' },
  ],
])('the error of a workflow that threw %j has a message', async (thrown, error) => {
  const { runtime } = await restartable()();
  const machine = createMachine({ invoke: { src: fromPromise(() => Promise.reject(thrown)) } });
  await expect(startWorkflow(runtime, machine, { id: 'w' }).then(toPromise)).rejects.toEqual(thrown);
  expect((await (await runtime.workflow('w')).snapshot()).error).toEqual(error);
});
