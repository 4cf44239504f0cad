import { once } from 'node:events';
import http from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call, firstEvent, realAgent, runTurn } from '../../support/real-agent.js';
import { finish, latch, startRelayed } from './relay.js';

const joined = (deltas) => deltas.map(({ text }) => text).join('');
const delegate = (description) => ({ name: 'subagent', input: { agent: 'general', description, prompt: description } });

test('whatever happens while the stream is down is reported once when it is back', async () => {
  const agent = await realAgent('opencode', { files: { 'workspace/note.txt': 'quince\n' } });
  const { model } = agent;
  const relay = await startRelayed(agent, { permissions: 'allow-all', providerOptions: { maxRetries: 0 } });
  const { session, runtime } = relay;

  // The turn ends in the gap, after more steps than one page of messages holds.
  const steps = Array.from({ length: 11 }, () => call('no_such_tool', {}));
  const rest = latch();
  model.add({ text: ['Before ', rest.opened, 'after.'], ...steps[0] }, ...steps, { thinking: 'Hm.', text: 'The end.' });
  let turn = await session.send('Go');
  await firstEvent(turn, 'message.delta');
  relay.cut();
  rest.open();
  await relay.idle();
  relay.mend();
  let finished = await finish(turn);
  expect(finished).toMatchObject({ status: 'completed', text: 'The end.', usage: { inputTokens: 130 } });
  expect(finished.all('message.completed').map(({ text }) => text)).toEqual(['Before after.', 'The end.']);
  expect(joined(finished.all('message.delta'))).toBe('Before after.The end.');
  expect(joined(finished.all('thinking.delta'))).toBe('Hm.');
  expect([finished.all('tool.started').length, finished.all('tool.completed').length]).toEqual([12, 12]);

  // A whole turn falls in the gap, and fails. The success before it is not taken for its end.
  relay.cut();
  model.add({ error: { kind: 'auth' } });
  const accepted = relay.answered('prompt');
  turn = await session.send('Go');
  await accepted;
  await relay.idle();
  relay.mend();
  expect(await finish(turn)).toMatchObject({ status: 'failed', text: '', error: { code: 'auth' } });

  // A question is asked in the gap.
  relay.cut();
  model.add(call('question', { questions: [{ question: 'Which?', header: 'Fruit', options: [] }] }), 'Thanks.');
  turn = await session.send('Go');
  await expect.poll(() => relay.api('GET', '/form'), { timeout: 20_000 }).toHaveLength(1);
  relay.mend();
  await runtime.respond((await firstEvent(turn, 'request.created')).data.id, {
    type: 'answer',
    answers: { q0: 'Sloe' },
  });
  expect((await finish(turn)).text).toBe('Thanks.');

  // A sub-agent starts and asks in the gap.
  relay.cut();
  model.add(
    { toolCalls: [{ ...delegate('Look'), id: 'parent' }] },
    call('read', { path: 'note.txt' }),
    'Seen.',
    'Over.',
  );
  turn = await session.send('Go');
  await expect.poll(() => relay.api('GET', '/permission/request'), { timeout: 20_000 }).toHaveLength(1);
  relay.mend();
  finished = await finish(turn);
  expect(finished).toMatchObject({ text: 'Over.', usage: { inputTokens: 40 } });
  expect(finished.all('tool.completed')).toMatchObject([
    { name: 'read', parentToolCallId: 'parent', output: expect.stringContaining('quince') },
    { name: 'subagent', isError: false },
  ]);
}, 90_000);

test('a request survives a gap, a dead stream is replaced, and one that stays down retires the session', async () => {
  const agent = await realAgent('opencode');
  const relay = await startRelayed(agent, { timeouts: { command: 3000 } });
  const { session, runtime } = relay;

  agent.model.add(call('shell', { command: 'echo ran >> log' }), 'Done.');
  let turn = await session.send('Go');
  const request = await firstEvent(turn, 'request.created');
  const caughtUp = relay.answered('message?limit=10');
  relay.cut();
  relay.mend();
  await caughtUp;
  relay.freeze();
  await runtime.respond(request.data.id, { type: 'approve' });
  const finished = await finish(turn);
  expect([finished.text, finished.all('request.created').length]).toEqual(['Done.', 1]);
  expect(agent.read('workspace/log')).toBe('ran\n');

  agent.model.add({ text: 'Thinking', end: 'hang' });
  turn = await session.send('Go');
  await firstEvent(turn, 'message.delta');
  relay.cut();
  expect((await turn.outcome()).error).toMatchObject({ code: 'crashed', uncertain: true });
  await expect(session.send('Go')).rejects.toMatchObject({ code: 'session_retired' });
}, 60_000);

test('a newer release runs, its unknown events are passed on, and a frame over the limit ends it', async () => {
  const agent = await realAgent('opencode');
  const relay = await startRelayed(agent, { maxFrameBytes: 200_000 }, { '/api/info': { version: '3.0.0' } });
  const rest = latch();
  agent.model.add({ text: ['One ', rest.opened, 'two.'] }, { text: 'Thinking', end: 'hang' });
  let turn = await relay.session.send('Go');
  await firstEvent(turn, 'message.delta');
  const frame = { type: 'session.novelty', data: { text: '世界\u2028🎉' } };
  for (const byte of Buffer.from(`data: not JSON\n\ndata: ${JSON.stringify(frame)}\r\n\r\n`))
    relay.inject(Buffer.of(byte));
  expect(await firstEvent(turn, 'provider.event')).toMatchObject({ data: { name: frame.type }, raw: frame });
  // A form that is no question, such as the one that saves a search provider, is dismissed.
  const form = { title: 'Set up', fields: [{ key: 'choice', type: 'string' }] };
  const { id } = await relay.api('POST', `/session/${relay.session.status.nativeId}/form`, form);
  await expect.poll(() => relay.api('GET', '/form'), { timeout: 20_000 }).not.toMatchObject([{ id }]);
  rest.open();
  expect((await finish(turn)).all('provider.event')).toHaveLength(1);

  turn = await relay.session.send('Go');
  await firstEvent(turn, 'message.delta');
  relay.inject(`data: ${'x'.repeat(200_001)}`);
  expect((await turn.outcome()).error).toMatchObject({ code: 'frame_too_large', uncertain: true });
});

test('an answer over the limit fails the start', async () => {
  const started = startRelayed(await realAgent('opencode'), { maxFrameBytes: 2000 }, { '/api/info': 'x'.repeat(2000) });
  await expect(started).rejects.toMatchObject({ code: 'frame_too_large' });
});

test("stray work is no turn's, a leftover prompt never runs, and no secret reaches a command, event or proxy", async () => {
  const agent = await realAgent('opencode', { script: [call('shell', { command: 'touch stray' }), 'Stray.', 'Ours.'] });
  // What Node and proxy libraries do with the host's proxy variables.
  const divert = vi.spyOn(http.globalAgent, 'addRequest');
  const fetched = vi.spyOn(globalThis, 'fetch');
  const relay = await startRelayed(agent, { permissions: 'allow-all' });
  const path = `/session/${relay.session.status.nativeId}`;
  await relay.api('POST', `${path}/model`, { model: { providerID: 'anthropic', id: 'claude-haiku-4-5' } });
  await relay.api('POST', `${path}/prompt`, { text: 'From elsewhere' });
  await relay.idle();
  expect(agent.model.requests[1].toolResults).toMatchObject([{ isError: true }]);

  await relay.api('POST', `${path}/prompt`, { text: 'Left over', resume: false });
  expect(await runTurn(relay.session)).toMatchObject({ text: 'Ours.', usage: { inputTokens: 10 } });
  expect(JSON.stringify(agent.model.requests[2].messages)).not.toContain('Left over');

  const { session, server } = relay;
  agent.write('workspace/found', server.password);
  agent.model.add(call('shell', { command: 'env > env.txt; cat found' }), 'Done.');
  const { all, events } = await runTurn(session);

  expect(agent.read('workspace/env.txt')).toMatch(/^HOME=/m);
  for (const secret of [server.password, agent.options().auth.apiKey]) {
    expect(agent.read('workspace/env.txt') + server.args + JSON.stringify(events)).not.toContain(secret);
  }
  expect(all('tool.completed')[0].output).toBe('[redacted]');
  expect([divert.mock.calls, fetched.mock.calls]).toEqual([[], []]);

  const [response] = await once(http.get(`${server.url}/api/info`), 'response');
  onTestFinished(() => response.destroy());
  expect(response.statusCode).toBe(401);
});
