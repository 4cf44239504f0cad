import { fromAsk, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createMachine, setup, spawnChild } from 'xstate';
import { scripted } from '../../support/scripted.js';

test('each step names the state that began it: by an invoke, through a child machine, or by a spawn', async () => {
  const { runtime } = await scripted([]);
  const asking = setup({ actors: { ask: fromAsk(runtime) } });
  const ask = (id) => ({ id, src: 'ask', input: { title: id } });
  const child = asking.createMachine({ invoke: ask('inner') });
  const machine = asking.createMachine({
    id: 'job',
    type: 'parallel',
    entry: spawnChild('ask', ask('spawned')),
    states: {
      left: { initial: 'deep', states: { unused: { invoke: ask('own') }, deep: { invoke: ask('own') } } },
      right: { id: 'named', invoke: { id: 'child', src: child } },
    },
  });
  await startWorkflow(runtime, machine, { id: 'w' });
  const steps = await (await runtime.workflow('w')).steps();
  expect(Object.fromEntries(steps.map(({ sessionId, stateId }) => [sessionId, stateId]))).toEqual({
    'w:spawned:1': 'job',
    'w:own:1': 'job.left.deep',
    'w:child:1:inner:1': 'named',
  });
  expect(await runtime.listWorkflows({ sessionId: 'w:own:1' })).toMatchObject([{ id: 'w' }]);
  expect(await runtime.listWorkflows({ sessionId: 'other' })).toEqual([]);
});

test('the stored chart follows the code, and the same code commits nothing', async () => {
  const { runtime } = await scripted([]);
  const carryOn = async (states) => {
    const machine = createMachine({ id: 'job', initial: 'first', states });
    (await startWorkflow(runtime, machine, { id: 'w' })).stop();
    const view = await runtime.workflow('w');
    return { version: (await view.info()).version, ...(await view.chart()) };
  };
  const before = await carryOn({ first: {} });
  expect(await carryOn({ first: {} })).toEqual(before);
  expect((await carryOn({ first: { on: { go: 'second' } }, second: {} })).transitions).toEqual([
    { source: 'job.first', targets: ['job.second'], label: 'go' },
  ]);
});
