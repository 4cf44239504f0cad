import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failure, scratch, stage } from '../../support/puppet.js';
import { gate, scripted } from '../../support/scripted.js';

const D4 = 'http://json-schema.org/draft-04/schema#';
const D7 = 'http://json-schema.org/draft-07/schema#';
const D2019 = 'https://json-schema.org/draft/2019-09/schema';
const D2020 = 'https://json-schema.org/draft/2020-12/schema';
const [string, number] = [{ type: 'string' }, { type: 'number' }];
const UUID4 = '3f2b8c1e-5d4a-4b6f-9a7e-0c1d2e3f4a5b';
const short = { definitions: { text: string }, properties: { a: { $ref: '#/definitions/text', maxLength: 2 } } };
const kind = (name) => ({ type: 'object', properties: { kind: { const: name } }, required: ['kind'] });

const PYDANTIC = {
  $defs: { Cat: kind('cat'), Dog: kind('dog') },
  type: 'object',
  properties: {
    id: { type: 'string', format: 'uuid4' },
    home: { type: 'string', format: 'directory-path' },
    pet: {
      discriminator: { propertyName: 'kind', mapping: { cat: '#/$defs/Cat', dog: '#/$defs/Dog' } },
      oneOf: [{ $ref: '#/$defs/Cat' }, { $ref: '#/$defs/Dog' }],
    },
  },
};

const OPENAPI = {
  openapi: '3.0.3',
  info: { title: 'Orchard', version: '1' },
  paths: {},
  $ref: '#/components/schemas/Tree',
  components: {
    schemas: {
      Tree: {
        type: 'object',
        xml: { name: 'tree' },
        properties: {
          age: { type: 'integer', format: 'int32', minimum: 0, exclusiveMinimum: true, example: 3 },
          name: { type: 'string', nullable: true },
          parent: { nullable: true, allOf: [{ $ref: '#/components/schemas/Tree' }] },
          sort: { $ref: '#/components/schemas/type' },
        },
      },
      type: { enum: ['sloe'] },
      Unused: { $ref: 'other.yaml#/Thing' },
    },
  },
};

test.each([
  ['cents', { multipleOf: 0.01 }, [19.99, 0.07, 1e21], [19.991, 1e-9]],
  [
    "Pydantic's",
    PYDANTIC,
    [{ id: UUID4, home: 'a', pet: { kind: 'dog' } }],
    [{ id: UUID4.replace('-4b', '-1b') }, { id: 'x' }, { pet: { kind: 'eel' } }],
  ],
  [
    "OpenAPI's",
    OPENAPI,
    [{ age: 1, name: null, parent: { parent: null }, sort: 'sloe' }],
    [{ age: 0 }, { age: 2 ** 31 }, { parent: { name: 1 } }, { sort: 'haw' }],
  ],
  ["an editor's", { $schema: D7, ...string, markdownDescription: '*a*', fileMatch: ['a'] }, ['a'], [1]],
  ['draft 4', { $schema: D4, id: 'https://a.test/n', maximum: 2, exclusiveMaximum: true }, [1], [2]],
  ['draft 7 beside a reference', { $schema: D7, ...short }, [{ a: 'long' }], [{ a: 1 }]],
  ['2019-09 beside a reference', { $schema: D2019, ...short }, [{ a: 'ab' }], [{ a: 'long' }]],
  ['no draft beside a reference', short, [{ a: 'ab' }], [{ a: 'long' }]],
  ['a tuple of 2019-09', { $schema: D2019, items: [string], unevaluatedItems: false }, [['a']], [['a', 1], [1]]],
  [
    'a recursion of 2019-09',
    { $schema: D2019, $recursiveAnchor: true, type: 'array', items: { $recursiveRef: '#' } },
    [[[]]],
    [[[1]]],
  ],
  ['a tuple of 2020-12', { $schema: D2020, prefixItems: [string], items: number }, [['a', 1]], [['a', 'b']]],
  ['a tuple of no draft', { items: [string], additionalItems: false }, [['a']], [['a', 1]]],
  ['a later keyword in draft 7', { $schema: D7, dependentRequired: { a: ['b'] } }, [{ a: 1, b: 1 }], [{ a: 1 }]],
  ['an earlier keyword in no draft', { dependencies: { a: ['b'] } }, [{ a: 1, b: 1 }], [{ a: 1 }]],
  ['names that objects inherit', { required: ['constructor'] }, [{ constructor: 1 }], [{}]],
  ['fields named like keywords', { properties: { nullable: string, id: number }, const: { id: 1 } }, [{ id: 1 }], [{}]],
  [
    'patterns outside Unicode mode',
    { patternProperties: { '^[\\w-.]\\_{$': { pattern: '^\\:]$' } } },
    [{ '-_{': ':]' }],
    [{ '-_{': 'a' }],
  ],
  ['a bundled file', { $ref: 'https://a.test/s', $defs: { s: { $id: 'https://a.test/s', ...string } } }, ['a'], [1]],
  ['a meta-schema', { properties: { a: { $ref: D7 } } }, [{ a: string }], [{ a: { type: 'text' } }]],
])('a schema tells right from wrong: %s', async (_, output, right, wrong) => {
  const answers = [...right, ...wrong];
  const session = await (await scripted(answers.map((answer) => JSON.stringify(answer)))).start();
  const before = structuredClone(output);
  for (const answer of answers) {
    const outcome = await (await session.send('Go', { output, repairs: 0 })).outcome();
    expect(outcome.error?.code ?? outcome.output).toEqual(right.includes(answer) ? answer : 'invalid_output');
  }
  expect(output).toEqual(before);
});

test.each([
  [{ $schema: D7, properties: { a: { maxlength: 1 } } }, /"maxlength". Did you mean "maxLength"/],
  [{ $schema: D2020, $ref: '#/$defs/a', $defs: { a: { tpye: 'string' } } }, /Did you mean "type"/],
  [{ $ref: '#/components/schemas/A', components: { schemas: { A: { require: ['a'] } } } }, /Did you mean "required"/],
  [{ type: 'object', name: string }, /"name". Put a field under "properties"/],
  [{ $schema: D7, name: string }, /"name". Put a field under "properties"/],
  [{ format: 'emial' }, /Did you mean "email"/],
  [{ $schema: D7, $defs: { a: { type: 'strng' } } }, /schema is invalid/],
  [{ $schema: D2020, items: [string] }, /schema is invalid/],
  [{ pattern: '(' }, /Invalid regular expression/],
  [{ items: { $ref: 'https://a.test/s.json' } }, /refers to "https:\/\/a.test\/s.json".*Nothing is fetched/],
  [{ ...OPENAPI, $ref: '#/components/schemas/Bush' }, /refers to "#\/components\/schemas\/Bush"/],
])('a mistake in a schema is named: %j', async (output, message) => {
  const { run } = await scripted([]);
  expect(await failure(run('Go', { output }))).toMatchObject({
    code: 'invalid_options',
    message: expect.stringMatching(message),
  });
});

test('a validator is loaded only for a JSON Schema', async () => {
  const program = `
    import { createRequire } from 'node:module';
    import { createRuntime } from 'agent-reins';
    import { z } from 'zod';
    const { cache } = createRequire(process.cwd() + '/');
    const open = async () => ({ prompt: async (turn) => turn.end({ status: 'completed', output: {} }) });
    const adapters = [{ kind: 'quiet', capabilities: { permissions: 'native', structuredOutput: 'native' }, open }];
    const runtime = await createRuntime({ store: false, adapters });
    for (const output of [z.object({}), { type: 'object' }]) {
      await runtime.run('Go', { agent: 'quiet', output });
      console.log(Object.keys(cache).some((path) => path.includes('/ajv/')));
    }
    await runtime.close();`;
  const { stdout } = await execa(process.execPath, ['--input-type=module', '--eval', program], {
    cwd: import.meta.dirname,
  });
  expect(stdout).toBe('false\ntrue');
});

test('a repair names each fault once, by its place', async () => {
  const { run, agent } = await scripted(['{"é":[1],"b":1}', '{}']);
  await run('Go', { output: { properties: { é: { items: string } }, additionalProperties: false } });
  expect(agent.prompts[1].match(/^- .*/gm)).toEqual([
    expect.stringMatching(/^- \/é\/0: .*"string"/),
    '- /b: It is not allowed.',
  ]);
});

test('a turn that was queued before a restart keeps its draft', async () => {
  const store = join(scratch(), 'agents.db');
  const before = await scripted([[gate().step]], { store });
  const session = await before.start();
  await session.send('First');
  await session.send('Go', { id: 'typed', output: { $schema: D7, ...short }, whenBusy: 'queue' });
  await before.runtime.close();
  const { runtime } = await scripted(() => '{"a":"long"}', { store });
  const turn = await (await runtime.openSession(session.id)).turn('typed');
  expect((await turn.outcome()).output).toEqual({ a: 'long' });
});

test("a tool's input is sent as model services take it, with only the components that it uses", async () => {
  const tool = (input) => ({ description: 'Does.', input, run() {} });
  const tools = {
    tree: tool(OPENAPI),
    pair: tool(z.object({ at: z.tuple([z.string()], z.number()) })),
    list: tool({ type: 'object', properties: { all: { type: 'array' } }, not: { required: ['none'] } }),
  };
  const { start, launches } = await scripted([], { tools });
  await start({ tools: Object.keys(tools) });
  const [tree, pair, list] = launches[0].settings.tools.map(({ inputSchema }) => inputSchema);
  expect(Object.keys(tree).sort()).toEqual(['$defs', 'properties', 'type']);
  expect([Object.keys(tree.$defs), tree.properties.name]).toEqual([['Tree', 'type'], { type: ['string', 'null'] }]);
  expect(pair.properties.at).toMatchObject({ prefixItems: [string], items: { anyOf: [string, number] } });
  expect(list).toEqual({ type: 'object', properties: { all: { type: 'array', items: {} } } });
});

test('an answer whose root has a name that Anthropic refuses is asked for in a wrapper', async () => {
  const { agent, start } = await stage({ capabilities: { structuredOutput: 'native' } });
  const properties = { $schema: { $ref: 'https://a.test/s#/$defs/text' } };
  const output = { $id: 'https://a.test/s', type: 'object', properties, $defs: { text: string } };
  const turn = await (await start()).send('Go', { output });
  const { turn: asked } = await agent.prompt.next();
  expect(asked.output.schema.properties).toEqual({
    value: { type: 'object', properties: { $schema: { $ref: '#/$defs/text' } } },
  });
  asked.end({ status: 'completed', output: { value: { $schema: 'a' } } });
  expect((await turn.outcome()).output).toEqual({ $schema: 'a' });
});
