import { tool } from 'agent-reins';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { newStore } from '../../support/puppet.js';
import { scripted } from '../../support/scripted.js';
import { outsider } from '../../support/stores.js';

const NOTE = '[Left out: it nests deeper than 256 levels.]';
const nestedJson = (levels) => `${'{"a":'.repeat(levels)}0${'}'.repeat(levels)}`;
const nested = (levels) => JSON.parse(nestedJson(levels));
const rowsOf = async (session, wanted) => (await session.transcript()).filter(({ type }) => type === wanted);

test('a tool input at the limit is approved and kept whole', async () => {
  const { start } = await scripted([{ tool: 'deep', input: nested(256) }]);
  const session = await start({ onRequest: () => ({ type: 'approve' }) });
  await (await session.send('Go')).outcome();
  expect(await rowsOf(session, 'tool')).toMatchObject([{ input: nested(256), isError: false }]);
  expect((await rowsOf(session, 'decision'))[0].request.input).toEqual(nested(256));
});

test.each([257, 2_500, 100_000])('one of %i levels is left out and denied, and the session goes on', async (levels) => {
  const input = nested(levels);
  const framed = { emit: { type: 'tool.started', data: { toolCallId: 'b', name: 'framed' }, raw: { input } } };
  const { start, runtime } = await scripted([[{ tool: 'deep', input }, framed], 'Still here']);
  const session = await start({ permissions: 'allow-all', auth: { apiKey: 'a-made-up-key-to-redact' } });
  expect((await (await session.send('Go')).outcome()).status).toBe('completed');
  expect(await (await session.send('Again')).text()).toBe('Still here');
  await session.close();
  for (const reader of [session, await runtime.viewSession(session.id)]) {
    expect(await rowsOf(reader, 'tool')).toMatchObject([{ input: NOTE, isError: true }, { name: 'framed' }]);
    expect(await rowsOf(reader, 'warning')).toMatchObject([{ text: expect.stringContaining('deeper than 256') }]);
  }
});

test('the transcript of a session that was stored without a limit can be read', async () => {
  const store = newStore();
  const { start, runtime } = await scripted([{ tool: 'deep', input: 'INPUT' }], { store });
  const session = await start({ permissions: 'allow-all' });
  await (await session.send('Go')).outcome();
  await session.close();
  await (await outsider(store))(`update events set data = replace(data, '"INPUT"', '${nestedJson(2_500)}')`);
  expect(JSON.stringify(await rowsOf(await runtime.viewSession(session.id), 'tool'))).toContain(`{"a":"${NOTE}"}`);
});

test.each([
  ['JSON Schema', { type: 'object' }],
  ['zod', z.looseObject({})],
])("an answer or a host tool's input that is too deep does not fit %s", async (_, schema) => {
  const tools = { any: tool({ description: 'Takes anything', input: schema, readOnly: true, run: () => 'Ran' }) };
  const { start, agent } = await scripted([[{ call: 'any', input: nested(50_000) }, nestedJson(50_000)], '{}'], {
    tools,
  });
  const session = await start({ tools: ['any'] });
  expect((await (await session.send('Go', { output: schema })).outcome()).output).toEqual({});
  expect(agent.prompts[1]).toContain('It nests deeper than 256 levels.');
  expect(await rowsOf(session, 'tool')).toMatchObject([
    { isError: true, output: expect.stringContaining('256 levels') },
  ]);
});

test('metadata that is too deep is refused', async () => {
  const { start } = await scripted([]);
  await expect(start({ metadata: nested(257) })).rejects.toThrow('at most 256 levels');
});
