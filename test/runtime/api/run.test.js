import { expect, test } from 'vitest';
import { failure, refusal, settle, stage } from '../../support/puppet.js';
import { gate, MAKE, scripted } from '../../support/scripted.js';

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
  await expect(runtime.run('Go', { ...options, id: 'three', systemPrompt: 'New' })).rejects.toMatchObject({
    code: 'conflict',
    message: expect.stringContaining('"systemPrompt"'),
  });
});

test('a run that names no mode is read-only, also on a session that has a wider one', async () => {
  const { run } = await scripted(() => MAKE);
  expect((await run('Go', { sessionId: 's', permissions: 'allow-all' })).denied).toEqual([]);
  expect((await run('Go', { sessionId: 's' })).denied).toHaveLength(1);
});

test('an id alone keeps a run from happening twice, and the repeat starts no agent', async () => {
  const { run, launches } = await scripted(['Deployed.']);
  expect(await run('Deploy', { id: 'job' })).toEqual(await run('Deploy', { id: 'job' }));
  await expect(run('Destroy', { id: 'job' })).rejects.toMatchObject({ code: 'conflict' });
  expect(launches).toHaveLength(1);
});

test("a run's error names its session, which only openSession takes out of retirement", async () => {
  const { runtime, run } = await scripted([{ crash: true }, 'Back.']);
  const { sessionId, turnId } = await failure(run('Go'));
  await expect(run('Go', { sessionId })).rejects.toMatchObject({ code: 'session_retired' });
  await expect(run('Go', { sessionId, id: turnId })).rejects.toMatchObject({ code: 'crashed' });
  await (await runtime.openSession(sessionId)).close();
  expect((await run('Go', { sessionId })).text).toBe('Back.');
});

test("a run's mode is not left on a stored session", async () => {
  const { runtime, start, run, launches } = await scripted(['Done.']);
  await (await start({ id: 's' })).close();
  await run('Go', { sessionId: 's', permissions: 'allow-all' });
  await runtime.openSession('s');
  expect(launches.map(({ settings }) => settings.permissions)).toEqual(['allow-reads', 'allow-all', 'allow-reads']);
});

test('queued runs of one session take turns, past one that fails and one that is given up', async () => {
  const held = gate();
  const { agent, run } = await scripted([[held.step, { fail: 'rate_limit' }], 'Third.', 'Fourth.']);
  const queue = (prompt, more) => run(prompt, { sessionId: 's', whenBusy: 'queue', ...more });
  const abort = new AbortController();
  const first = failure(queue('One'));
  const second = failure(queue('Two', { signal: abort.signal }));
  const rest = Promise.all([queue('Three'), queue('Four', { id: 'four' }), queue('Four', { id: 'four' })]);
  abort.abort();
  expect((await second).code).toBe('cancelled');
  held.open();
  expect((await first).code).toBe('rate_limit');
  expect((await rest).map(({ text }) => text)).toEqual(['Third.', 'Fourth.', 'Fourth.']);
  expect(agent.prompts).toEqual(['One', 'Three', 'Four']);
});

test('a run that is not queued does not wait, and one that is ends with its runtime', async () => {
  const { runtime, agent, cwd } = await stage();
  const run = (whenBusy) => failure(runtime.run('Go', { agent: 'puppet', cwd, sessionId: 's', whenBusy }));
  const running = run();
  await agent.prompt.next();
  const waiting = run('queue');
  expect((await run('reject')).code).toBe('session_owned');
  await runtime.close();
  expect([(await running).code, (await waiting).code]).toEqual(['interrupted', 'runtime_closed']);
  expect(agent.prompt.all).toHaveLength(1);
});

test.each([0, Number.POSITIVE_INFINITY])(
  'with a cache of %d turns, ids and requests hold, also after a reopening',
  async (size) => {
    const { runtime, agent, start } = await scripted([[MAKE, 'Made.']]);
    const onRequest = () => ({ type: 'approve' });
    const session = await start({ completedTurnCacheSize: size, eventBufferSize: size || 1, onRequest });
    expect(await (await session.send('Go', { id: 't' })).text()).toBe('Made.');
    const [request] = await runtime.listRequests({ status: 'resolved' });
    await expect(runtime.respond(request.id, { type: 'deny' })).rejects.toMatchObject({ code: 'already_resolved' });
    expect(await (await session.send('Go', { id: 't' })).text()).toBe('Made.');
    await session.close();
    expect(await (await (await runtime.openSession(session.id)).send('Go', { id: 't' })).text()).toBe('Made.');
    expect(agent.prompts).toEqual(['Go']);
  },
);
