import { once } from 'node:events';
import { request } from 'node:http';
import { offlineOptions, startScriptedModel } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';

async function start(script, options) {
  const model = await startScriptedModel(script, options);
  onTestFinished(() => model.close());
  const post = (body = {}, init = {}) =>
    fetch(`${model.url}/v1/messages?beta=true`, {
      method: 'POST',
      body: JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }], ...body }),
      ...init,
    });
  return { model, post };
}

/** Gives a function that reads a response until its text so far holds `wanted`. */
function readerOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = '';
  return async (wanted) => {
    while (!text.includes(wanted)) {
      const { done, value } = await reader.read();
      if (done) throw new Error('The stream ended in good order.');
      text += value;
    }
    return text;
  };
}

test('replies are used in order, added ones last', async () => {
  const toolCalls = [{ id: 't', name: 'Look', input: { at: 1 } }];
  const { model, post } = await start([{ thinking: 'Hm', text: ['a', 'b'], toolCalls, paceMs: 1 }]);
  model.add({ text: 'c', usage: { inputTokens: 30, cachedInputTokens: 20 } });
  expect(await (await post()).json()).toMatchObject({
    stop_reason: 'tool_use',
    content: [{ thinking: 'Hm' }, { text: 'ab' }, { type: 'tool_use', ...toolCalls[0] }],
  });
  expect(await (await post()).json()).toMatchObject({
    content: [{ text: 'c' }],
    usage: { input_tokens: 10, cache_read_input_tokens: 20, output_tokens: 5 },
  });
});

test('a script function and the record see a request in neutral words', async () => {
  const { model, post } = await start(({ toolResults }) => `Got ${toolResults[0].text}`);
  const result = (id, text) => ({ type: 'tool_result', tool_use_id: id, content: [{ type: 'text', text }] });
  const messages = [
    { role: 'user', content: [result('old', '1'), { type: 'text', text: 'Go' }] },
    { role: 'assistant', content: 'Looking' },
    { role: 'user', content: [result('new', '2')] },
    { role: 'system', content: 'Later rule' },
  ];
  const next = model.nextRequest();
  const headers = { authorization: 'Bearer made-up' };
  const response = await post({ system: 'Rule', tools: [{ name: 'Look' }], messages }, { headers });
  expect((await response.json()).content[0].text).toBe('Got 2');
  expect(model.requests).toEqual([await next]);
  expect(await next).toMatchObject({
    model: 'm',
    system: 'Rule\nLater rule',
    messages: [{ text: 'Go' }, { role: 'assistant', text: 'Looking' }, { role: 'user' }],
    tools: ['Look'],
    toolResults: [{ toolCallId: 'new', text: '2', isError: false }],
    credential: 'made-up',
    body: { messages },
  });
});

test('a promise among the pieces holds the stream until it resolves', async () => {
  let release;
  const { post } = await start([{ text: ['early', new Promise((resolve) => (release = resolve)), 'late'] }, 'other']);
  const readUntil = readerOf(await post({ stream: true }));
  await post();
  expect(await readUntil('early')).not.toContain('late');
  release();
  expect(await readUntil('message_stop')).toContain('late');
});

test('a cut stream breaks after its text', async () => {
  let release;
  const { post } = await start([{ text: ['half', new Promise((resolve) => (release = resolve))], end: 'cut' }]);
  const readUntil = readerOf(await post({ stream: true }));
  await readUntil('half');
  release();
  await expect(readUntil('content_block_stop')).rejects.toThrow('terminated');
});

test('closing drops a request that hangs', async () => {
  const { model, post } = await start([{ hang: true }]);
  const dropped = expect(post()).rejects.toThrow('fetch failed');
  await model.nextRequest();
  await model.close();
  await dropped;
});

test('an error has the status of its kind unless the script gives another', async () => {
  const errors = [{ kind: 'overloaded' }, { kind: 'auth', status: 403, headers: { 'x-why': 'test' } }];
  const { post } = await start(errors.map((error) => ({ error })));
  expect((await post()).status).toBe(529);
  const forbidden = await post();
  expect([forbidden.status, forbidden.headers.get('x-why')]).toEqual([403, 'test']);
});

test('probes and unknown models use no reply', async () => {
  const { post } = await start(['kept'], { unknownModels: ['gone'] });
  expect((await post({ max_tokens: 1 })).status).toBe(200);
  expect((await post({ model: 'gone' })).status).toBe(404);
  expect((await (await post()).json()).content[0].text).toBe('kept');
});

test.each([
  ['runs out', [], 'no reply for request 1'],
  ['throws', () => Promise.reject(new Error('oops')), 'oops'],
])('a script that %s gives a bad request that says so', async (_, script, words) => {
  const { model, post } = await start(script);
  const response = await post();
  expect(response.status).toBe(400);
  expect(model.failures).toEqual([(await response.json()).error.message]);
  expect(model.failures[0]).toContain(words);
});

test('the proxy of the offline options refuses and records, and forwards nothing', async () => {
  const [{ model }, { model: target }] = [await start(), await start(['reached'])];
  const { env } = offlineOptions('claude', { model, home: '/home/nobody' });
  const { host } = new URL(target.url);
  const plain = request(env.HTTP_PROXY, { method: 'POST', path: `${target.url}/v1/messages` }).end('{}');
  expect((await once(plain, 'response'))[0].resume().statusCode).toBe(403);
  const [response, socket] = await once(request(env.HTTPS_PROXY, { method: 'CONNECT', path: host }).end(), 'connect');
  socket.destroy();
  expect(response.statusCode).toBe(403);
  expect(model.outsideAttempts).toEqual([`POST ${target.url}/v1/messages`, `CONNECT ${host}`]);
  expect([...target.requests, ...target.failures]).toEqual([]);
});

test('offline options for an unknown kind name the known ones', () => {
  expect(() => offlineOptions('clod', { model: { url: '' }, home: '' })).toThrow(/"clod".*claude/);
});
