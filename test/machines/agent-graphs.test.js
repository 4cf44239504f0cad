import { ReinsError } from 'agent-reins';
import {
  fromAsk,
  fromCommit,
  fromExec,
  fromFork,
  fromRewind,
  fromSession,
  fromTurn,
  fromWorktree,
} from 'agent-reins/actors';
import { edgePaths, transitionCoverage, transitionTests } from 'agent-reins/graph';
import { expect, test } from 'vitest';
import { assign, createMachine, enqueueActions, fromPromise, sendTo, setup, spawnChild } from 'xstate';
import { z } from 'zod';
import { scratch } from '../support/puppet.js';
import { commit } from '../support/repository.js';
import { scripted } from '../support/scripted.js';

// `transitionTests` on machines that have our actors.

/** Any use of it fails, so no agent can run. */
const host = new Proxy({}, { has: () => expect.unreachable('A real actor ran.') });
const turn = (output) => fromTurn(host, { agent: 'coder', output });

/** The message of each generated test that fails, by its name. */
function failuresOf(machine, options) {
  const failures = transitionTests(machine, options).flatMap(({ name, run }) => {
    try {
      run();
      return [];
    } catch (error) {
      return [[name, error.message]];
    }
  });
  return Object.fromEntries(failures);
}

/** A machine that invokes one actor as `step`. */
const stepOf = (src, invoke = {}, state = {}, root = {}) =>
  createMachine({
    initial: 'working',
    states: {
      working: { invoke: { id: 'step', src, onDone: 'over', onError: 'over', ...invoke }, ...state },
      over: { type: 'final' },
    },
    ...root,
  });

const eventsOf = (machine, type, options) =>
  edgePaths(machine, options).flatMap(({ steps }) => (steps.at(-1)?.event.type === type ? [steps.at(-1).event] : []));
const outputsOf = (machine) => eventsOf(machine, 'xstate.done.actor.step').map(({ output }) => output);

const Plan = z.object({ summary: z.string(), steps: z.array(z.string()).min(1), risk: z.enum(['low', 'high']) });
const Review = z.object({ accepted: z.boolean(), comments: z.array(z.string()) });
const note = (text) => assign({ log: (scope) => [...scope.context.log, text(scope)] });
const fail = { target: '#ship.failed', actions: assign({ error: ({ event }) => event.error }) };
const worker = (id) => ({
  initial: 'running',
  states: {
    running: {
      invoke: {
        id,
        src: 'work',
        input: ({ context }) => ({ prompt: `${context.plan.summary} ${context.comments.join()}` }),
        onDone: { target: 'finished', actions: note(({ event }) => event.output.text) },
        onError: [{ guard: ({ event: { error } }) => error.retryable && !error.uncertain, target: 'pausing' }, fail],
      },
      on: { hint: { actions: sendTo(id, { type: 'steer', text: 'Hurry.' }) } },
    },
    pausing: { after: { 60000: 'running' } },
    finished: { type: 'final' },
  },
});

const ship = setup({
  actors: { plan: turn(Plan), confirm: fromAsk(host), work: turn(), review: turn(Review) },
  guards: { hasRoundsLeft: ({ context }) => context.round < 3 },
}).createMachine({
  id: 'ship',
  context: () => ({
    plan: null,
    comments: [],
    log: [],
    round: 0,
    tokens: 0,
    error: null,
    startedAt: performance.now(),
  }),
  initial: 'planning',
  states: {
    planning: {
      invoke: {
        id: 'plan',
        src: 'plan',
        onDone: { target: 'planned', actions: assign({ plan: ({ event }) => event.output.output }) },
        onError: fail,
      },
    },
    planned: { always: [{ guard: ({ context }) => context.plan.risk === 'low', target: 'building' }, 'confirming'] },
    confirming: {
      invoke: {
        id: 'confirm',
        src: 'confirm',
        input: ({ context }) => ({ title: 'Go ahead?', body: context.plan.steps.join('\n') }),
        onDone: [
          { guard: ({ event }) => event.output.type === 'approve', target: 'building' },
          { target: 'planning', actions: note(({ event }) => event.output.reason) },
        ],
        onError: fail,
      },
      after: { 86400000: 'failed' },
    },
    building: {
      type: 'parallel',
      entry: assign({ round: ({ context }) => context.round + 1 }),
      states: { code: worker('code'), tests: worker('tests') },
      on: {
        'agent.request': {
          actions: sendTo(
            ({ event }) => event.actorId,
            ({ event }) => ({ type: 'respond', requestId: event.request.id, response: { type: 'deny' } }),
          ),
        },
      },
      after: { 3600000: 'failed' },
      onDone: 'reviewing',
    },
    reviewing: {
      invoke: {
        id: 'review',
        src: 'review',
        onDone: [
          { guard: ({ event }) => event.output.output.accepted, target: 'announcing' },
          {
            guard: 'hasRoundsLeft',
            target: 'building',
            actions: assign(({ context, event: { output } }) => ({
              comments: output.output.comments,
              tokens: context.tokens + output.usage.inputTokens,
            })),
          },
          'failed',
        ],
        onError: fail,
      },
    },
    announcing: {
      entry: spawnChild('work', { id: 'notes', input: { prompt: 'Write the notes.' } }),
      on: { 'xstate.done.actor.notes': 'shipped', 'xstate.error.actor.notes': 'shipped' },
    },
    shipped: { type: 'final' },
    failed: { type: 'final' },
  },
});

test('a plan, a confirmation, parallel agents, timers and a review loop are proved with no option', () => {
  expect(failuresOf(ship)).toEqual({});
  const paths = edgePaths(ship);
  expect(Math.max(...paths.map(({ steps }) => steps.at(-1)?.snapshot.context.round ?? 0))).toBe(3);
  expect(paths.map(({ name }) => name)).toContain('start, plan error rate_limit → failed');
  expect(paths.length).toBeLessThan(1000);
});

test("a turn's samples have the fields of a real result, and real errors", async () => {
  const { run } = await scripted(['{"accepted":true,"comments":[]}']);
  const { nativeId: _, ...real } = await run('Review', { output: Review });
  const machine = stepOf(turn(Review));
  for (const result of outputsOf(machine)) expect(Object.keys(result).sort()).toEqual(Object.keys(real).sort());
  const errors = eventsOf(machine, 'xstate.error.actor.step').map(({ error }) => error);
  expect(errors.every((error) => error instanceof ReinsError)).toBe(true);
  expect(errors).toContainEqual(expect.objectContaining({ code: 'rate_limit', resetsAt: expect.any(Number) }));
  expect(errors).toContainEqual(expect.objectContaining({ code: 'crashed', retryable: true, uncertain: true }));
});

const Tree = z.object({
  name: z.string().min(30).max(40),
  get children() {
    return z.array(Tree);
  },
});
const Wide = z.object({
  ...Object.fromEntries([...'abcdefgh'].map((name) => [name, z.boolean()])),
  verdict: z.enum(['pass', 'fail', 'unsure']),
  score: z.number().int().min(1).max(10),
  share: z.number().gt(0).lt(1),
  when: z.iso.datetime().nullable(),
  contact: z.object({ email: z.email(), site: z.url(), id: z.uuid() }).optional(),
  findings: z.array(
    z.discriminatedUnion('kind', [z.object({ kind: z.literal('bug') }), z.object({ kind: z.literal('nit') })]),
  ),
  pair: z.tuple([z.boolean(), z.string()]),
  counts: z.record(z.string(), z.number()),
  ticket: z
    .string()
    .regex(/^T-\d+$/)
    .meta({ examples: ['T-1'] }),
  tree: Tree,
});

test.each([
  ['a zod schema', Wide],
  ['a JSON Schema', JSON.parse(JSON.stringify(z.toJSONSchema(Wide)))],
])('the answers for %s fit it, and have each of its values', (_, schema) => {
  const answers = outputsOf(stepOf(turn(schema))).map(({ output }) => Wide.parse(output));
  const valuesOf = (read) => new Set(answers.flatMap(read));
  for (const name of 'abcdefgh') expect(valuesOf((answer) => answer[name])).toEqual(new Set([true, false]));
  expect(valuesOf(({ verdict }) => verdict)).toEqual(new Set(['pass', 'fail', 'unsure']));
  expect(valuesOf(({ score }) => score)).toEqual(new Set([1, 10]));
  expect(valuesOf(({ findings }) => findings.map(({ kind }) => kind))).toEqual(new Set(['bug', 'nit']));
  expect(valuesOf(({ findings }) => findings.length)).toEqual(new Set([0, 1, 2]));
  expect(valuesOf(({ when, contact }) => [`when ${!when}`, `contact ${!contact}`]).size).toBe(4);
});

test("the input's schema goes over the default, and an answer is as it parses", () => {
  const output = z.object({ tags: z.string().transform((text) => text.split(' ')), late: z.boolean().default(false) });
  const answers = outputsOf(stepOf(turn(Review), { input: { output } })).map((result) => result.output);
  expect(answers).toEqual([true, false, false].map((late) => ({ tags: ['sample', 'tags'], late })));
});

test("a schema that no generated answer fits asks for a sample, and the user's samples add to the generated ones", () => {
  const picky = stepOf(turn(z.string().refine((text) => text === 'LGTM')));
  expect(() => edgePaths(picky)).toThrow(/schema of "step".*"xstate.done.actor.step"/);
  const events = [{ type: 'xstate.done.actor.step', output: { text: 'LGTM' } }];
  expect(failuresOf(picky, { events })).toEqual({});

  const onDone = [{ guard: ({ event }) => event.output.text === 'LGTM', target: 'over' }, 'over'];
  expect(transitionCoverage(stepOf(turn(), { onDone })).missed).toHaveLength(1);
  expect(transitionCoverage(stepOf(turn(), { onDone }), { events }).missed).toEqual([]);
});

test('each response to an ask is one that the runtime accepts', async () => {
  const { runtime } = await scripted([]);
  const questions = [
    { id: 'db', text: 'Which?', options: ['SQLite', { label: 'PostgreSQL' }] },
    { id: 'os', text: 'Where?', options: ['Linux', 'macOS'], multiple: true },
    { id: 'why', text: 'Why?' },
  ];
  const typesFor = async (input) => {
    const responses = outputsOf(stepOf(fromAsk(host), { input }));
    for (const response of responses) await runtime.respond((await runtime.ask(input)).request.id, response);
    return [...new Set(responses.map(({ type, answers }) => answers?.db ?? type))];
  };
  expect(await typesFor({ title: 'Go?' })).toEqual(['approve', 'deny', 'cancel']);
  expect(await typesFor({ title: 'Choose', questions })).toEqual(['SQLite', 'PostgreSQL', 'deny', 'cancel']);
});

test("a session answers each prompt once, by that prompt's schema, and then closes or is retired", () => {
  const send = (output) => sendTo(({ system }) => system.get('pair'), { type: 'send', prompt: 'Go', output });
  const machine = stepOf(
    fromSession(host, { agent: 'coder' }),
    {
      systemId: 'pair',
      onError: [{ guard: ({ event }) => event.error.code === 'session_retired', target: 'over' }, 'over'],
    },
    {
      initial: 'idle',
      on: { 'agent.turn.error': '.idle', 'agent.refused': {} },
      states: {
        idle: { on: { go: 'planning' } },
        planning: {
          entry: send(Plan),
          on: {
            'agent.turn.done': { guard: ({ event }) => event.output.output.steps.length > 0, target: 'reviewing' },
          },
        },
        reviewing: {
          entry: send(Review),
          on: {
            'agent.turn.done': [
              { guard: ({ event }) => event.output.output.comments.length > 0, target: 'planning' },
              'closing',
            ],
          },
        },
        closing: { entry: sendTo('step', { type: 'close' }) },
      },
    },
  );
  expect(failuresOf(machine)).toEqual({});
  const names = edgePaths(machine).map(({ name }) => name);
  expect(names.filter((name) => /^start, (agent\.turn|go, step done)/.test(name))).toEqual([]);
  expect(outputsOf(machine)[0]).toEqual({ sessionId: expect.any(String), usage: expect.any(Object) });
});

test('a request is settled after it was made, and snapshots are those of the real chart', () => {
  const isSpending = ({ event: { snapshot } }) =>
    snapshot.matches({ active: 'running' }) && snapshot.context.usage.costUsd > 0;
  const machine = stepOf(
    turn(),
    { onSnapshot: { guard: isSpending, target: 'over' } },
    {
      initial: 'calm',
      states: {
        calm: {
          on: {
            'agent.request': [{ guard: ({ event }) => event.request.action?.type === 'edit', target: 'asking' }, {}],
          },
        },
        asking: { on: { 'agent.*': 'calm' } },
      },
    },
  );
  expect(failuresOf(machine)).toEqual({});
  expect(edgePaths(machine).filter(({ name }) => name.startsWith('start, agent.requestSettled'))).toEqual([]);
});

test.each([
  ['ids', (_, step) => spawnChild('work', { id: step })],
  ['no ids', () => spawnChild('work')],
  ['inline logic', (logic) => spawnChild(logic)],
  ['references in context', () => assign({ refs: ({ context, spawn }) => [...context.refs, spawn('work')] })],
])('turns that are spawned for each step of a plan all end, with %s', (_, spawn) => {
  const work = turn();
  const count = { actions: assign({ left: ({ context }) => context.left - 1 }) };
  const fanOut = enqueueActions(({ enqueue, event: { output } }) => {
    enqueue.assign({ left: output.output.steps.length });
    for (const step of output.output.steps) enqueue(spawn(work, step));
  });
  const machine = setup({ actors: { plan: turn(Plan), work } }).createMachine({
    context: { left: 0, refs: [] },
    initial: 'planning',
    states: {
      planning: { invoke: { src: 'plan', onDone: { target: 'working', actions: fanOut }, onError: 'over' } },
      working: {
        always: { guard: ({ context }) => context.left === 0, target: 'over' },
        on: { 'xstate.done.actor.*': count, 'xstate.error.actor.*': count },
      },
      over: { type: 'final' },
    },
  });
  expect(failuresOf(machine)).toEqual({});
  const atOnce = edgePaths(machine).map(({ steps }) => Object.keys(steps[0]?.snapshot.children ?? {}).length);
  expect(Math.max(...atOnce)).toBe(2);
});

const again = assign({ tries: ({ context }) => context.tries + 1 });
const retrying = (onError, state) => stepOf(turn(), { onError }, state, { context: { tries: 0 } });

test('a counter that grows for ever is followed until every transition has fired', () => {
  const retry = { target: 'working', reenter: true, actions: again };
  const machine = retrying([{ guard: ({ context }) => context.tries < 5, ...retry }, retry]);
  expect(failuresOf(machine)).toEqual({});
  expect(() => edgePaths(machine, { view: (context) => context, limit: 500 })).toThrow('more than 500 edges');
});

test('a counter that only enqueueActions reads is followed too', () => {
  const giveUp = enqueueActions(({ context, enqueue }) => context.tries === 3 && enqueue.raise({ type: 'tired' }));
  const machine = retrying({ target: 'working', reenter: true, actions: [again, giveUp] }, { on: { tired: 'over' } });
  expect(failuresOf(machine, { allow: ({ type }) => type !== 'tired' })).toEqual({});
});

test('an actor with no onError is reported, as is an error that no guard takes', () => {
  const heading = "every actor's error is handled";
  expect(failuresOf(stepOf(turn(), { onError: undefined }))).toEqual({
    [heading]: expect.stringMatching(/`onError`:\n {2}"step" in working$/),
  });
  const spawning = stepOf(turn(), {}, { entry: spawnChild(fromAsk(host), { id: 'aside' }) });
  expect(failuresOf(spawning)).toEqual({ [heading]: expect.stringContaining('"aside" in working') });
  expect(failuresOf(stepOf(turn(), { onError: undefined }, { on: { 'xstate.error.*': 'over' } }))).toEqual({});

  const onError = { guard: ({ event }) => event.error.code !== 'auth', target: 'over' };
  expect(Object.keys(failuresOf(stepOf(turn(), { onError })))).toEqual([
    'start, step error auth → working',
    'every declared transition fires',
  ]);
});

const stuckAfter = (src, last = { type: 'final' }) =>
  createMachine({
    initial: 'working',
    states: {
      working: { invoke: { id: 'step', src, onDone: 'over', onError: 'sulking' } },
      sulking: { after: { 10: 'moping' } },
      moping: { on: { poke: 'sulking' } },
      over: last,
    },
  });

test('states from which no final state can be reached are reported, unless the machine has none', () => {
  expect(failuresOf(stuckAfter(turn()))).toEqual({
    'a final state can be reached from every state': expect.stringMatching(
      /:\n {2}sulking, after: start, step error agent_error\n {2}moping, after: .*, after 10$/,
    ),
  });
  expect(failuresOf(stuckAfter(turn(), {}))).toEqual({});
  expect(failuresOf(stuckAfter(turn()), { strict: false })).toEqual({});
});

test('a machine without our actors gets those reports only if it asks', () => {
  const own = fromPromise(async () => {});
  for (const machine of [stuckAfter(own), stepOf(own, { onError: undefined })]) {
    expect(failuresOf(machine)).toEqual({});
    expect(Object.keys(failuresOf(machine, { strict: true }))).toHaveLength(1);
  }
});

test('the samples of the other steps have the fields of their real results', async () => {
  const { runtime, cwd } = await scripted(['Done.'], { stateDir: scratch() });
  commit(cwd, { 'a.txt': 'a' });
  const worktree = await runtime.createWorktree({ cwd });
  const session = await runtime.startSession({ agent: 'scripted', cwd, checkpoints: true });
  const turn = await session.send('Go');
  await turn.outcome();
  const real = [
    [fromWorktree, { ...worktree }],
    [fromExec, await worktree.exec('true')],
    [fromCommit, await worktree.commit('Nothing')],
    [fromRewind, await session.rewind(turn.id, { conversation: false })],
    [fromFork, { sessionId: '' }],
  ];
  const fieldsOf = (result) => Object.keys(JSON.parse(JSON.stringify(result))).sort();
  for (const [logic, result] of real)
    expect(new Set(outputsOf(stepOf(logic(runtime))).map((sample) => fieldsOf(sample).join()))).toEqual(
      new Set([fieldsOf(result).join()]),
    );
  expect(outputsOf(stepOf(fromExec(runtime))).map(({ exitCode }) => exitCode)).toEqual([0, 1]);
});
