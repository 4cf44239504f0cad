import { ReinsError } from 'agent-reins';
import { expect, test } from 'vitest';
import { collect, crash, refusal, settle, stage, typesOf } from '../../support/puppet.js';

test('a turn streams its events and ends with the outcome that the agent reported', async () => {
  const { running } = await stage();
  const { session, turn, work } = await running();
  expect(session.status).toEqual({ state: 'busy', durability: 'durable', nativeId: 'native-1', turnId: turn.id });
  const usage = { inputTokens: 3, outputTokens: 2, cachedInputTokens: 1, costUsd: 0.5 };
  work.say('Hel');
  work.say('lo');
  work.turn.emit({ type: 'message.completed', data: { messageId: 'm', text: 'Hello' } });
  work.turn.emit({ type: 'usage', data: usage });
  work.turn.end({ status: 'completed' });

  expect(await turn.outcome()).toEqual({ status: 'completed', text: 'Hello', usage, denied: [], nativeId: 'native-1' });
  expect(typesOf(await collect(turn.events()))).toEqual([
    'turn.queued',
    'turn.started',
    'message.delta',
    'message.delta',
    'message.completed',
    'usage',
    'turn.completed',
  ]);
  expect(await collect(turn.text())).toEqual(['Hel', 'lo']);
  expect(await turn.text()).toBe('Hello');
  expect(session.status.state).toBe('idle');
});

test.each([
  ['no deltas', [], ['Hello']],
  ['a missing tail', ['He'], ['He', 'llo']],
  ['deltas that differ', ['Bye'], ['Bye', 'message.discarded', 'Hello']],
])("a message's deltas add up to its final text, given %s", async (_, deltas, expected) => {
  const { turn, work } = await (await stage()).running();
  for (const text of deltas) work.say(text);
  work.turn.emit({ type: 'message.completed', data: { messageId: 'm', text: 'Hello' } });
  work.finish();
  const events = (await collect(turn.events())).slice(2, -2);
  expect(events.map((event) => event.data.text ?? event.type)).toEqual(expected);
});

test('a second prompt is refused with the active turn, and nothing is queued', async () => {
  const { agent, running } = await stage();
  const { session, turn, work } = await running();
  await expect(session.send('More')).rejects.toMatchObject({ code: 'turn_in_progress', turnId: turn.id });
  work.finish();
  await turn.outcome();
  await settle();
  expect(agent.prompt.all).toHaveLength(1);
});

test('an id with the same input gives the same turn, even after eviction, and with other input a conflict', async () => {
  const { agent, start } = await stage();
  const session = await start({ completedTurnCacheSize: 1 });
  const options = { id: 'a', metadata: { ticket: 42, gone: undefined } };
  const racing = await Promise.all([session.send('One', options), session.send('One', options)]);
  (await agent.prompt.next()).finish('first');
  for (const turn of racing) expect((await turn.outcome()).text).toBe('first');
  const other = await session.send('Two');
  (await agent.prompt.next()).finish();
  await other.outcome();

  expect((await (await session.send('One', options)).outcome()).text).toBe('first');
  await expect(session.send('Other', options)).rejects.toMatchObject({ code: 'conflict' });
  await expect(session.send('One', { ...options, model: 'big' })).rejects.toMatchObject({ code: 'conflict' });
  expect(agent.prompt.all).toHaveLength(2);
});

test('output, a request and a result that come before the admission follow turn.started in order', async () => {
  const { turn, work, session } = await (await stage({ manual: ['prompt'] })).running();
  work.say('early');
  work.ask();
  work.finish();
  work.resolve();
  expect(typesOf(await collect(turn.events()))).toEqual([
    'turn.queued',
    'turn.started',
    'message.delta',
    'request.created',
    'request.expired',
    'turn.completed',
  ]);
  expect(session.status.state).toBe('idle');
});

test('a definite rejection fails the turn without starting it, and the session stays usable', async () => {
  const { agent, running } = await stage({ manual: ['prompt'] });
  const { session, turn, work } = await running();
  work.reject(refusal());
  expect(typesOf(await collect(turn.events()))).toEqual(['turn.queued', 'turn.failed']);
  expect((await turn.outcome()).error).toMatchObject({ code: 'agent_error', uncertain: false });
  const next = await session.send('Again');
  (await agent.prompt.next()).finish();
  expect((await next.outcome()).status).toBe('completed');
});

test.each([
  ['times out', 'timeout', ({ pass }) => pass(30_000)],
  ['throws something unclassified', 'protocol', (_, work) => work.reject(new TypeError('oops'))],
  ['loses the agent, then succeeds', 'crashed', (_, work) => [work.host.lost(crash()), work.resolve()]],
  ['loses the agent, then is rejected', 'crashed', (_, work) => [work.host.lost(crash()), work.reject(refusal())]],
  ['is rejected after output', 'agent_error', (_, work) => [work.say('hm'), work.reject(refusal())]],
])('an admission that %s is uncertain, and retires the session', async (_, code, happen) => {
  const scene = await stage({ manual: ['prompt'] });
  const { session, turn, work } = await scene.running();
  await happen(scene, work);
  const { status, error } = await turn.outcome();
  expect({ status, code: error.code, uncertain: error.uncertain }).toEqual({ status: 'failed', code, uncertain: true });
  expect(session.status.state).toBe('retired');
  await expect(session.send('Again')).rejects.toMatchObject({ code: 'session_retired' });
  await session.close();
  const events = await collect(session.events());
  expect(typesOf(events).slice(-2)).toEqual(['turn.failed', 'session.retired']);
  expect(events.at(-1).data.error.code).toBe(code);
  expect([scene.agent.prompt.all.length, scene.agent.close.all.length]).toEqual([1, 1]);
});

test('an outcome that is there when its deadline fires wins', async () => {
  const { clock, running } = await stage({ manual: ['prompt'] });
  const { session, turn, work } = await running();
  clock.increment(30_000);
  work.resolve();
  await settle();
  work.finish();
  expect((await turn.outcome()).status).toBe('completed');
  expect(session.status.state).toBe('idle');
});

test('a result stands when the agent dies right after it, and the loss is published once', async () => {
  const { session, turn, work } = await (await stage({ manual: ['prompt'] })).running();
  work.finish();
  work.host.lost(crash());
  work.host.lost(crash());
  expect((await turn.outcome()).status).toBe('completed');
  expect(typesOf(await collect(session.events())).slice(-3)).toEqual([
    'turn.started',
    'turn.completed',
    'session.retired',
  ]);
});

test('a turn that loses its agent keeps the text that it had', async () => {
  const { turn, work } = await (await stage()).running();
  work.say('Half a tho');
  work.host.lost(crash());
  const outcome = await turn.outcome();
  expect(outcome).toMatchObject({ status: 'failed', text: 'Half a tho', error: { code: 'crashed', retryable: true } });
  expect(outcome.error).toBeInstanceOf(ReinsError);
  await expect(collect(turn.text())).rejects.toMatchObject({ code: 'crashed' });
});

test('what is said for an ended turn never reaches the next one', async () => {
  const { agent, running } = await stage();
  const { session, turn, work: old } = await running();
  old.finish();
  await turn.outcome();
  const next = await session.send('Next');
  const work = await agent.prompt.next();
  old.say('late');
  old.ask();
  old.finish('stale');
  expect((await agent.reply.next()).reply).toEqual({ type: 'cancel' });
  work.finish('fresh');
  expect((await next.outcome()).text).toBe('fresh');
  expect(typesOf(await collect(next.events()))).toEqual(['turn.queued', 'turn.started', 'turn.completed']);
});

test.each([
  [
    'a failure',
    { status: 'failed', error: new ReinsError('rate_limit', 'Slow down.', { resetsAt: 99 }) },
    { code: 'rate_limit', resetsAt: 99 },
  ],
  ['a stop that nobody asked for', { status: 'aborted' }, { code: 'agent_error' }],
])('%s from the agent fails the turn, and leaves the session usable', async (_, result, error) => {
  const { session, turn, work } = await (await stage()).running();
  work.turn.end(result);
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error });
  expect(session.status.state).toBe('idle');
});

test('an event that is not JSON is dropped with a warning, and harms no commit', async () => {
  const { session, turn, work } = await (await stage()).running();
  work.turn.emit({ type: 'provider.event', data: { name: 'odd' }, raw: { big: 1n } });
  work.finish();
  expect(typesOf(await collect(turn.events())).slice(2)).toEqual(['warning', 'turn.completed']);
  expect(session.status.durability).toBe('durable');
});

test('a request that breaks the machine retires the session, and does not hang the turn', async () => {
  const { agent, running } = await stage();
  const { session, turn, work } = await running();
  work.ask({ kind: 'approval', tool: 'odd', input: 1n, action: { type: 'tool' } });
  expect(await turn.outcome()).toMatchObject({ status: 'failed', error: { code: 'protocol', uncertain: true } });
  expect(typesOf(await collect(session.events())).slice(-3)).toEqual([
    'turn.started',
    'turn.failed',
    'session.retired',
  ]);
  expect(agent.close.all).toHaveLength(1);
});

test("a turn's model and mode last for that turn, and its mode cannot be wider than the session's", async () => {
  const { agent, running } = await stage();
  const { session, turn, work } = await running(
    { permissions: 'allow-edits' },
    { model: 'small', permissions: 'read-only' },
  );
  expect(work.turn).toMatchObject({ prompt: 'Go', model: 'small', permissions: 'read-only' });
  work.finish();
  await turn.outcome();
  await expect(session.send('Go', { permissions: 'allow-all' })).rejects.toMatchObject({ code: 'invalid_options' });
  await session.send('Go');
  expect((await agent.prompt.next()).turn).toMatchObject({ model: undefined, permissions: 'allow-edits' });
});
