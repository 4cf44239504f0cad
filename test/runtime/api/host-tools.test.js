import { createRuntime, tool } from 'agent-reins';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { collectGarbage } from '../../support/collect-garbage.js';
import { firstOf } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';

const input = z.object({ id: z.coerce.number() });
const CALL = { call: 'ticket', input: { id: '7' } };

async function called(definition, { step = CALL, ...options } = {}) {
  const host = await scripted([[step, 'Done.']], {
    tools: { ticket: tool({ description: 'A ticket', input, ...definition }) },
  });
  const session = await host.start({ tools: ['ticket'], permissions: 'allow-all', ...options });
  const turn = await session.send('Go');
  return {
    ...host,
    session,
    turn,
    result: firstOf(turn.events(), 'tool.completed').then(
      ({ data }) => data,
      () => {},
    ),
  };
}

test("a tool gets its parsed input and the session's context, and data goes back as JSON", async () => {
  const { result, session, turn, cwd } = await called(
    { run: (given, { signal, ...context }) => ({ given, ...context }) },
    { owner: 'ann' },
  );
  expect(JSON.parse((await result).output)).toEqual({
    given: { id: 7 },
    sessionId: session.id,
    turnId: turn.id,
    agent: 'scripted',
    cwd,
    owner: 'ann',
  });
});

test.each([
  ['a throw', { run: () => expect.unreachable('No such ticket.') }, {}, /No such ticket/],
  ['bad input', { run: expect.unreachable }, { step: { call: 'ticket', input: { id: 'x' } } }, /not valid:\n\/id/],
  ['a tool that is not granted', { run: expect.unreachable }, { tools: [] }, /no tool "ticket"/],
  ['a result that is not JSON', { run: () => 1n }, {}, /BigInt/],
  ['a refusal by the mode', { run: expect.unreachable }, { permissions: 'read-only' }, /denied.*read-only/],
])('%s is an error for the model, and the turn goes on', async (_, definition, options, words) => {
  const { result, turn } = await called(definition, options);
  expect(await result).toMatchObject({ isError: true, output: expect.stringMatching(words) });
  expect(await turn.text()).toBe('Done.');
});

test('a read-only tool runs in every mode, and any other waits for its approval', async () => {
  expect(
    (await (await called({ readOnly: true, run: () => 'Read.' }, { permissions: 'read-only' })).result).output,
  ).toBe('Read.');
  const runs = [];
  const { runtime, turn, result } = await called({ run: ({ id }) => runs.push(id) }, { permissions: 'allow-edits' });
  const { data } = await firstOf(turn.events(), 'request.created');
  expect([data.tool, data.input, data.action, runs]).toEqual(['ticket', { id: '7' }, { type: 'tool' }, []]);
  await runtime.respond(data.id, { type: 'approve' });
  expect([(await result).isError, runs]).toEqual([false, [7]]);
});

test('an oversized result is cut visibly, between characters', async () => {
  const { output } = await (await called({ run: () => `a${'🎉'.repeat(20_000)}` })).result;
  expect([output.isWellFormed(), output.slice(-60)]).toEqual([
    true,
    expect.stringContaining('[Truncated: 10002 of 40001 characters'),
  ]);
});

test('a tool is told to stop at its timeout and at a cancel, and holds up nothing if it does not', async () => {
  const signals = [];
  const run = (_, { signal }) => new Promise(() => signals.push(signal));
  const slow = await called({ run, timeoutMs: 1000 });
  await slow.clock.advance(1000);
  expect(await slow.result).toMatchObject({ isError: true, output: expect.stringContaining('more than 1000 ms') });

  const cancelled = await called({ run });
  await cancelled.clock.advance(0);
  await cancelled.turn.cancel();
  expect((await cancelled.turn.outcome()).status).toBe('cancelled');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
});

test("a call's signal aborts when its turn ends, and neither it nor the result is kept after that", async () => {
  const held = [];
  let aborts = 0;
  const run = (_, { signal }) => {
    const result = { id: 7 };
    signal.addEventListener('abort', () => aborts++);
    held.push(new WeakRef(signal), new WeakRef(result));
    return result;
  };
  const { turn } = await called({ run }, { permissions: 'allow-edits', onRequest: () => ({ type: 'approve' }) });
  await turn.outcome();
  await collectGarbage();
  expect([aborts, ...held.map((ref) => ref.deref())]).toEqual([1, undefined, undefined]);
});

test('mistakes in declaring or granting a tool are named', async () => {
  const good = { description: 'Good', run() {} };
  expect(() => tool({ ...good, inputs: input })).toThrow(/unknown option "inputs"/);
  await expect(createRuntime({ tools: { 'my tool': good } })).rejects.toThrow(/"tools.my tool": expected a name/);
  await expect(createRuntime({ tools: { a: { ...good, input: z.string() } } })).rejects.toThrow(
    /"tools.a.input" must describe an object/,
  );
  const { start, launches } = await scripted([], { tools: { good } });
  await expect(start({ tools: ['god'] })).rejects.toThrow(/no host tool "god".*has: good/);
  expect(launches).toEqual([]);
});
