import { expect, test } from 'vitest';
import { firstOf, stage } from '../../support/puppet.js';

/** Checks that the agent is told to stop exactly when the last of `ms` passes, and that the turn then fails. */
async function expectExpiry({ agent, pass }, { turn, work, session }, ms, limit) {
  await pass(ms - 1);
  expect(agent.cancel.all).toEqual([]);
  await pass(1);
  expect(agent.cancel.all).toHaveLength(1);
  work.turn.end({ status: 'aborted' });
  const { status, error } = await turn.outcome();
  expect({ status, ...error.toJSON() }).toMatchObject({
    status: 'failed',
    code: 'timeout',
    retryable: true,
    uncertain: true,
  });
  expect(error.message).toContain(`timeouts.${limit}`);
  expect(session.status.state).toBe('idle');
}

test("a turn's deadline stops the agent, and timeoutMs replaces the session's", async () => {
  const scene = await stage();
  await expectExpiry(scene, await scene.running({ timeouts: { turn: 50 } }, { timeoutMs: 1000 }), 1000, 'turn');
});

test('the turn clock is paused until the last request is settled', async () => {
  const scene = await stage();
  const running = await scene.running({ timeouts: { turn: 1000, silence: 900 } });
  await scene.pass(600);
  running.work.ask();
  running.work.ask();
  for (const request of await scene.runtime.listRequests()) {
    await scene.pass(86_400_000);
    await scene.runtime.respond(request.id, { type: 'approve' });
  }
  await expectExpiry(scene, running, 400, 'turn');
});

test('silence counts from the last output', async () => {
  const scene = await stage();
  const running = await scene.running({ timeouts: { silence: 1000 } });
  for (const gap of [700, 200, 999]) {
    await scene.pass(gap);
    running.work.say('.');
  }
  await scene.pass(101);
  await expectExpiry(scene, running, 899, 'silence');
});

test('a running tool is not silence', async () => {
  const scene = await stage();
  const running = await scene.running({ timeouts: { silence: 1000 } });
  running.work.turn.emit({ type: 'tool.started', data: { toolCallId: 't', name: 'shell' } });
  for (let round = 0; round < 5; round++) await scene.pass(1000);
  expect(scene.agent.cancel.all).toEqual([]);
  running.work.turn.emit({
    type: 'tool.completed',
    data: { toolCallId: 't', name: 'shell', output: '', isError: false },
  });
  await scene.pass(1000);
  await scene.pass(0);
  expect(scene.agent.cancel.all).toHaveLength(1);
});

test('a request that nobody answers expires, and the agent is denied and stopped', async () => {
  const scene = await stage();
  const running = await scene.running({ timeouts: { request: 1000 } });
  running.work.ask();
  await expectExpiry(scene, running, 1000, 'request');
  expect((await firstOf(running.turn.events(), 'request.expired')).data.reason).toBe('timeout');
  expect(scene.agent.reply.all.map((call) => call.reply)).toEqual([{ type: 'cancel' }]);
});

test('an agent that ignores the stop after a deadline is ended', async () => {
  const { agent, running, pass } = await stage();
  const { session, turn } = await running({ timeouts: { turn: 1000, cancel: 500 } });
  await pass(1000);
  await pass(500);
  expect((await turn.outcome()).error).toMatchObject({
    code: 'timeout',
    message: expect.stringMatching(/timeouts\.turn.*retired/),
  });
  expect(session.status.state).toBe('retired');
  expect(agent.close.all).toHaveLength(1);
});
