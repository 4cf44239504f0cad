import { once } from 'node:events';
import { fromSession, fromTurn, startWorkflow } from 'agent-reins/actors';
import { expect, test, vi } from 'vitest';
import { assign, createMachine, emit, fromCallback, fromPromise, sendTo, spawnChild, toPromise, waitFor } from 'xstate';
import { broken, failure, faultyStore, settle } from '../../support/puppet.js';
import { gate } from '../../support/scripted.js';
import { outsider } from '../../support/stores.js';
import { childOf, oneStep, restartable, running } from './support.js';

/** A runtime whose commits of workflows go through `faults.save`, if that is set. */
async function withFaults(start, script) {
  const { store, real, faults } = await faultyStore(start.store);
  const own =
    (name) =>
    (...args) =>
      (faults[name] ?? real.workflows[name]).apply(real.workflows, args);
  faults.workflows = new Proxy(
    {},
    { get: (_, name) => (name === 'save' ? own(name) : (...args) => real.workflows[name](...args)) },
  );
  return { ...(await start(script, { store })), faults, real };
}

function effectful(effects) {
  const listener = fromCallback(({ receive }) => {
    effects.push('started');
    receive(({ type }) => effects.push(type));
    return () => effects.push('stopped');
  });
  return createMachine({
    initial: 'a',
    states: {
      a: { on: { go: 'b' } },
      b: {
        entry: [() => effects.push('action'), emit({ type: 'emitted' })],
        invoke: { id: 'listener', src: listener },
        exit: sendTo('listener', { type: 'goodbye' }),
        on: { go: 'c' },
      },
      c: { type: 'final' },
    },
  });
}

test('no effect runs and no subscriber hears of a snapshot until it is committed, however long the store fails', async () => {
  const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, clock, faults } = await withFaults(restartable());
  const effects = [];
  const actor = await startWorkflow(runtime, effectful(effects), { id: 'w' });
  actor.on('emitted', ({ type }) => effects.push(type));
  actor.subscribe(({ value }) => effects.push(value));
  faults.save = broken;
  actor.send({ type: 'go' });
  await clock.advance(5000);
  expect([actor.getSnapshot().value, effects, warnings.mock.calls.length]).toEqual(['b', [], 1]);
  faults.save = undefined;
  await clock.advance(1000);
  expect(effects).toEqual(['action', 'emitted', 'started', 'b']);
  actor.send({ type: 'go' });
  await toPromise(actor);
  expect(effects.slice(4)).toEqual(['goodbye', 'stopped', 'c']);
});

test('a finished turn whose result was never committed gives that result, and sends no prompt', async () => {
  const start = restartable();
  const run = ({ runtime, defaults }) =>
    startWorkflow(runtime, oneStep(fromTurn(runtime, defaults), { prompt: 'Go' }), { id: 'w' });
  const first = await withFaults(start, ['Done.']);
  const actor = await run(first);
  const ended = failure(toPromise(actor));
  first.faults.save = broken;
  await waitFor(childOf(actor), ({ status }) => status === 'done');
  await first.runtime.close();
  expect((await ended).code).toBe('store');
  const second = await start();
  expect((await toPromise(await run(second))).output.text).toBe('Done.');
  expect(second.launches).toEqual([]);
});

test('the last commit waits for the store like any other', async () => {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, clock, faults } = await withFaults(restartable());
  const actor = await startWorkflow(runtime, effectful([]), { id: 'w' });
  faults.save = broken;
  for (const _ of [1, 2]) actor.send({ type: 'go' });
  await clock.advance(5000);
  faults.save = undefined;
  await Promise.all([toPromise(actor), clock.advance(1000)]);
  expect(await runtime.listWorkflows()).toMatchObject([{ status: 'completed' }]);
});

test.each([
  ['turn', fromTurn, { prompt: 'Go' }],
  ['session', fromSession, {}],
])('a %s waits while the last owner of its workflow is still taking its start back', async (_, from, input) => {
  const start = restartable();
  const run = ({ runtime, defaults }) => startWorkflow(runtime, oneStep(from(runtime, defaults), input), { id: 'w' });
  const [opening, undoing] = [gate(), gate()];
  const { store, real, faults } = await faultyStore(start.store);
  faults.release = (...args) => undoing.step.until.then(() => real.release(...args));
  const open = (_, { signal }) => (opening.open() ?? once(signal, 'abort')).then(broken);
  const first = await start([], { store, adapter: { open } });
  const actor = await run(first);
  await opening.step.until;
  const stopped = toPromise(actor);
  const closed = first.runtime.close();
  await stopped;

  const second = await start([{ hang: true }]);
  const child = childOf(await run(second));
  await waitFor(child, ({ value }) => value === 'blocked');
  undoing.open();
  await closed;
  await second.clock.advance(500);
  await waitFor(child, (snapshot) => snapshot.matches('open') || snapshot.matches({ active: 'running' }));
  expect(second.launches).toHaveLength(1);
});

test('a start that cannot be stored fails, and leaves nothing', async () => {
  const { runtime, faults } = await withFaults(restartable());
  const effects = [];
  faults.save = broken;
  const machine = createMachine({ entry: () => effects.push('action') });
  expect((await failure(startWorkflow(runtime, machine, { id: 'w' }))).code).toBe('store');
  const needsInput = createMachine({ context: ({ input }) => ({ task: input.task }) });
  expect(await failure(startWorkflow(runtime, needsInput, { id: 'w' }))).toBeInstanceOf(TypeError);
  expect([effects, await runtime.listWorkflows()]).toEqual([[], []]);
});

test("a stale owner's commit is refused, and its effects never run", async () => {
  const start = restartable();
  const { runtime } = await start();
  const effects = [];
  const actor = await startWorkflow(runtime, effectful(effects), { id: 'w' });
  await (await outsider(start.store))("update workflows set claim = 'another'");
  actor.send({ type: 'go' });
  expect((await failure(toPromise(actor))).code).toBe('workflow_owned');
  expect([effects, (await runtime.listWorkflows())[0].state]).toEqual([[], 'a']);
});

const circular = {};
circular.self = circular;

test.each([
  [{ due: new Date() }, 'context.value.due is an instance of Date'],
  [[1, new Map()], 'context.value[1] is an instance of Map'],
  [{ 'a b': () => {} }, 'context.value["a b"] is a function'],
  [10n, 'context.value is a bigint'],
  [Number.NaN, 'context.value is NaN'],
  [[undefined], 'context.value[0] is undefined'],
  [circular, 'context.value.self is a reference to an object that contains it'],
])('context that JSON cannot hold is refused by its path: %#', async (value, words) => {
  const { runtime } = await restartable()();
  const machine = createMachine({
    context: ({ input }) => ({ value: input }),
    on: { set: { actions: assign({ value: ({ event }) => event.value }) } },
  });
  const refusal = { code: 'invalid_options', message: expect.stringContaining(words) };
  expect(await failure(startWorkflow(runtime, machine, { id: 'w', input: value }))).toMatchObject(refusal);
  const actor = await startWorkflow(runtime, machine, { id: 'w', input: 'safe' });
  actor.send({ type: 'set', value });
  expect(await failure(toPromise(actor))).toMatchObject(refusal);
  expect((await startWorkflow(runtime, machine, { id: 'w' })).getSnapshot().context).toEqual({ value: 'safe' });
});

test('a ReinsError and any text come back from the store as they were', async () => {
  const { runtime, defaults } = await restartable()([{ fail: 'overloaded' }]);
  const context = JSON.parse('{"text":"\\u0000\\ud800","__proto__":{"a":1}}');
  const machine = oneStep(fromTurn(runtime, defaults), { prompt: 'Go' }, { root: { context: { kept: context } } });
  const output = await toPromise(await startWorkflow(runtime, machine, { id: 'w' }));
  const stored = await toPromise(await startWorkflow(runtime, machine, { id: 'w' }));
  expect([stored.error.constructor, JSON.stringify(stored)]).toEqual([
    output.error.constructor,
    JSON.stringify(output),
  ]);
});

test('data that looks like a stored actor or error stays data', async () => {
  const { runtime } = await restartable()();
  const context = {
    ours: [{ reins$$actor: 1 }, { reins$$error: true, reins$$$error: 2 }],
    theirs: { xstate$$type: 1, id: 'a' },
    alike: { system: 'a', getSnapshot: 'b', send: 'c' },
  };
  const machine = createMachine({ context });
  (await startWorkflow(runtime, machine, { id: 'w' })).stop();
  expect((await startWorkflow(runtime, machine, { id: 'w' })).getSnapshot().context).toEqual(context);
});

test('a commit that was stored although it failed is overwritten, even by the snapshot before it', async () => {
  vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime, clock, faults, real } = await withFaults(restartable());
  const machine = createMachine({ initial: 'a', states: { a: { on: { go: 'b' } }, b: { on: { go: 'a' } } } });
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  faults.save = (...args) => real.workflows.save(...args).then(broken);
  actor.send({ type: 'go' });
  await clock.advance(0);
  faults.save = undefined;
  actor.send({ type: 'go' });
  await clock.advance(1000);
  expect(await runtime.listWorkflows()).toMatchObject([{ state: 'a' }]);
});

test('an actor that is spawned from inline logic is refused, with the way to name it', async () => {
  const { runtime } = await restartable()();
  const machine = createMachine({ entry: spawnChild(fromPromise(async () => {})) });
  expect((await failure(startWorkflow(runtime, machine, { id: 'w' }))).message).toContain('setup({ actors })');
});

test.each([
  ['an action', () => expect.fail('Boom')],
  ['an assign', assign(() => expect.fail('Boom'))],
])('%s that throws fails the workflow, and ends its turn', async (_, actions) => {
  const { runtime, defaults } = await restartable()([{ hang: true }]);
  const machine = oneStep(fromTurn(runtime, defaults), { prompt: 'Go' }, { state: { on: { boom: { actions } } } });
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  await running(childOf(actor));
  const turn = await (await runtime.viewSession('w:step:1')).turn('w:step:1');
  actor.send({ type: 'boom' });
  expect((await failure(toPromise(actor))).message).toBe('Boom');
  expect((await turn.outcome()).status).toBe('cancelled');
  expect((await (await runtime.workflow('w')).snapshot()).error).toEqual({ message: 'Boom' });
});

test('a failure that no subscriber handles is a warning, and does not end the process', async () => {
  const warnings = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const { runtime } = await restartable()();
  (await startWorkflow(runtime, createMachine({}), { id: 'w' })).subscribe(() => {});
  await (await runtime.workflow('w')).cancel();
  await runtime.close();
  await settle();
  expect(warnings.mock.calls).toEqual([[expect.stringContaining('cancelled'), { code: 'REINS_WORKFLOW' }]]);
});

test('the secrets of an input are stored only sealed, and are there after a restart', async () => {
  const start = restartable();
  const secrets = { auth: { apiKey: 'key-41' }, env: { TOKEN: 'key-42', HOME: undefined } };
  const input = ({ event }) => ({ prompt: 'Go', ...event.input });
  const run = ({ runtime, defaults }, given) =>
    startWorkflow(runtime, oneStep(fromTurn(runtime, defaults), input), { id: 'w', input: given });
  const first = await start();
  (await run(first, secrets)).stop();
  await first.runtime.close();
  const rows = await (await outsider(start.store))('select * from workflows');
  expect(JSON.stringify(rows)).toMatch(/^(?!.*key-4).*"sealed":"v1/s);

  const second = await start(['Done.']);
  await toPromise(await run(second));
  expect(second.launches[0].settings).toMatchObject({ auth: secrets.auth, env: { TOKEN: 'key-42' } });
  expect(second.launches[0].settings.env.HOME).toBeUndefined();
});

test('a function in an input is taken from the code after a restart, or refused at once if it could not be', async () => {
  const start = restartable();
  const onRequest = () => ({ type: 'answer', answers: { q: 'Yes' } });
  const run = ({ runtime, defaults }, id, input) =>
    startWorkflow(runtime, oneStep(fromTurn(runtime, defaults), input), { id, input: {} });
  const first = await start([{ hang: true }]);
  await running(childOf(await run(first, 'w', () => ({ prompt: 'Go', onRequest }))));
  const refused = await run(first, 'other', ({ event }) => ({ prompt: event.input.prompt ?? 'Go', onRequest }));
  expect((await toPromise(refused)).error.message).toContain('"onRequest" in the input of "step" cannot be stored');
  await first.runtime.close();
  const second = await start([{ question: 'Sure?' }]);
  await toPromise(await run(second, 'w', () => ({ prompt: 'Go', onRequest })));
  expect(second.agent.replies).toEqual([{ type: 'answer', answers: { q: 'Yes' } }]);
});

test("a turn's step copies the workflow's context only to commit it", async () => {
  const { runtime, defaults } = await restartable()(['Done.']);
  const get = vi.fn(() => 'Long.');
  const notes = Object.defineProperty({}, 'text', { enumerable: true, get });
  const machine = oneStep(fromTurn(runtime, defaults), { prompt: 'Go' }, { root: { context: { notes }, output: {} } });
  await toPromise(await startWorkflow(runtime, machine, { id: 'w' }));
  const [{ version }] = await runtime.listWorkflows();
  expect(get).toHaveBeenCalledTimes(version);
});
