import { once } from 'node:events';
import { request } from 'node:http';
import { startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';

async function start(script) {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  const post = (body = {}) =>
    fetch(`${model.url}/v1/responses`, {
      method: 'POST',
      headers: { authorization: 'Bearer made-up' },
      body: JSON.stringify({ model: 'm', input: 'Hi', ...body }),
    });
  return { model, post };
}

const eventsOf = (text) => [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));

test('a reply has the same items whole and streamed, with free-text and namespaced calls', async () => {
  const toolCalls = [
    { id: 'a', name: 'files.look', input: { at: 1 } },
    { id: 'b', name: 'patch', input: 'free text' },
  ];
  const reply = { thinking: 'Hm', text: ['x', 'y'], toolCalls, usage: { inputTokens: 30, cachedInputTokens: 20 } };
  const { post } = await start([reply, reply]);
  const expected = {
    output: [
      { type: 'reasoning', summary: [{ text: 'Hm' }] },
      { type: 'message', content: [{ text: 'xy' }] },
      { type: 'function_call', call_id: 'a', namespace: 'files', name: 'look', arguments: '{"at":1}' },
      { type: 'custom_tool_call', call_id: 'b', name: 'patch', input: 'free text' },
    ],
    usage: { input_tokens: 30, input_tokens_details: { cached_tokens: 20 }, output_tokens: 5, total_tokens: 35 },
  };
  expect(await (await post()).json()).toMatchObject(expected);
  const events = eventsOf(await (await post({ stream: true })).text());
  expect(events.flatMap(({ delta }) => delta ?? [])).toEqual(['Hm', 'x', 'y']);
  expect(events.filter(({ type }) => type.endsWith('item.done')).map(({ item }) => item)).toMatchObject(
    expected.output,
  );
  expect(events.at(-1)).toMatchObject({ type: 'response.completed', response: expected });
});

test('a request is recorded in neutral words', async () => {
  const { model, post } = await start(['ok']);
  const input = [
    { type: 'additional_tools', tools: [{ type: 'namespace', name: 'clock', tools: [{ name: 'sleep' }] }] },
    { role: 'developer', content: [{ text: 'Later rule' }] },
    { role: 'user', content: 'Go' },
    { type: 'function_call', call_id: 'old' },
    { type: 'function_call_output', call_id: 'old', output: '1' },
    { role: 'assistant', content: [{ text: 'Looking' }] },
    { type: 'custom_tool_call', call_id: 'new' },
    { type: 'custom_tool_call_output', call_id: 'new', output: [{ text: '2' }] },
  ];
  await post({ instructions: 'Rule', tools: [{ type: 'function', name: 'look' }, { type: 'web_search' }], input });
  expect(model.requests).toMatchObject([
    {
      system: 'Rule\nLater rule',
      messages: [
        { role: 'user', text: 'Go' },
        { role: 'assistant', text: 'Looking' },
      ],
      tools: ['look', 'web_search', 'clock.sleep'],
      toolResults: [{ toolCallId: 'new', text: '2' }],
      credential: 'made-up',
    },
  ]);
});

test('a limit says when it lifts', async () => {
  const resetsAt = Date.now() + 3_600_000;
  const { post } = await start(['rate_limit', 'usage_limit'].map((kind) => ({ error: { kind, resetsAt } })));
  const [rate, usage] = [await post(), await post()];
  expect([rate.status, (await rate.json()).error.code]).toEqual([429, 'rate_limit_exceeded']);
  expect(Number(rate.headers.get('retry-after'))).toBeGreaterThan(3500);
  expect([usage.status, (await usage.json()).error.type]).toEqual([429, 'usage_limit_reached']);
  expect(usage.headers.get('x-codex-primary-reset-at')).toBe(`${Math.ceil(resetsAt / 1000)}`);
});

test('a WebSocket is turned down, which is no failure of the script', async () => {
  const { model } = await start([]);
  const headers = { connection: 'upgrade', upgrade: 'websocket' };
  const [response] = await once(request(`${model.url}/v1/responses`, { headers }).end(), 'response');
  expect([response.resume().statusCode, model.failures]).toEqual([426, []]);
});

test('a strict schema is refused where the service would refuse it', async () => {
  const { post } = await start(() => 'Fine.');
  const status = async (schema, strict = true) => (await post({ text: { format: { strict, schema } } })).status;
  const holding = (a) => ({ type: 'object', properties: { a }, required: ['a'], additionalProperties: false });
  const text = { type: 'string' };
  const refused = [
    { type: 'array', items: text },
    { ...holding(text), required: [] },
    holding({ ...holding(text), additionalProperties: undefined }),
    ...[{}, { oneOf: [text] }, { type: 'array' }, { $ref: '#', description: 'x' }, { ...text, format: 'uri' }].map(
      holding,
    ),
  ];
  expect(await Promise.all(refused.map((schema) => status(schema)))).toEqual(refused.map(() => 400));
  expect([await status(holding({ anyOf: [text, { $ref: '#' }] })), await status(refused[0], false)]).toEqual([
    200, 200,
  ]);
});
