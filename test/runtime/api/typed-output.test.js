import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { collect, failure, scratch, settle, stage } from '../../support/puppet.js';
import { gate, scripted } from '../../support/scripted.js';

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
  ['after a fenced example', '```json\n{"n":2}\n```\nMine: {"n":1}'],
  ['before a citation and a fenced command', '{"n":1}, see [2]\n```sh\nmake\n```'],
])('JSON is found %s', async (_, text) => {
  const { run } = await scripted([text]);
  expect(await run('Go', { output: Count, repairs: 0 })).toMatchObject({
    output: { n: 1 },
    outputSource: 'extracted',
    text,
  });
});

test.each([
  ['a part of an answer that breaks off', '{"all": [{"n":1}, {"n":', Count],
  ['a first try, when the last is broken', 'Maybe {"n":1}. No: {"n":2,}', Count],
  ['a first try, when the last has bare keys', 'Maybe {"n":1}. No: {n: 2}', Count],
  ['a first try, when the last does not fit', 'Maybe {"n":1}. No: {"n":"none"}', Count],
  ['a checkbox', 'Findings:\n- [ ] one\n[ ] two', z.array(z.string())],
])('%s is not taken for the answer', async (_, text, output) => {
  const { run } = await scripted([text]);
  expect((await failure(run('Go', { output, repairs: 0 }))).code).toBe('invalid_output');
});

test.each([
  [z.null(), 'null', null],
  [z.boolean(), 'false', false],
  [z.array(z.string()), '["a"]\nThat is a string[]', ['a']],
  [z.array(z.number()), 'They are: [1, 2].', [1, 2]],
  [{ type: 'string', pattern: '^A\\-\\d$' }, '"A-1"', 'A-1'],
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
  expect(error.message).toMatch(/^.{0,300}3 attempt.*\/m: It is not allowed.{0,600}$/s);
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
  [Promise.resolve(Count), /expected a zod schema/],
  [() => Count, /expected a zod schema/],
  [{ $async: true, type: 'object' }, /\$async/],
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

test.each([
  ['{"path":"src/A-1"}', { status: 'completed', output: { path: 'SRC/A-1' } }],
  ['{"path":"src/B-1"}', { status: 'failed', error: { code: 'invalid_output', text: '{"path":"src/B-1"}' } }],
])('a turn that was queued before a restart still gives only what its schema allows: %s', async (answer, outcome) => {
  // biome-ignore lint/complexity/noUselessEscapeInRegex: Unicode mode refuses this escape.
  const path = z.string().startsWith('src/').regex(/\-\d$/);
  const output = z.object({ path: path.refine((text) => text.includes('A')).transform((text) => text.toUpperCase()) });
  const store = join(scratch(), 'agents.db');
  const before = await scripted([[gate().step]], { store });
  const session = await before.start();
  await session.send('First');
  await session.send('Go', { id: 'typed', output, whenBusy: 'queue' });
  await before.runtime.close();

  const { runtime } = await scripted(() => answer, { store });
  const turn = await (await runtime.openSession(session.id)).send('Go', { id: 'typed', output });
  expect(await turn.outcome()).toMatchObject(outcome);
});

test('a named schema is an object to a tool and to an agent', async () => {
  const input = Count.clone().meta({ id: 'Counted' });
  const { start, launches } = await scripted([], { tools: { count: { description: 'Counts.', input, run() {} } } });
  await start({ tools: ['count'] });
  expect(launches[0].settings.tools[0].inputSchema).toMatchObject({ type: 'object', required: ['n'] });
});

/** A turn with a limit of one second, whose first answer is being checked until `release` is called. */
async function beingChecked() {
  const [begun, held] = [gate(), gate()];
  const output = z.string().refine(async () => {
    begun.open();
    await held.step.until;
    return false;
  });
  const { start, clock } = await scripted(['"Sloe"', { hang: true }]);
  const turn = await (await start()).send('Go', { output, timeoutMs: 1_000 });
  await begun.step.until;
  return { turn, clock, release: held.open };
}

test("a turn's timeout fires while its answer is being checked", async () => {
  const { turn, clock } = await beingChecked();
  await clock.advance(1_000);
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { code: 'timeout' } });
});

test('the time of a check counts toward the timeout of the repair', async () => {
  const { turn, clock, release } = await beingChecked();
  await clock.advance(600);
  release();
  await settle();
  await clock.advance(400);
  expect((await turn.outcome()).error).toMatchObject({ code: 'timeout' });
});

test('a cancel during a check is not turned into a timeout', async () => {
  const { turn, clock, release } = await beingChecked();
  await turn.cancel();
  await clock.advance(1_000);
  release();
  expect((await turn.outcome()).status).toBe('cancelled');
});
