import { fromAsk, fromSession, fromTurn, startWorkflow } from 'agent-reins/actors';
import { describe, expect, test } from 'vitest';
import { assign, createMachine, forwardTo, sendTo, toPromise, waitFor } from 'xstate';
import { z } from 'zod';
import { gate, MAKE } from '../../support/scripted.js';
import { childOf, nextEvent, oneStep, requestOf, restartable, running } from './support.js';

const HOUR = 3_600_000;
const APPROVE = { type: 'approve' };
const ASKING = { prompt: 'Build', permissions: 'allow-reads' };

const note = (read) => ({
  actions: assign({ heard: ({ context, event }) => [...context.heard, read(event)] }),
});
const heard = async (actor, count) =>
  (await waitFor(actor, ({ context }) => context.heard.length >= count)).context.heard;
const run = (host, machineOf) => startWorkflow(host.runtime, machineOf(host), { id: 'w' });

/** A runtime that starts at an hour of the day. */
async function at(start, hours, script) {
  const host = await start(script);
  host.clock.suspend(hours * HOUR);
  return host;
}

async function respondAll({ runtime }, response = APPROVE) {
  for (const { id } of await runtime.listRequests()) await runtime.respond(id, response);
}

describe.each([
  ['in time', 1, ['arrived', 'timer']],
  ['too late', 3, ['timer', 'arrived']],
])('what arrives %s while a workflow is suspended keeps its place beside an overdue timer', (_, hours, order) => {
  const arrived = note(() => 'arrived');
  const timed = (config) =>
    createMachine({ context: { heard: [] }, after: { [2 * HOUR]: note(() => 'timer') }, ...config });

  async function carryOn(start, machineOf, script) {
    const host = await at(start, 4, script);
    const { runtime, clock } = host;
    // The clock favours the wrong order: it fires what is due at the first chance, or never.
    const inspect = () => hours === 1 && queueMicrotask(() => clock.tick(clock.monotonic()));
    const actor = await startWorkflow(runtime, machineOf(host), { id: 'w', inspect });
    expect(await heard(actor, 2)).toEqual(order);
  }

  test('the answer to an ask', async () => {
    const start = restartable();
    const machineOf = ({ runtime }) =>
      timed({ invoke: { id: 'step', src: fromAsk(runtime), input: { title: 'Go?' }, onDone: arrived } });
    const first = await start();
    await requestOf(childOf(await run(first, machineOf)));
    await first.runtime.close();
    await respondAll(await at(start, hours));
    await carryOn(start, machineOf);
  });

  test.each([
    ['approve', {}, { 'agent.requestSettled': arrived }],
    ['cancel', { onError: arrived }, {}],
  ])("the response %s to an agent's request", async (type, ends, on) => {
    const start = restartable();
    const machineOf = ({ runtime, defaults }) =>
      timed({
        invoke: { id: 'step', src: fromTurn(runtime, defaults), input: ASKING, ...ends },
        on,
      });
    const first = await start([MAKE]);
    await requestOf(childOf(await run(first, machineOf)));
    await first.runtime.close();
    await respondAll(await at(start, hours), { type });
    await carryOn(start, machineOf, [{ hang: true }]);
  });

  test.each([
    ['a turn', fromTurn, { prompt: 'Go' }, []],
    ["a session's prompt", fromSession, {}, sendTo('step', { type: 'send', prompt: 'Go' })],
  ])('the result of %s', async (_, from, input, entry) => {
    const start = restartable();
    const machineOf = ({ runtime, defaults }) =>
      timed({
        invoke: { id: 'step', src: from(runtime, defaults), input, onDone: arrived },
        initial: 'working',
        states: { working: { entry, on: { 'agent.turn.done': arrived } } },
      });
    const { step, open } = gate();
    const first = await start([[step, 'Done.']]);
    const started = nextEvent(first.runtime, 'turn.started');
    const actor = await run(first, machineOf);
    await started;
    const drained = first.runtime.drain();
    await toPromise(actor);
    first.clock.suspend(hours * HOUR);
    open();
    await drained;
    await carryOn(start, machineOf);
  });

  test('an event from outside', async () => {
    const start = restartable();
    const machineOf = () => timed({ on: { go: arrived } });
    const first = await start();
    await run(first, machineOf);
    await first.runtime.close();
    await (await (await at(start, hours)).runtime.workflow('w')).send({ type: 'go' });
    await carryOn(start, machineOf);
  });
});

describe('a steer that was committed', () => {
  const machineOf = ({ runtime, defaults }) => {
    const refused = note(({ command, error }) => [command, error.code, error.uncertain]);
    const on = { steer: { actions: forwardTo('step') }, 'agent.refused': refused };
    return oneStep(fromTurn(runtime, defaults), ASKING, { state: { on }, root: { context: { heard: [] } } });
  };

  test('is refused as uncertain if its turn was interrupted with no record of it, and is not sent again', async () => {
    const start = restartable();
    const first = await start([{ hang: true }]);
    const actor = await run(first, machineOf);
    await running(childOf(actor));
    actor.send({ type: 'steer', text: 'Use tabs' });
    await first.runtime.close();
    const second = await start(['Done.']);
    expect((await toPromise(await run(second, machineOf))).heard).toEqual([['steer', 'turn_not_running', true]]);
    expect(second.agent.prompts.join()).not.toContain('Use tabs');
  });

  test.each([
    ['works', { hang: true }],
    ['asks', MAKE],
  ])('goes to the next turn if it was held for an agent that %s', async (_, step) => {
    const start = restartable();
    const first = await start([step]);
    const actor = await run(first, machineOf);
    await (step === MAKE ? requestOf : running)(childOf(actor));
    const steered = nextEvent(first.runtime, 'turn.steered');
    actor.send({ type: 'steer', text: 'Use tabs' });
    await steered;
    await first.runtime.close();
    const second = await start(['Done.']);
    await respondAll(second);
    expect((await toPromise(await run(second, machineOf))).heard).toEqual([]);
    expect([...first.agent.prompts, ...second.agent.prompts].join().match(/Use tabs/g)).toHaveLength(1);
  });

  test('reaches a turn that has gone on exactly once', async () => {
    const start = restartable();
    const { step, open } = gate();
    const first = await start([[step, 'Done.'], 'Steered.']);
    const actor = await run(first, machineOf);
    await running(childOf(actor));
    const steered = nextEvent(first.runtime, 'turn.steered');
    actor.send({ type: 'steer', text: 'Use tabs' });
    const drained = first.runtime.drain();
    await toPromise(actor);
    await steered;
    open();
    await drained;
    const again = await run(await start(), machineOf);
    expect(await toPromise(again)).toMatchObject({ heard: [], output: { text: 'Steered.' } });
    expect(first.agent.prompts.join().match(/Use tabs/g)).toHaveLength(1);
  });
});

describe('after a restart a schema keeps its refinements and transforms', () => {
  const Even = z
    .object({ n: z.number() })
    .refine(({ n }) => n % 2 === 0, 'n must be even')
    .transform(({ n }) => n);
  const send = (output) => sendTo('step', { type: 'send', prompt: 'Build', output });
  const typed = (src, input, entry) =>
    createMachine({
      context: { heard: [] },
      invoke: { id: 'step', src, input, onDone: note(({ output }) => output.output), onError: note(codeOf) },
      initial: 'working',
      states: { working: { entry } },
      on: { 'agent.turn.done': note(({ output }) => output.output), 'agent.turn.error': note(codeOf) },
    });
  const codeOf = ({ error }) => error.code;
  const session =
    (more, output = Even) =>
    ({ runtime, defaults }) =>
      typed(fromSession(runtime, { ...defaults, ...more }), { permissions: 'allow-reads' }, send(output));

  async function parked(machineOf) {
    const start = restartable();
    const first = await start([MAKE]);
    await requestOf(childOf(await run(first, machineOf)));
    await first.runtime.close();
    await respondAll(await start());
    return start([[MAKE, '{"n":1}'], '{"n":2}']);
  }

  test.each([
    ['a turn', ({ runtime, defaults }) => typed(fromTurn(runtime, { ...defaults, output: Even }), ASKING)],
    ['a session', session({ schemas: { Even } })],
  ])('so %s asks for a repair', async (_, machineOf) => {
    const host = await parked(machineOf);
    expect(await heard(await run(host, machineOf), 1)).toEqual([2]);
    expect(host.agent.prompts[1]).toContain('n must be even');
  });

  test('and one that has none needs no name', async () => {
    const machineOf = session(
      {},
      z.strictObject({ n: z.int().min(2).describe('A count'), tags: z.array(z.email()).optional() }),
    );
    expect(await heard(await run(await parked(machineOf), machineOf), 1)).toEqual([{ n: 2 }]);
  });

  test.each([
    [
      'a refinement',
      z
        .number()
        .refine((n) => n > 1)
        .describe('A count'),
    ],
    ['a transform', z.number().transform(String).optional()],
    ['a default', z.number().default(2)],
    ['a coercion', z.coerce.number()],
    ['a trim', z.string().trim()],
  ])('so a prompt whose schema has %s, and is not in the defaults, fails at once', async (_, n) => {
    const host = await restartable()(['{"n":2}']);
    expect([await heard(await run(host, session({}, z.object({ n }))), 1), host.agent.prompts]).toEqual([
      ['invalid_options'],
      [],
    ]);
  });

  test('so a prompt whose schema has left the defaults fails', async () => {
    const host = await parked(session({ schemas: { Even } }));
    expect(await heard(await run(host, session()), 1)).toEqual(['invalid_options']);
  });
});
