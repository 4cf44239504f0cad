import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { newStore, scratch } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';

const JOB = { id: 'job', sessionId: 's', permissions: 'allow-edits', onInterrupted: 'continue' };
const HANG = { hang: true };
const approve = () => ({ type: 'approve' });

/** Makes hosts that share a store and a folder. */
function hosts() {
  const shared = { store: newStore(), cwd: scratch() };
  return (script, more) => scripted(script, { ...shared, ...more });
}

/** A handler that never answers, and what it is first called with. */
function absent() {
  let onRequest;
  const asked = new Promise((resolve) => {
    onRequest = (request, { signal }) => new Promise(() => resolve({ request, signal }));
  });
  return { onRequest, asked };
}

function next(runtime, wanted) {
  return new Promise((resolve) => runtime.observe().subscribe((event) => event.type === wanted && resolve(event)));
}

/** Runs the job until an event, and closes its host there. */
async function stopAt(type, { runtime, run }, options) {
  const reached = next(runtime, type);
  const ended = run('Build', { ...JOB, onRequest: absent().onRequest, ...options }).catch((error) => error);
  const event = await reached;
  await runtime.close();
  expect(await ended).toMatchObject({ code: 'interrupted' });
  return event;
}

/** Hosts on a store in which the job's request is parked. */
async function parked() {
  const host = hosts();
  const { data: request } = await stopAt('request.created', await host([MAKE]));
  return { host, request };
}

test('a repeat takes up an interrupted run only if it says so, however often that is interrupted', async () => {
  const host = hosts();
  const output = { type: 'object' };
  await stopAt('turn.started', await host([HANG]), { output });
  await stopAt('turn.started', await host([HANG]), { output });
  const { run, agent, launches } = await host(['{"built":true}']);
  await expect(run('Build', { ...JOB, output, onInterrupted: undefined })).rejects.toMatchObject({
    code: 'interrupted',
  });
  await expect(run('Test', { ...JOB, output })).rejects.toMatchObject({ code: 'conflict' });

  const result = await run('Build', { ...JOB, output });
  expect(result.output).toEqual({ built: true });
  expect(agent.prompts).toEqual([expect.stringMatching(/interrupted.*\n\nBuild/)]);
  expect(await run('Build', { ...JOB, output })).toEqual(result);
  expect(launches.map(({ host }) => host.resume)).toEqual([expect.anything()]);
});

test('a parked request goes to onRequest again, and its approval holds for one call', async () => {
  const { host, request } = await parked();
  const { run, agent } = await host([[MAKE, MAKE, 'Built.']]);
  const asked = [];
  const onRequest = (given) => ({ type: asked.push(given) === 1 ? 'approve' : 'deny' });
  const result = await run('Build', { ...JOB, onRequest });
  expect(result.text).toBe('Built.');
  expect(asked).toMatchObject([{ ...request, status: 'parked' }, { status: 'pending' }]);
  expect(agent.replies.map(({ type }) => type)).toEqual(['approve', 'deny']);
  expect(await run('Build', { ...JOB, onRequest })).toEqual(result);
});

test('the turn that a response began is taken up too, without its approval', async () => {
  const { host } = await parked();
  await stopAt('turn.started', await host([HANG]), { onRequest: approve });
  const { run } = await host([[MAKE, 'Gave up.']]);
  expect(await run('Build', JOB)).toMatchObject({ text: 'Gave up.', denied: [{ tool: 'shell' }] });
});

test('a request that is parked for its place holds no process while the person is asked', async () => {
  const { run, runtime, clock } = await hosts()([MAKE, 'Other.', [MAKE, 'Built.']], { limits: { processes: 1 } });
  const { onRequest: wait, asked } = absent();
  let other;
  const onRequest = (request, context) => (request.status === 'parked' ? other.then(approve) : wait(request, context));
  const running = run('Build', { ...JOB, onRequest });
  await asked;
  other = run('Other');
  await clock.advance(600_000);
  expect([(await other).text, (await running).text]).toEqual(['Other.', 'Built.']);
  expect(await runtime.listRequests()).toEqual([]);
});

test('a response from another host ends the asking, and the run gives the result', async () => {
  const { host, request } = await parked();
  const { onRequest, asked } = absent();
  const running = (await host([[MAKE, 'Built.']])).run('Build', { ...JOB, onRequest });
  const { signal } = await asked;
  await (await host([])).runtime.respond(request.id, approve());
  expect([(await running).text, signal.aborted]).toEqual(['Built.', true]);
});

test.each(['the handler', 'another host'])('a cancel by %s ends the work for good', async (who) => {
  const { host, request } = await parked();
  const { run, agent } = await host([]);
  const { onRequest, asked } = absent();
  const cancel = { type: 'cancel' };
  const running = run('Build', { ...JOB, onRequest: who === 'the handler' ? () => cancel : onRequest });
  const responding =
    who === 'another host' && asked.then(async () => (await host([])).runtime.respond(request.id, cancel));
  await Promise.all([expect(running).rejects.toMatchObject({ code: 'cancelled' }), responding]);
  await expect(run('Build', JOB)).rejects.toMatchObject({ code: 'cancelled' });
  expect(agent.prompts).toEqual([]);
});

test.each([
  ['cancelled', ({ stop }) => stop.abort()],
  ['timeout', ({ clock }) => clock.advance(1000)],
  ['session_closed', ({ runtime }) => runtime.close()],
])('a wait that ends with %s leaves the request parked', async (code, end) => {
  const { host, request } = await parked();
  const second = await host([]);
  const stop = new AbortController();
  const { onRequest, asked } = absent();
  const options = { ...JOB, onRequest, signal: stop.signal, timeouts: { request: 1000 } };
  const ended = second.run('Build', options).catch((error) => error);
  const { signal } = await asked;
  await end({ ...second, stop });
  expect([(await ended).code, signal.aborted]).toEqual([code, true]);
  expect(await (await host([])).runtime.listRequests()).toEqual([{ ...request, status: 'parked' }]);
});

test('the signal cancels the turn that a response began', async () => {
  const { run, runtime } = await (await parked()).host([HANG]);
  const stop = new AbortController();
  void next(runtime, 'turn.started').then(() => stop.abort());
  const running = run('Build', { ...JOB, onRequest: approve, signal: stop.signal });
  await expect(running).rejects.toMatchObject({ code: 'cancelled' });
});

test('a handler that fails denies a parked request, with a warning', async () => {
  const { run, runtime, agent } = await (await parked()).host(['Without it.']);
  const warning = next(runtime, 'warning');
  await run('Build', { ...JOB, onRequest: () => ({ type: 'perhaps' }) });
  expect(agent.prompts[0]).toContain('It is denied.');
  expect((await warning).data.code).toBe('request_handler');
});

test('work is not taken up once the session has been given other work', async () => {
  const { run, agent } = await (await parked()).host(['Fine.']);
  await run('Forget that', { sessionId: 's' });
  await expect(run('Build', JOB)).rejects.toMatchObject({ code: 'interrupted' });
  expect(agent.prompts).toEqual(['Forget that']);
});

test('the denial of a parked request is in the result', async () => {
  const { run } = await (await parked()).host(['Without it.']);
  expect((await run('Build', JOB)).denied).toMatchObject([MAKE]);
});

test("the turn after a parked request is repaired by the caller's own schema", async () => {
  const host = hosts();
  const output = z.object({ count: z.number() }).refine(({ count }) => count > 0);
  await stopAt('request.created', await host([MAKE]), { output });
  const { run } = await host([[MAKE, '{"count":-1}'], '{"count":1}']);
  expect((await run('Build', { ...JOB, output, onRequest: approve })).output).toEqual({ count: 1 });
});

test("a run's mode holds for its work when another host takes that up in a wider session", async () => {
  const host = hosts();
  await (await host(['Hello.'])).run('Greet', { sessionId: 's', permissions: 'allow-all' });
  const { data: request } = await stopAt('request.created', await host([MAKE]));
  const { runtime, agent } = await host([
    [MAKE, 'Without it.'],
    [MAKE, 'Built.'],
  ]);
  const session = await runtime.openSession('s', { onRequest: () => ({ type: 'deny' }) });
  await (await runtime.respond(request.id, { type: 'deny' })).turn.outcome();
  await (await session.send('Build after all')).outcome();
  expect(agent.replies.map(({ type }) => type)).toEqual(['deny', 'approve']);
});

test('a cancel ends the work for good, though the host closes before the agent has stopped', async () => {
  const host = hosts();
  const first = await host([{ hang: 'forever' }]);
  const stop = new AbortController();
  const started = next(first.runtime, 'turn.started');
  const ended = first.run('Build', { ...JOB, signal: stop.signal }).catch((error) => error);
  await started;
  stop.abort();
  await first.runtime.close();
  expect(await ended).toMatchObject({ code: 'cancelled', uncertain: true });

  const { run, agent } = await host(['Built.']);
  await expect(run('Build', JOB)).rejects.toMatchObject({ code: 'cancelled' });
  expect(agent.prompts).toEqual([]);
});

const spend = (tokens) => ({
  emit: { type: 'usage', data: { inputTokens: tokens, outputTokens: 1, cachedInputTokens: 0, costUsd: tokens / 4 } },
});

test('a continued run has the usage of all its turns, also when it is repeated', async () => {
  const host = hosts();
  await stopAt('usage', await host([[spend(1), HANG]]));
  await stopAt('request.created', await host([[spend(10), MAKE]]));
  const { run } = await host([[spend(100), MAKE, 'Built.']]);
  const total = { inputTokens: 111, outputTokens: 3, cachedInputTokens: 0, costUsd: 27.75 };
  expect((await run('Build', { ...JOB, onRequest: approve })).usage).toEqual(total);
  expect((await run('Build', JOB)).usage).toEqual(total);
});

test.each([
  ['fails', 'overloaded', 11, approve],
  ['is cancelled while parked', 'cancelled', 1, () => ({ type: 'cancel' })],
  ['gives up its wait', 'cancelled', 1, (stop) => new Promise(() => stop.abort())],
])('the error of a run that %s has the usage of all its turns', async (_, code, inputTokens, respond) => {
  const host = hosts();
  await stopAt('request.created', await host([[spend(1), MAKE]]));
  const { run } = await host([[spend(10), { fail: 'overloaded' }]]);
  const stop = new AbortController();
  const running = run('Build', { ...JOB, signal: stop.signal, onRequest: () => respond(stop) });
  await expect(running).rejects.toMatchObject({ code, usage: { inputTokens } });
});

test('a handler that has deferred a parked request is told when somebody else settles it', async () => {
  const { host, request } = await parked();
  const { run, runtime } = await host(['Done.']);
  let signal;
  const onRequest = (_, context) => {
    ({ signal } = context);
    void setImmediate().then(() => runtime.respond(request.id, { type: 'deny' }));
    return { type: 'defer' };
  };
  await run('Build', { ...JOB, onRequest });
  expect(signal.aborted).toBe(true);
});
