import { expect, test } from 'vitest';
import { z } from 'zod';
import { firstEvent, runTurn } from '../../support/real-agent.js';
import { realCodex } from './support.js';

const Tree = z.object({
  name: z.string(),
  get children() {
    return z.array(Tree).describe('Below it.').optional();
  },
});
const Step = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('move'), to: z.string().optional() }),
  z.object({ kind: z.literal('stay'), to: z.string().nullable() }),
]);
const Note = z.object({ mail: z.email().optional(), size: z.int().default(1), due: z.string().nullish() });
const pointing = {
  type: 'object',
  properties: { 'a/b': { type: 'object', properties: { x: { enum: [1, 'one'] } } }, c: { $ref: '#/properties/a~1b' } },
};
const nested = (depth) => (depth === 0 ? z.string() : z.object({ in: nested(depth - 1) }));
const filled = (depth) => (depth === 0 ? 'x' : { in: filled(depth - 1) });

test('a schema goes to strict mode and its answer comes back, or else it is asked for in words', async () => {
  const { start, model, seen } = await realCodex();
  const session = await start();
  const answer = async (output, written) => {
    model.add(JSON.stringify(written));
    const turn = await runTurn(session, 'Go', { output, repairs: 0 });
    const { body, messages } = model.requests.at(-1);
    const asked = [body.text?.format?.strict ?? false, messages.at(-1).text.includes('JSON Schema')];
    return [turn.error ?? turn.output, turn.outputSource, asked];
  };
  const stay = { kind: 'stay', to: null };
  const leaf = { name: 'b', children: null };
  for (const [schema, written, expected] of [
    [Note, { mail: null, size: null, due: null }, { size: 1, due: null }],
    [z.array(Step), { value: [{ kind: 'move', to: null }, stay] }, [{ kind: 'move' }, stay]],
    [Tree, { name: 'a', children: [leaf] }, { name: 'a', children: [{ name: 'b' }] }],
    [z.array(Tree.describe('A tree.')), { value: [leaf] }, [{ name: 'b' }]],
    [pointing, { value: { 'a/b': null, c: { x: null } } }, { c: {} }],
  ]) {
    expect(await answer(schema, written)).toEqual([expected, 'native', [true, false]]);
    if (schema === Note) expect(seen('format: \\"email\\"')).toBe(1);
  }
  for (const [schema, value] of [
    [z.record(z.string(), z.number()), { a: 1 }],
    [z.looseObject({ a: z.unknown() }), { a: null, b: 1 }],
    [z.tuple([z.string(), z.number()]), ['a', 1]],
    [nested(11), filled(11)],
  ]) {
    expect(await answer(schema, value)).toEqual([value, 'extracted', [false, true]]);
  }
});

test('a steer keeps the schema and voids the message that it breaks off, and a fork or a rewind counts none of its tokens', async () => {
  const { start, model } = await realCodex();
  const session = await start();
  model.add({ text: '{"na', end: 'hang' }, '{"name":"steered","children":null}');
  const turn = await session.send('Go', { output: Tree });
  const types = [];
  for await (const { type } of turn.events()) {
    if (type === 'message.delta' && !types.includes(type)) await turn.steer('Otherwise.');
    if (type.startsWith('message.')) types.push(type);
  }
  expect(types).toEqual(['message.delta', 'message.discarded', 'message.delta', 'message.completed']);
  expect([(await turn.outcome()).output, model.requests[1].body.text.format.strict]).toEqual([
    { name: 'steered' },
    true,
  ]);

  const breakOff = async (branch) => {
    model.add({ text: 'Half', end: 'hang' });
    const cancelled = await branch.send('Go');
    await firstEvent(cancelled, 'message.delta');
    await cancelled.cancel();
    expect([(await cancelled.outcome()).usage.inputTokens, (await runTurn(branch)).usage.inputTokens]).toEqual([0, 10]);
    return cancelled;
  };
  const fork = await session.fork();
  await fork.rewind((await breakOff(fork)).id, { files: false });
  await breakOff(fork);
});

test("a branch's first call counts although it leaves no item", async () => {
  const { start, model } = await realCodex();
  const session = await start({ permissions: 'allow-all' });
  await runTurn(session);
  const fork = await session.fork();
  model.add({
    toolCalls: [{ name: 'functions.exec', input: 'text(1+1)' }],
    usage: { inputTokens: 1000, outputTokens: 100 },
  });
  expect((await runTurn(fork)).usage).toMatchObject({ inputTokens: 1010, outputTokens: 105 });
});
