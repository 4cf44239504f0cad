import { effectKey, fromAsk, fromTurn, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import {
  assign,
  createMachine,
  fromPromise,
  raise,
  sendTo,
  setup,
  spawnChild,
  stopChild,
  toPromise,
  waitFor,
} from 'xstate';
import { collect, failure, settle } from '../../support/puppet.js';
import { MAKE } from '../../support/scripted.js';
import { outsider } from '../../support/stores.js';
import { childOf, nextEvent, oneStep, requestOf, restartable, running } from './support.js';

const HOUR = 3_600_000;
const ASKING = { prompt: 'Build', permissions: 'allow-reads' };

const job = ({ runtime, defaults }, input = { prompt: 'Go' }, config = {}) =>
  startWorkflow(runtime, oneStep(fromTurn(runtime, defaults), input, config), { id: 'w' });

function loop({ runtime, defaults }, options) {
  const machine = setup({ actors: { turn: fromTurn(runtime, defaults) } }).createMachine({
    context: { ids: [] },
    initial: 'round',
    output: ({ context }) => context.ids,
    states: {
      round: {
        invoke: {
          id: 'work',
          src: 'turn',
          input: ({ context }) => ({ prompt: `Round ${context.ids.length + 1}` }),
          onDone: {
            target: 'check',
            actions: assign({ ids: ({ context, event }) => [...context.ids, event.output.sessionId] }),
          },
        },
      },
      check: { always: [{ guard: ({ context }) => context.ids.length < 3, target: 'round' }, 'over'] },
      over: { type: 'final' },
    },
  });
  return startWorkflow(runtime, machine, { id: 'w', ...options });
}

test('the same call starts a workflow, carries it on, and gives its output', async () => {
  const start = restartable();
  const first = await start(['One.', { hang: true }]);
  const actor = await loop(first);
  await waitFor(actor, ({ context }) => context.ids.length === 1);
  await running(childOf(actor, 'work'));
  await first.runtime.close();
  expect(actor.getSnapshot().status).toBe('stopped');

  const second = await start(['Two.', 'Three.']);
  const ids = ['w:work:1', 'w:work:2', 'w:work:3'];
  expect(await toPromise(await loop(second))).toEqual(ids);
  expect(second.agent.prompts).toEqual([expect.stringMatching(/interrupted.*Round 2/s), 'Round 3']);
  expect(second.launches[0].host.resume).toBeDefined();
  expect(await toPromise(await loop(second))).toEqual(ids);
  expect(second.launches).toHaveLength(2);
  expect(await second.runtime.listWorkflows()).toMatchObject([
    { id: 'w', status: 'completed', state: 'over', live: false },
  ]);
});

test('stopping the actor suspends the workflow and frees its process', async () => {
  const host = await restartable()([{ hang: true }, 'Done.']);
  const actor = await job(host);
  await running(childOf(actor));
  const interrupted = nextEvent(host.runtime, 'turn.interrupted');
  actor.stop();
  const again = await job(host);
  await interrupted;
  expect((await toPromise(again)).output.text).toBe('Done.');
  expect(host.awake()).toBe(0);
});

test('a drain lets the turn end, and its result is there for the next owner', async () => {
  const start = restartable();
  let finish;
  const first = await start([[{ until: new Promise((resolve) => (finish = resolve)) }, 'Done.']]);
  await running(childOf(await job(first)));
  const drained = first.runtime.drain();
  finish();
  await drained;
  const second = await start();
  expect((await toPromise(await job(second))).output.text).toBe('Done.');
  expect(second.launches).toEqual([]);
});

test('a request waits through restarts, and the parent hears of it once', async () => {
  const start = restartable();
  const state = { on: { 'agent.request': { actions: assign({ asked: ({ context }) => (context.asked ?? 0) + 1 }) } } };
  const first = await start([MAKE]);
  const request = await requestOf(childOf(await job(first, ASKING, { state })));
  await first.runtime.close();

  const second = await start([[MAKE, 'Built.']]);
  const actor = await job(second, ASKING, { state });
  expect((await requestOf(childOf(actor))).id).toBe(request.id);
  childOf(actor).send({ type: 'respond', requestId: request.id, response: { type: 'approve' } });
  expect(await toPromise(actor)).toMatchObject({ asked: 1, output: { text: 'Built.' } });
});

test('a response that was committed, and not yet given, is given after the restart', async () => {
  const start = restartable();
  const approve = sendTo('step', ({ event }) => ({
    type: 'respond',
    requestId: event.id,
    response: { type: 'approve' },
  }));
  const config = { state: { on: { approve: { actions: approve } } } };
  const first = await start([MAKE]);
  const actor = await job(first, ASKING, config);
  const { id } = await requestOf(childOf(actor));
  actor.send({ type: 'approve', id });
  await first.runtime.close();
  const second = await start([[MAKE, 'Built.']]);
  expect((await toPromise(await job(second, ASKING, config))).output.text).toBe('Built.');
});

test('leaving a state whose request is parked takes that out of the inbox', async () => {
  const start = restartable();
  const first = await start([MAKE]);
  await requestOf(childOf(await job(first, ASKING)));
  await first.runtime.close();
  const second = await start();
  const actor = await job(second, ASKING);
  actor.send({ type: 'leave' });
  await toPromise(actor);
  expect([await second.runtime.listRequests(), second.agent.prompts]).toEqual([[], []]);
});

test.each([
  ['keeps its deadline', 40, 20],
  ['that fell due meanwhile fires at once', 90, 0],
])('a timer %s', async (_, minutesAtRestart, minutesLeft) => {
  const start = restartable();
  const machine = createMachine({ initial: 'a', states: { a: { after: { [HOUR]: 'b' } }, b: {} } });
  const first = await start();
  await startWorkflow(first.runtime, machine, { id: 'w' });
  await first.runtime.close();
  const { runtime, clock } = await start();
  clock.suspend(minutesAtRestart * 60_000);
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  if (minutesLeft > 0) await clock.advance(minutesLeft * 60_000 - 1);
  expect(actor.getSnapshot().value).toBe('a');
  await clock.advance(1);
  expect(actor.getSnapshot().value).toBe('b');
});

test('timers that fell due meanwhile fire in the order of their deadlines', async () => {
  const start = restartable();
  const job = { after: { [2 * HOUR]: 'late' }, initial: 'a', states: { a: { after: { [HOUR]: '#early' } } } };
  const machine = createMachine({ initial: 'job', states: { job, early: { id: 'early' }, late: {} } });
  const first = await start();
  await startWorkflow(first.runtime, machine, { id: 'w' });
  await first.runtime.close();
  const { runtime, clock } = await start();
  clock.suspend(3 * HOUR);
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  await clock.advance(0);
  expect(actor.getSnapshot().value).toBe('early');
});

test('a timer counts the time for which the computer sleeps, and can be longer than Node allows', async () => {
  const { runtime, clock } = await restartable()();
  const machine = createMachine({ initial: 'a', states: { a: { after: { [1000 * HOUR]: 'b' } }, b: {} } });
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  await clock.advance(60_000);
  expect(actor.getSnapshot().value).toBe('a');
  clock.suspend(1000 * HOUR);
  await clock.advance(60_000);
  expect(actor.getSnapshot().value).toBe('b');
});

test('child machines, spawned actors, references to them and delayed events all come back', async () => {
  const start = restartable();
  const worker = createMachine({
    context: ({ input }) => input,
    after: {
      [HOUR]: {
        actions: sendTo(
          ({ context }) => context.boss,
          ({ context }) => ({ type: 'report', n: context.n }),
        ),
      },
    },
  });
  const hire = (n) => spawnChild('worker', { input: ({ self }) => ({ n, boss: self }) });
  const machine = setup({ actors: { worker } }).createMachine({
    context: ({ spawn, self }) => ({ reports: [], kept: spawn('worker', { input: { n: 0, boss: self } }) }),
    entry: [hire(1), hire(2), raise({ type: 'report', n: 3 }, { delay: 2 * HOUR })],
    on: { report: { actions: assign({ reports: ({ context, event }) => [...context.reports, event.n] }) } },
  });
  const first = await start();
  await startWorkflow(first.runtime, machine, { id: 'w' });
  await first.runtime.close();
  const { runtime, clock } = await start();
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  await clock.advance(2 * HOUR);
  const { reports, kept } = actor.getSnapshot().context;
  expect([reports.toSorted(), kept.getSnapshot().context.n]).toEqual([[0, 1, 2, 3], 0]);
});

test("a user's own actor runs again with the same key, and has a new one in each round", async () => {
  const start = restartable();
  const keys = [];
  const push = fromPromise(({ self }) =>
    keys.push(effectKey(self)) === 1 ? new Promise(() => {}) : Promise.resolve(),
  );
  const machine = createMachine({
    id: 'job',
    initial: 'pushing',
    states: { pushing: { invoke: { src: push, onDone: 'pushed' } }, pushed: { on: { again: 'pushing' } } },
  });
  const first = await start();
  await startWorkflow(first.runtime, machine, { id: 'w' });
  await first.runtime.close();
  const actor = await startWorkflow((await start()).runtime, machine, { id: 'w' });
  await waitFor(actor, ({ value }) => value === 'pushed');
  actor.send({ type: 'again' });
  await waitFor(actor, ({ value }) => value === 'pushed');
  expect(keys).toEqual(['w:0.job.pushing:1', 'w:0.job.pushing:1', 'w:0.job.pushing:2']);
});

test('ever new ids of spawned actors do not grow the snapshot, and an id that comes back has a new key', async () => {
  const start = restartable();
  const keys = [];
  const idOf = ({ event }) => event.id;
  const job = fromPromise(async ({ self }) => void keys.push(effectKey(self)));
  const machine = setup({ actors: { job } }).createMachine({
    on: { hire: { actions: spawnChild('job', { id: idOf }) }, fire: { actions: stopChild(idOf) } },
  });
  const { runtime } = await start();
  const query = await outsider(start.store);
  const sizes = [];
  for (const prefix of ['a', 'b', 'a']) {
    const actor = await startWorkflow(runtime, machine, { id: 'w' });
    for (let n = 100; n < 400; n++) for (const type of ['hire', 'fire']) actor.send({ type, id: prefix + n });
    await settle();
    await toPromise(actor.stop());
    sizes.push((await query('select snapshot from workflows'))[0].snapshot.length);
  }
  expect([new Set(sizes).size, new Set(keys).size]).toEqual([1, 900]);
});

test('timers that are due together share a commit', async () => {
  const { runtime, clock } = await restartable()();
  const machine = createMachine({
    context: { ticks: 0 },
    entry: Array.from({ length: 50 }, (_, n) => raise({ type: 'tick' }, { delay: HOUR + n })),
    on: { tick: { actions: assign({ ticks: ({ context }) => context.ticks + 1 }) } },
  });
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  clock.suspend(2 * HOUR);
  await clock.advance(60_000);
  expect([actor.getSnapshot().context.ticks, (await runtime.listWorkflows())[0].version]).toEqual([50, 2]);
});

test('a workflow has one owner, and another runtime can list it, watch it and send it events', async () => {
  const start = restartable();
  const machine = createMachine({
    id: 'tally',
    context: { total: 0 },
    initial: 'counting',
    states: {
      counting: {
        on: { add: { actions: assign({ total: ({ context, event }) => context.total + event.n }) }, end: 'over' },
      },
      over: { type: 'final' },
    },
  });
  const [first, { runtime: other }] = [await start(), await start()];
  const actor = await startWorkflow(first.runtime, machine, { id: 'w', owner: 'ada' });
  for (const runtime of [first.runtime, other])
    expect((await failure(startWorkflow(runtime, machine, { id: 'w' }))).code).toBe('workflow_owned');
  const listed = { machine: 'tally', state: 'counting', owner: 'ada', live: true, heldBy: { pid: process.pid } };
  expect(await other.listWorkflows({ owner: 'ada', status: 'active' })).toMatchObject([listed]);
  expect(await other.listWorkflows({ owner: 'bob' })).toEqual([]);

  const view = await other.workflow('w');
  const seen = collect(view.watch());
  await view.send({ type: 'add', n: 1 });
  await waitFor(actor, ({ context }) => context.total === 1);
  await first.runtime.close();
  await view.send({ type: 'add', n: 10 });
  await view.send({ type: 'end' });
  await toPromise(await startWorkflow(other, machine, { id: 'w' }));
  expect(await view.snapshot()).toEqual({ value: 'over', context: { total: 11 }, timers: [] });
  expect([(await seen)[0].status, (await seen).at(-1).status]).toEqual(['active', 'completed']);
  expect((await failure(view.send({ type: 'end' }))).code).toBe('workflow_ended');
});

test.each([{ type: 'xstate.done.actor.step' }, { type: 'agent.turn.done' }, { type: 'go', at: new Date() }, 'go'])(
  'the event %o cannot be sent from outside',
  async (event) => {
    const { runtime } = await restartable()();
    await startWorkflow(runtime, createMachine({}), { id: 'w' });
    expect((await failure((await runtime.workflow('w')).send(event))).code).toBe('invalid_options');
  },
);

test.each(['its owner', 'another runtime', 'another runtime while it is suspended'])(
  'a cancel by %s ends a workflow for good, with its turn and its requests',
  async (who) => {
    const start = restartable();
    const run = ({ runtime, defaults }) => {
      const invoke = [
        { id: 'step', src: fromTurn(runtime, defaults), input: ASKING },
        { id: 'ask', src: fromAsk(runtime), input: { title: 'Go?' } },
      ];
      return startWorkflow(runtime, createMachine({ invoke }), { id: 'w' });
    };
    const [first, second] = [await start([MAKE]), await start()];
    const actor = await run(first);
    const ended = toPromise(actor).catch(({ code }) => code);
    await Promise.all(['step', 'ask'].map((id) => requestOf(childOf(actor, id))));
    const closed = nextEvent(first.runtime, 'session.closed');
    if (who.endsWith('suspended')) await first.runtime.close();
    const view = await (who === 'its owner' ? first : second).runtime.workflow('w');
    expect([await view.cancel(), await view.cancel()]).toEqual([true, false]);
    await closed;
    expect(await ended).toBe(who.endsWith('suspended') ? undefined : 'cancelled');
    expect([await second.runtime.listRequests(), first.awake()]).toEqual([[], 0]);
    expect((await failure(toPromise(await run(second)))).code).toBe('cancelled');
    expect([(await view.info()).status, second.launches]).toEqual(['cancelled', []]);
  },
);

test('the owner hears of a cancel even if the workflow is deleted at once', async () => {
  const start = restartable();
  const [first, second] = [await start(), await start()];
  const ended = failure(toPromise(await startWorkflow(first.runtime, createMachine({}), { id: 'w' })));
  const view = await second.runtime.workflow('w');
  await view.cancel();
  await view.delete();
  expect((await ended).code).toBe('cancelled');
});

test('steps that are left just before a stop are cancelled, not suspended', async () => {
  const { runtime, defaults } = await restartable()([MAKE]);
  const invoke = [
    { id: 'step', src: fromTurn(runtime, defaults), input: ASKING },
    { id: 'ask', src: fromAsk(runtime), input: { title: 'Go?' } },
  ];
  const machine = createMachine({ initial: 'a', states: { a: { invoke, on: { leave: 'b' } }, b: {} } });
  const actor = await startWorkflow(runtime, machine, { id: 'w' });
  await Promise.all(['step', 'ask'].map((id) => requestOf(childOf(actor, id))));
  const closed = nextEvent(runtime, 'session.closed');
  actor.send({ type: 'leave' });
  await Promise.all([closed, toPromise(actor.stop())]);
  expect(await runtime.listRequests()).toEqual([]);
});

test('a failure that the machine does not handle is stored, and the same call gives it again', async () => {
  const { runtime, defaults, agent } = await restartable()([{ fail: 'usage_limit' }]);
  const machine = createMachine({ invoke: { src: fromTurn(runtime, defaults), input: { prompt: 'Go' } } });
  for (const _ of [1, 2]) {
    expect((await failure(toPromise(await startWorkflow(runtime, machine, { id: 'w' })))).code).toBe('usage_limit');
  }
  const view = await runtime.workflow('w');
  expect([(await view.info()).status, (await view.snapshot()).error.code]).toEqual(['failed', 'usage_limit']);
  expect(agent.prompts).toHaveLength(1);
});

test("an active workflow's sessions are not pruned, and a deleted workflow's id starts afresh", async () => {
  const host = await restartable()(['One.', 'Two.', { hang: true }, 'Three.', 'A.', 'B.', 'C.']);
  const actor = await loop(host);
  await waitFor(actor, ({ context }) => context.ids.length === 2);
  await running(childOf(actor, 'work'));
  actor.stop();
  const view = await host.runtime.workflow('w');
  expect(await host.runtime.prune({ maxBytes: 0 })).toEqual([]);
  expect((await failure(view.delete())).code).toBe('conflict');
  await toPromise(await loop(host));
  expect((await view.steps()).map(({ sessionId }) => sessionId)).toEqual(['w:work:1', 'w:work:2', 'w:work:3']);
  await view.delete();
  expect(await host.runtime.listWorkflows()).toEqual([]);
  expect(await toPromise(await loop(host))).toEqual(['w~1:work:1', 'w~1:work:2', 'w~1:work:3']);
  expect(await host.runtime.prune({ maxBytes: 0 })).toHaveLength(6);
});

test('turns have the owner of their workflow, and ids of any length', async () => {
  const host = await restartable()(() => 'Done.');
  const ids = await toPromise(await loop(host, { id: 'é:'.repeat(100), owner: 'ada' }));
  expect((await host.runtime.listSessions({ owner: 'ada' })).map(({ id }) => id).toSorted()).toEqual(ids.toSorted());
  expect(new Set(ids).size).toBe(3);
});
