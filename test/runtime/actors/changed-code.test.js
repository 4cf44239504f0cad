import { fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createMachine, fromPromise, setup, spawnChild, toPromise } from 'xstate';
import { z } from 'zod';
import { failure } from '../../support/puppet.js';
import { childOf, oneStep, requestOf, restartable, running } from './support.js';

const waiting = (name, state = {}, more = {}) =>
  createMachine({
    id: 'job',
    context: { n: 1 },
    initial: name,
    states: { [name]: state, over: { type: 'final' } },
    ...more,
  });

/** Stores a workflow of one machine, and gives a new runtime on that store. */
async function after(machineOf, ready = () => {}) {
  const start = restartable();
  const first = await start([{ hang: true }]);
  await ready(await startWorkflow(first.runtime, machineOf(first), { id: 'w' }));
  await first.runtime.close();
  return start(['{"ok":true}']);
}

test('a running turn goes on although its prompt, its schema and its options have been reworded', async () => {
  const machineOf = (words) => (host) => {
    const output = z.object({ ok: z.boolean().describe(words) });
    return oneStep(fromTurn(host.runtime, { ...host.defaults, output, systemPrompt: words }), { prompt: words });
  };
  const host = await after(machineOf('Old words'), (actor) => running(childOf(actor)));
  const actor = await startWorkflow(host.runtime, machineOf('New words')(host), { id: 'w' });
  expect((await toPromise(actor)).output.output).toEqual({ ok: true });
  expect(host.agent.prompts).toEqual([expect.stringMatching(/interrupted.*Old words/s)]);
});

const spawning = (name) => setup({ actors: { [name]: createMachine({}) } }).createMachine({ entry: spawnChild(name) });
const invoking = (src) => waiting('a', { invoke: { id: 'child', src } });

test.each([
  ['a state is gone', waiting('old'), waiting('new'), 'the state "old"'],
  ['an inner state is gone', waiting('a', { initial: 'b', states: { b: {} } }), waiting('a'), 'the state "a.b"'],
  ["a child machine's state is gone", invoking(waiting('old')), invoking(waiting('new')), 'the state "old"'],
  ['a spawned actor is gone', spawning('old'), spawning('new'), 'the actor "old"'],
  ['an actor is of another kind', invoking(waiting('a')), invoking(fromPromise(async () => {})), 'another kind'],
  ['the state is now final', waiting('a'), waiting('a', { type: 'final' }), 'now final'],
  ['it is another machine', waiting('a'), waiting('a', {}, { id: 'other' }), 'the machine "job"'],
])('when %s, the error names that and nothing is lost', async (_, before, now, words) => {
  const { runtime } = await after(() => before);
  const stored = await runtime.listWorkflows();
  const error = await failure(startWorkflow(runtime, now, { id: 'w' }));
  expect(error).toMatchObject({ code: 'workflow_changed', message: expect.stringContaining(words) });
  expect(await runtime.listWorkflows()).toEqual(stored);
  expect((await startWorkflow(runtime, before, { id: 'w' })).getSnapshot().status).toBe('active');
});

test('migrate renames a state, whose turn goes on if its invoke has kept its id', async () => {
  const machineOf = (name) => (host) =>
    waiting(name, {
      invoke: { id: 'step', src: fromTurn(host.runtime, host.defaults), input: { prompt: 'Go' }, onDone: 'over' },
    });
  const host = await after(machineOf('old'), (actor) => running(childOf(actor)));
  const migrate = (stored) => ({ ...stored, value: 'new' });
  await toPromise(await startWorkflow(host.runtime, machineOf('new')(host), { id: 'w', migrate }));
  expect(host.agent.prompts).toEqual([expect.stringContaining('interrupted')]);
});

test('migrate is called once for a new version of the machine', async () => {
  const { runtime } = await after(() => waiting('a', {}, { version: '1' }));
  const migrate = (stored) => ({ ...stored, context: { n: stored.context.n + 1 } });
  for (const _ of [1, 2]) {
    const actor = await startWorkflow(runtime, waiting('a', {}, { version: '2' }), { id: 'w', migrate });
    expect(actor.stop().getSnapshot().context).toEqual({ n: 2 });
  }
});

test('an invoke that a state has gained starts, and one that it has lost is withdrawn', async () => {
  const machineOf = (id) => (host) =>
    waiting('a', {
      invoke: { id, src: fromAsk(host.runtime), input: ({ context }) => ({ title: `${id} ${context.n}` }) },
    });
  const host = await after(machineOf('old'), (actor) => requestOf(childOf(actor, 'old')));
  await requestOf(childOf(await startWorkflow(host.runtime, machineOf('new')(host), { id: 'w' }), 'new'));
  expect(await host.runtime.listRequests()).toMatchObject([{ title: 'new 1' }]);
});

test.each([
  ['a new delay counts from the restart', {}, 5000],
  ['a changed delay counts from the entry into its state', { after: { 1000: 'over' } }, 2000],
])('%s', async (_, before, left) => {
  const { runtime, clock } = await after(() => waiting('a', before));
  clock.suspend(3000);
  const actor = await startWorkflow(runtime, waiting('a', { after: { 5000: 'over' } }), { id: 'w' });
  await clock.advance(left - 1);
  expect(actor.getSnapshot().value).toBe('a');
  await clock.advance(1);
  expect(actor.getSnapshot().value).toBe('over');
});

test('a finished workflow gives its output whatever has become of its states', async () => {
  const { runtime } = await after(() => waiting('a', { always: 'over' }, { output: 42 }), toPromise);
  const machine = createMachine({ id: 'job', initial: 'b', states: { b: {} } });
  expect(await toPromise(await startWorkflow(runtime, machine, { id: 'w' }))).toBe(42);
});
