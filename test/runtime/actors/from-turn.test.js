import { inspect } from 'node:util';
import { ReinsError } from 'agent-reins';
import { fromTurn } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { assign, createActor, SimulatedClock, sendTo, setup, spawnChild, toPromise, waitFor } from 'xstate';
import { z } from 'zod';
import { failure, hung } from '../../support/puppet.js';
import { gate, MAKE } from '../../support/scripted.js';
import { steps } from '../../support/spending.js';
import { childOf, nextEvent, oneStep, requestOf, restartable, running } from './support.js';

const open = (...args) => restartable()(...args);
const ASKING = { prompt: 'Build', permissions: 'allow-reads' };
const USAGE = { inputTokens: 7, outputTokens: 3, cachedInputTokens: 0 };

test('a turn ends with the result of run, parsed by its schema', async () => {
  const { runtime, defaults, agent } = await open(['{"steps":["a"]}']);
  const output = z.object({ steps: z.array(z.string()), risky: z.boolean().default(false) });
  const actor = createActor(oneStep(fromTurn(runtime, { ...defaults, output }), { prompt: 'Plan' })).start();
  expect((await toPromise(actor)).output).toMatchObject({
    status: 'completed',
    output: { steps: ['a'], risky: false },
  });
  expect(agent.prompts).toEqual([expect.stringContaining('Plan')]);
});

test.each([
  ['a failure of the agent', { prompt: 'Go' }, 'rate_limit'],
  ['an unknown option', { prompt: 'Go', modle: 'big' }, 'invalid_options'],
  ['an input with no prompt', {}, 'invalid_options'],
  ['an input that is only text', 'Go', 'invalid_options'],
])('%s reaches onError as a ReinsError', async (_, input, code) => {
  const { runtime, defaults } = await open([{ fail: 'rate_limit' }]);
  const { error } = await toPromise(createActor(oneStep(fromTurn(runtime, defaults), input)).start());
  expect(error).toBeInstanceOf(ReinsError);
  expect(error.code).toBe(code);
});

test('steps share a budget, whose request a machine can answer, and whose end reaches onError', async () => {
  const { runtime, defaults } = await open([steps(9), 'Done.']);
  const logic = fromTurn(runtime, { ...defaults, permissions: 'allow-all' });
  const step = (budget) => toPromise(createActor(oneStep(logic, { prompt: 'Go', budget })).start());
  expect((await step({ id: 'job', tokens: 250 })).error.code).toBe('budget_exceeded');
  const asked = nextEvent(runtime, 'request.created');
  const actor = createActor(logic, { input: { prompt: 'Go', budget: { id: 'job', onExceeded: 'ask' } } }).start();
  actor.send({ type: 'respond', requestId: (await asked).data.id, response: { type: 'approve' } });
  expect((await toPromise(actor)).text).toBe('Done.');
});

test('the input overrides the defaults, and adds to their env', async () => {
  const { runtime, defaults, launches } = await open(['Done.']);
  const logic = fromTurn(runtime, { ...defaults, model: 'small', systemPrompt: 'Be brief.', env: { A: '1' } });
  const input = { prompt: 'Go', model: 'big', systemPrompt: undefined, env: { B: '2' } };
  await toPromise(createActor(logic, { input }).start());
  expect(launches[0].settings).toMatchObject({ model: 'big', systemPrompt: 'Be brief.', env: { A: '1', B: '2' } });
});

test('the snapshot shows the status, the requests and the usage, and the actor emits every event', async () => {
  const { runtime, defaults } = await open([[{ emit: { type: 'usage', data: USAGE } }, MAKE, { text: ['Bu', 'ilt'] }]]);
  const actor = createActor(fromTurn(runtime, defaults), { input: ASKING });
  const types = [];
  actor.on('*', ({ type }) => types.push(type));
  expect(actor.start().getSnapshot().value).toEqual({ active: 'starting' });
  const request = await requestOf(actor);
  expect(actor.getSnapshot()).toMatchObject({ value: { active: 'running' }, context: { usage: USAGE } });
  expect(await runtime.listRequests()).toEqual([request]);
  actor.send({ type: 'respond', requestId: request.id, response: { type: 'approve' } });
  expect((await toPromise(actor)).text).toBe('Built');
  expect(actor.getSnapshot().context.requests).toEqual([]);
  expect(types.filter((type) => /^(turn|message\.delta|agent)/.test(type))).toEqual([
    ...['turn.queued', 'turn.started', 'agent.request', 'agent.requestSettled'],
    ...['message.delta', 'message.delta', 'turn.completed'],
  ]);
});

test('a parent answers one request, and times out another', async () => {
  const { runtime, defaults, agent } = await open([[MAKE, { ...MAKE, action: { type: 'command', command: 'rm x' } }]]);
  const reply = (response) => sendTo('step', ({ context }) => ({ type: 'respond', requestId: context.id, response }));
  const note = assign(({ event }) => ({ id: event.request.id }));
  const isMake = ({ event }) => event.request.action.command === 'make';
  const asked = [
    { guard: isMake, actions: [note, reply({ type: 'approve' })] },
    { target: 'asked', actions: note },
  ];
  const state = {
    initial: 'free',
    states: {
      free: { on: { 'agent.request': asked } },
      asked: { after: { 60000: { target: 'free', actions: reply({ type: 'deny', reason: 'Too late' }) } } },
    },
  };
  const clock = new SimulatedClock();
  const actor = createActor(oneStep(fromTurn(runtime, defaults), ASKING, { state }), { clock }).start();
  await waitFor(actor, (snapshot) => snapshot.matches({ working: 'asked' }));
  clock.increment(60_000);
  await toPromise(actor);
  expect(agent.replies).toEqual([{ type: 'approve' }, { type: 'deny', reason: 'Too late' }]);
});

test('an unsuitable response is refused, and the request still waits', async () => {
  const { runtime, defaults } = await open([MAKE]);
  const actor = createActor(fromTurn(runtime, defaults), { input: ASKING }).start();
  const { id: requestId } = await requestOf(actor);
  const refusal = new Promise((resolve) => actor.on('agent.refused', resolve));
  actor.send({ type: 'respond', requestId, response: { type: 'answer', answers: {} } });
  expect(await refusal).toMatchObject({ command: 'respond', error: { code: 'invalid_response' } });
  expect(await runtime.listRequests()).toHaveLength(1);
  actor.stop();
});

test('an onRequest among the options decides first', async () => {
  const { runtime, defaults, agent } = await open([MAKE]);
  const logic = fromTurn(runtime, { ...defaults, onRequest: () => ({ type: 'approve' }) });
  await toPromise(createActor(logic, { input: ASKING }).start());
  expect(agent.replies).toEqual([{ type: 'approve' }]);
});

test('a steer that comes before the turn runs waits for it', async () => {
  const { step, open: letGo } = gate();
  const { runtime, defaults, agent } = await open([step, 'Steered.']);
  const actor = createActor(fromTurn(runtime, defaults), { input: { prompt: 'Go' } }).start();
  actor.send({ type: 'steer', text: 'Use tabs' });
  await running(actor);
  letGo();
  expect((await toPromise(actor)).text).toBe('Steered.');
  expect(agent.prompts[1]).toContain('Use tabs');
});

test.each([
  ['a running turn', running, 1],
  ['a turn that has not begun', () => {}, 0],
])('cancel fails %s with cancelled', async (_, when, prompts) => {
  const { runtime, defaults, agent, awake } = await open([{ hang: true }]);
  const actor = createActor(fromTurn(runtime, defaults), { input: { prompt: 'Go' } });
  const ended = failure(toPromise(actor));
  await when(actor.start());
  actor.send({ type: 'cancel' });
  expect((await ended).code).toBe('cancelled');
  expect([agent.prompts.length, awake()]).toEqual([prompts, 0]);
});

test('leaving the state cancels the turn, withdraws its request and frees its process', async () => {
  const { runtime, defaults, awake } = await open([MAKE]);
  const actor = createActor(oneStep(fromTurn(runtime, defaults), ASKING)).start();
  await requestOf(childOf(actor));
  const ends = ['turn.cancelled', 'session.closed'].map((type) => nextEvent(runtime, type));
  actor.send({ type: 'leave' });
  await Promise.all(ends);
  expect([await runtime.listRequests(), awake()]).toEqual([[], 0]);
});

test('spawned turns wait in line under the limits', async () => {
  const { step, open: letGo } = gate();
  const { runtime, defaults, agent, awake } = await open(() => step, { limits: { processes: 2 } });
  const machine = setup({ actors: { turn: fromTurn(runtime, defaults) } }).createMachine({
    context: { done: 0 },
    entry: [1, 2, 3, 4, 5].map((n) => spawnChild('turn', { id: `t${n}`, input: { prompt: `Part ${n}` } })),
    on: { 'xstate.done.actor.*': { actions: assign({ done: ({ context }) => context.done + 1 }) } },
  });
  const actor = createActor(machine).start();
  // Each reads the store before it takes its place in line, so any two may be first.
  const starts = Object.values(actor.getSnapshot().children).map((child) => running(child).then(() => child));
  const first = await Promise.race(starts);
  await Promise.race(starts.map((start) => start.then((child) => (child === first ? hung() : child))));
  expect(awake()).toBe(2);
  letGo();
  await waitFor(actor, ({ context }) => context.done === 5);
  expect(agent.prompts).toHaveLength(5);
});

test('a state that is entered again continues a named session once its last turn has stopped', async () => {
  const { runtime, defaults, agent } = await open([{ hang: true }, 'Second.']);
  const state = { on: { again: { target: 'working', reenter: true } } };
  const logic = fromTurn(runtime, { ...defaults, sessionId: 'coder' });
  const actor = createActor(oneStep(logic, { prompt: 'Go' }, { state })).start();
  await running(childOf(actor));
  actor.send({ type: 'again' });
  expect((await toPromise(actor)).output).toMatchObject({ text: 'Second.', sessionId: 'coder' });
  expect(agent.prompts).toEqual(['Go', 'Go']);
});

test('no secret of the input reaches an inspector or a persisted snapshot, which still restores with it', async () => {
  const start = restartable();
  const input = () => ({ prompt: 'Go', auth: { apiKey: 'key-41' }, env: { TOKEN: 'key-42' } });
  const first = await start([{ hang: true }]);
  const seen = [];
  const watch = ({ event, action, snapshot }) => seen.push(inspect([event, action?.params?.input, snapshot?.context]));
  const actor = createActor(oneStep(fromTurn(first.runtime, first.defaults), input), { inspect: watch }).start();
  await running(childOf(actor));
  const persisted = JSON.stringify(actor.getPersistedSnapshot());
  expect([persisted, ...seen].join()).not.toContain('key-4');
  await first.runtime.close();

  const { runtime, defaults, agent, launches } = await start(['Done.']);
  const again = createActor(oneStep(fromTurn(runtime, defaults), input), { snapshot: JSON.parse(persisted) }).start();
  expect((await toPromise(again)).output.text).toBe('Done.');
  expect(agent.prompts).toEqual([expect.stringContaining('interrupted')]);
  expect(launches[0].settings.auth).toEqual({ apiKey: 'key-41' });
});
