import { startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';

async function start(script, options) {
  const model = await startScriptedModel(script, options);
  onTestFinished(() => model.close());
  const post = (target, body = {}) =>
    fetch(`${model.url}/v1beta/models/${target}`, {
      method: 'POST',
      headers: { 'x-goog-api-key': 'made-up' },
      body: JSON.stringify({ contents: [{ role: 'user', parts: [{ text: 'Hi' }] }], ...body }),
    });
  return { model, post, step: (body) => post('m:streamGenerateContent?alt=sse', body) };
}

test('a step streams thoughts, text and calls, then its usage', async () => {
  const toolCalls = [{ id: 't', name: 'look', input: { at: 1 } }];
  const { step } = await start([
    { thinking: 'Hm', text: ['a\u2028', 'b'], toolCalls, usage: { cachedInputTokens: 4 } },
  ]);
  const events = [...(await (await step()).text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  expect(events.flatMap(({ candidates }) => candidates[0].content.parts)).toEqual([
    { text: 'Hm', thought: true },
    { text: 'a\u2028' },
    { text: 'b' },
    { functionCall: { id: 't', name: 'look', args: { at: 1 } } },
  ]);
  expect(events.at(-1)).toMatchObject({
    candidates: [{ finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 10, cachedContentTokenCount: 4, candidatesTokenCount: 5 },
  });
});

test('a request is recorded in the words of every protocol', async () => {
  const { model, step } = await start(['Ok']);
  const result = (id, response) => ({ functionResponse: { id, response } });
  await step({
    systemInstruction: { parts: [{ text: 'Be brief' }] },
    tools: [{ functionDeclarations: [{ name: 'look' }] }, { googleSearch: {} }],
    contents: [
      { role: 'user', parts: [{ text: 'Hi' }, result('old', { output: 'Old' })] },
      { role: 'model', parts: [{ text: 'Looking' }] },
      { role: 'user', parts: [result('a', { output: 'Seen' }), result('b', { error: 'Denied' })] },
    ],
  });
  expect(model.requests).toMatchObject([
    {
      model: 'm',
      system: 'Be brief',
      tools: ['look'],
      credential: 'made-up',
      messages: [{ role: 'user', text: 'Hi' }, { role: 'assistant', text: 'Looking' }, { role: 'user' }],
      toolResults: [
        { toolCallId: 'a', text: 'Seen', isError: false },
        { toolCallId: 'b', text: 'Denied', isError: true },
      ],
    },
  ]);
});

test('a side request uses no reply, and gets JSON that fits its schema', async () => {
  const { model, post } = await start();
  const ask = async (body) =>
    (await (await post('m:generateContent', body)).json()).candidates[0].content.parts[0].text;
  const properties = {
    why: { type: 'STRING' },
    choice: { type: 'STRING', enum: ['flash', 'pro'] },
    score: { type: 'INTEGER' },
  };
  expect(await ask()).toBe('ok');
  expect(JSON.parse(await ask({ generationConfig: { responseJsonSchema: { properties } } }))).toEqual({
    why: 'ok',
    choice: 'flash',
    score: 1,
  });
  expect([model.requests, model.failures]).toEqual([[], []]);
});

test("errors have Google's statuses and details", async () => {
  const script = [{ error: { kind: 'usage_limit' } }, { error: { kind: 'rate_limit', resetsAt: 0 } }];
  const { post, step } = await start(script, { unknownModels: ['none'] });
  expect((await (await step()).json()).error).toMatchObject({ code: 429, details: [{ violations: [{}] }] });
  expect((await (await step()).json()).error).toMatchObject({ code: 429, details: [{ retryDelay: '0s' }] });
  expect((await post('none:streamGenerateContent')).status).toBe(404);
});
