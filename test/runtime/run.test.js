import { expect, test } from 'vitest';
import { failure, refusal, settle, stage } from '../support/puppet.js';

test('run is read-only by default, and closes its session before it settles', async () => {
  const { runtime, agent, cwd } = await stage();
  const running = runtime.run('Look', { agent: 'puppet', cwd, id: 'look', sessionId: 's' });
  const work = await agent.prompt.next();
  work.ask();
  expect((await agent.reply.next()).reply).toEqual({ type: 'deny', reason: 'The permission mode is read-only.' });
  await settle();
  work.finish('Fine');
  expect(await running).toMatchObject({
    status: 'completed',
    text: 'Fine',
    sessionId: 's',
    turnId: 'look',
    denied: [{ tool: 'shell' }],
  });
  expect(await runtime.listSessions()).toMatchObject([{ id: 's', state: 'closed', live: false }]);
});

test('without a handler, run denies what would be asked', async () => {
  const { runtime, agent, cwd } = await stage();
  const running = runtime.run('Build', { agent: 'puppet', cwd, permissions: 'allow-edits' });
  const work = await agent.prompt.next();
  work.ask();
  expect((await agent.reply.next()).reply.type).toBe('deny');
  work.finish();
  await running;
});

test('run throws for a failed or a cancelled turn, and still closes', async () => {
  const { runtime, agent, cwd } = await stage();
  const failing = failure(runtime.run('Go', { agent: 'puppet', cwd }));
  (await agent.prompt.next()).turn.end({ status: 'failed', error: refusal() });
  expect((await failing).code).toBe('agent_error');

  const abort = new AbortController();
  const cancelling = failure(runtime.run('Go', { agent: 'puppet', cwd, signal: abort.signal }));
  const work = await agent.prompt.next();
  abort.abort();
  await agent.cancel.next();
  work.turn.end({ status: 'aborted' });
  expect((await cancelling).code).toBe('cancelled');
  expect(agent.close.all).toHaveLength(2);
});

test('run continues the session that it names, repeats nothing, and drops no option', async () => {
  const { runtime, agent, cwd } = await stage();
  const options = { agent: 'puppet', cwd, sessionId: 's', id: 'one', providerOptions: {} };
  const first = runtime.run('Go', options);
  (await agent.prompt.next()).finish('First');
  const result = await first;
  expect(await runtime.run('Go', options)).toEqual(result);

  const second = runtime.run('More', { ...options, id: 'two', model: 'big' });
  (await agent.prompt.next()).finish('Second');
  expect((await second).text).toBe('Second');
  expect(agent.open.all.at(-1)).toMatchObject({
    settings: { model: 'big', permissions: 'read-only' },
    host: { resume: { nativeId: 'native-1' } },
  });
  await expect(runtime.run('Go', { ...options, systemPrompt: 'New' })).rejects.toMatchObject({
    code: 'conflict',
    message: expect.stringContaining('"systemPrompt"'),
  });
});
