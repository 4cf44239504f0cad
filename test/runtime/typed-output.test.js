import { expect, test } from 'vitest';
import { z } from 'zod';
import { collect, failure, stage } from '../support/puppet.js';
import { scripted } from '../support/scripted.js';

const Count = z.object({ n: z.number() });
const usage = {
  emit: { type: 'usage', data: { inputTokens: 10, outputTokens: 1, cachedInputTokens: 0, costUsd: 0.5 } },
};

test.each([
  ['bare', '{"n":1}'],
  ['with a BOM and space', '\ufeff {"n":1}\n'],
  ['fenced, with CRLF', 'Here:\r\n```json\r\n{"n":1}\r\n```\r\nBye [now].'],
  ['among prose that has brackets', 'See [the docs] and {this}, or [2]. It is {"n":1, "s":"}]\\""} :-}'],
  ['after a first try', 'Maybe {"n":2}. No: {"n":1}'],
  ['before an example that does not fit', '{"n":1}, unlike {"m":2}'],
])('JSON is found %s', async (_, text) => {
  const { run } = await scripted([text]);
  expect(await run('Go', { output: Count, repairs: 0 })).toMatchObject({
    output: { n: 1 },
    outputSource: 'extracted',
    text,
  });
});

test('a part of an answer that breaks off is not taken for the answer', async () => {
  const { run } = await scripted(['{"all": [{"n":1}, {"n":']);
  expect((await failure(run('Go', { output: Count, repairs: 0 }))).code).toBe('invalid_output');
});

test.each([
  [z.null(), 'null', null],
  [z.boolean(), 'false', false],
  [z.union([z.string(), Count]), '"a"', 'a'],
  [
    z.object({ at: z.iso.date().transform((text) => new Date(text)), n: z.number().default(3) }),
    '{"at":"2020-01-02"}',
    { at: new Date('2020-01-02'), n: 3 },
  ],
  [
    { $schema: 'https://json-schema.org/draft/2020-12/schema', type: 'array', prefixItems: [{ type: 'number' }] },
    '[1]',
    [1],
  ],
  [
    {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'array',
      items: [{ type: 'string', format: 'email', 'x-note': 1 }],
    },
    '["a@b.test"]',
    ['a@b.test'],
  ],
])('any root is taken, and the schema parses it (%#)', async (output, text, expected) => {
  expect((await (await scripted([text])).run('Go', { output })).output).toEqual(expected);
});

test('a repair restates the schema and the faults, within one turn that has the usage of all attempts', async () => {
  const { agent, start } = await scripted([
    [usage, 'No.'],
    [usage, '{"n":"one"}'],
    [usage, '{"n":1}'],
  ]);
  const turn = await (await start()).send('Count', { output: Count });
  expect(await turn.outcome()).toMatchObject({ output: { n: 1 }, usage: { inputTokens: 30, costUsd: 1.5 } });
  expect((await collect(turn.events())).map(({ type }) => type).filter((type) => type.startsWith('turn.'))).toEqual([
    'turn.queued',
    'turn.started',
    'turn.completed',
  ]);
  expect(agent.prompts).toEqual([
    expect.stringMatching(/^Count\n.*"n":\{"type":"number"\}/s),
    expect.stringMatching(/no JSON value.*"n":\{"type":"number"\}/s),
    expect.stringMatching(/\/n: .*expected number.*"n":\{"type":"number"\}/s),
  ]);
});

test('after two repairs it is invalid_output with the whole last text, and the session goes on', async () => {
  const long = `{"m":"${'x'.repeat(2000)}"}`;
  const { start } = await scripted(['a', 'b', long, 'Next.']);
  const session = await start();
  const schema = { type: 'object', additionalProperties: false };
  const { status, error, output } = await (await session.send('Go', { output: schema })).outcome();
  expect([status, output, error.code, error.text, error.retryable]).toEqual([
    'failed',
    undefined,
    'invalid_output',
    long,
    false,
  ]);
  expect(error.message).toMatch(/^.{0,300}3 attempt.*additional properties \("m"\).{0,600}$/s);
  expect(await (await session.send('Go')).text()).toBe('Next.');
});

test('an agent with native support gets an object root and no instructions, and its value is still checked', async () => {
  const { agent, start } = await stage({ capabilities: { structuredOutput: 'native' } });
  const Tree = z.array(z.lazy(() => Tree));
  const turn = await (await start()).send('Go', { output: Tree });
  const { turn: first } = await agent.prompt.next();
  expect(first.prompt).toBe('Go');
  expect(first.output.schema).toMatchObject({
    type: 'object',
    properties: { value: { items: { allOf: [{ $ref: '#/properties/value' }] } } },
  });
  first.end({ status: 'completed', output: { value: [1] } });
  (await agent.prompt.next()).turn.end({ status: 'completed', output: { value: [[]] } });
  expect(await turn.outcome()).toMatchObject({ output: [[]], outputSource: 'native' });
});

test.each([
  [{ type: 'strng' }, /schema is invalid/],
  [{ type: 'object', requird: ['a'] }, /unknown keyword: "requird"/],
  [{ n: z.number() }, /Wrap it in z.object/],
  [z.object({ at: z.date() }), /Date cannot be represented/],
  ['object', /expected a zod schema/],
])('a bad schema is refused before anything starts (%#)', async (output, message) => {
  const { run, launches } = await scripted([]);
  await expect(run('Go', { output })).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
  expect(launches).toEqual([]);
});

test('a schema that throws fails its turn only', async () => {
  const { start } = await scripted(['{"n":1}']);
  const session = await start();
  const turn = await session.send('Go', { output: Count.refine(() => expect.unreachable('Mine.')) });
  expect([(await turn.outcome()).error.message, session.status.state]).toEqual([
    expect.stringContaining('Mine.'),
    'idle',
  ]);
});
