import { createRuntime } from 'agent-reins';
import { SimulatedClock, scriptedAgent } from 'agent-reins/testing';
import { expect, onTestFinished, test } from 'vitest';
import { collect, firstOf, typesOf } from '../../support/puppet.js';

async function start(script, options) {
  const agent = scriptedAgent(script);
  const clock = new SimulatedClock();
  const runtime = await createRuntime({ adapters: [agent], clock });
  onTestFinished(() => runtime.close());
  const session = await runtime.startSession({ agent: 'scripted', ...options });
  return { agent, clock, runtime, session, outcome: async (prompt = 'Go') => (await session.send(prompt)).outcome() };
}

const make = { tool: 'shell', action: { type: 'command', command: 'make' }, output: 'built' };

test('text, a tool, a question and other events play in order', async () => {
  const usage = { inputTokens: 3, outputTokens: 2, cachedInputTokens: 0 };
  const { agent, session } = await start(
    [
      [
        { text: ['Let me ', 'look.'] },
        make,
        { question: 'Ship?', options: ['Yes'] },
        { emit: { type: 'usage', data: usage } },
        'Done.',
      ],
    ],
    {
      onRequest: ({ kind }) => (kind === 'approval' ? { type: 'approve' } : { type: 'answer', answers: { q: 'Yes' } }),
    },
  );
  const turn = await session.send('Build it');
  expect(typesOf(await collect(turn.events())).join(' ')).toBe(
    'turn.queued turn.started message.delta message.delta message.completed tool.started request.created request.resolved ' +
      'tool.completed request.created request.resolved usage message.delta message.completed turn.completed',
  );
  expect(await turn.outcome()).toMatchObject({ text: 'Done.', usage });
  expect([agent.prompts, agent.replies]).toEqual([
    ['Build it'],
    [{ type: 'approve' }, { type: 'answer', answers: { q: 'Yes' } }],
  ]);
});

test('the permission mode judges its tool calls', async () => {
  const { session } = await start([make], { permissions: 'read-only' });
  const turn = await session.send('Go');
  expect((await firstOf(turn.events(), 'tool.completed')).data).toMatchObject({ isError: true, output: 'Denied.' });
  expect((await turn.outcome()).denied).toMatchObject([{ tool: 'shell' }]);
});

test('a failure leaves the session usable, a crash retires it, and it reopens', async () => {
  const { runtime, session, outcome } = await start([{ fail: 'rate_limit' }, { crash: true }, 'Back.']);
  expect((await outcome()).error).toMatchObject({ code: 'rate_limit', retryable: true, uncertain: false });
  expect((await outcome()).error).toMatchObject({ code: 'crashed', uncertain: true });
  expect(await (await (await runtime.openSession(session.id)).send('Again')).text()).toBe('Back.');
});

test('a hang lasts until the turn timeout, to the millisecond', async () => {
  const { clock, session } = await start([{ hang: true }], { timeouts: { turn: 1000 } });
  const turn = await session.send('Go');
  await clock.advance(999);
  expect(session.status.state).toBe('busy');
  await clock.advance(1);
  expect([session.status.state, (await turn.outcome()).error.code, clock.now()]).toEqual(['idle', 'timeout', 1000]);
});

test('one advance also fires the timers that are set on the way', async () => {
  const { clock, session } = await start([{ hang: 'forever' }], { timeouts: { turn: 1000, cancel: 500 } });
  const turn = await session.send('Go');
  await clock.advance(60_000);
  expect([session.status.state, (await collect(turn.events())).at(-1).at]).toEqual(['retired', 1500]);
});

test('a cancel stops it in a request or a wait, and no later step plays', async () => {
  let go;
  const until = new Promise((resolve) => (go = resolve));
  const { clock, session } = await start([
    [make, 'Never.'],
    [{ until }, 'Never.'],
  ]);
  for (const cue of ['request.created', 'turn.started']) {
    const turn = await session.send('Go');
    await firstOf(turn.events(), cue);
    await turn.cancel();
    expect(await turn.outcome()).toMatchObject({ status: 'cancelled', text: '' });
  }
  go();
  await clock.advance(0);
  await session.close();
  expect(typesOf(await collect(session.events()))).not.toContain('message.delta');
});

test('a function chooses each turn, and a list that has run out fails the turn by name', async () => {
  expect((await (await start((prompt) => prompt.toUpperCase())).outcome('echo')).text).toBe('ECHO');
  expect((await (await start([])).outcome()).error).toMatchObject({
    retryable: false,
    message: /no turn for prompt 1/,
  });
});

test('a mistyped step is refused', () => {
  expect(() => scriptedAgent([['Fine', { txet: 'Oops' }]])).toThrow(/\{"txet":"Oops"\} is not valid/);
});
