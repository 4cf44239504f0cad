import { readFileSync } from 'node:fs';
import { openStore } from 'agent-reins';
import { expect, onTestFinished, test, vi } from 'vitest';
import { failure, scratch } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';
import { sqliteTest } from '../../support/stores.js';
import { nextEvent, restartable } from '../actors/support.js';

const command = (text, output) => ({ tool: 'shell', action: { type: 'command', command: text }, output });
const JOB = { id: 'job', onInterrupted: 'continue', permissions: 'allow-reads' };
const onRequest = ({ action }) => ({ type: action.command === 'make' ? 'defer' : 'approve' });

/** Resolves with the request to run `make`. */
const deferral = (runtime) =>
  new Promise((resolve) =>
    runtime
      .observe()
      .subscribe(({ type, data }) => type === 'request.created' && data.action.command === 'make' && resolve(data)),
  );

/** Leaves a run with its request parked, as a program does that ends while it waits. */
async function leftParked(start, options = JOB) {
  const { runtime, run } = await start([[command('ls', 'a.txt'), MAKE]]);
  const asked = deferral(runtime);
  const left = failure(run('Build', { ...options, onRequest }));
  const request = await asked;
  await Promise.all([runtime.close(), left]);
  return request;
}

test('a handler answers what it can, and defers the rest to the inbox', async () => {
  const { runtime, run, agent } = await restartable()([[command('ls'), MAKE, 'Built.']]);
  const asked = deferral(runtime);
  const result = run('Build', { permissions: 'allow-reads', onRequest });
  const request = await asked;
  expect(await runtime.listRequests()).toEqual([request]);
  expect((await failure(runtime.respond(request.id, { type: 'defer' }))).code).toBe('invalid_response');
  await runtime.respond(request.id, { type: 'deny' });
  expect([(await result).text, agent.replies]).toEqual(['Built.', [{ type: 'approve' }, { type: 'deny' }]]);
});

test('a parked request that is deferred again waits for anyone to answer it', async () => {
  const start = restartable();
  const { id } = await leftParked(start);
  const [program, person] = [await start([[MAKE, 'Built.']]), await start()];
  let result;
  await new Promise((resolve) => {
    result = program.run('Build', { ...JOB, onRequest: (request) => resolve() ?? onRequest(request) });
  });
  await person.runtime.respond(id, { type: 'approve' });
  expect([(await result).text, person.launches]).toEqual(['Built.', []]);
});

test('while its program is down, a response is only recorded, and the program then carries on with its own handler', async () => {
  const start = restartable();
  const { id } = await leftParked(start);
  const person = await start();
  const tries = await Promise.allSettled([1, 2].map(() => person.runtime.respond(id, { type: 'approve' })));
  expect(tries.map(({ reason }) => reason?.code).toSorted()).toEqual(['already_resolved', undefined]);
  expect([person.launches, await person.runtime.listRequests()]).toEqual([[], []]);

  const program = await start([[MAKE, command('ls'), 'Built.']]);
  expect((await program.run('Build', { ...JOB, onRequest })).text).toBe('Built.');
  expect(program.agent.replies).toEqual([{ type: 'approve' }, { type: 'approve' }]);
  expect(program.agent.prompts).toEqual([
    expect.stringMatching(/"ls","state":"finished","result":"a.txt"}\n\nYour.*now approved/s),
  ]);
});

const SECRETS = ['key-of-the-session', 'token-in-a-variable', 'key-that-only-the-host-has'];
const WITH_SECRETS = { ...JOB, auth: { apiKey: SECRETS[0] }, env: { DEPLOY_TOKEN: SECRETS[1] } };

/** The secrets that a store's files have, in rows or in what is left of deleted ones. */
function secretsIn(store) {
  const bytes = Buffer.concat([store, `${store}-wal`].map((file) => readFileSync(file)));
  return SECRETS.filter((secret) => bytes.includes(secret));
}

/** Sets a variable for the sessions that start before the function that it gives is called. */
function onTheHost() {
  vi.stubEnv('HOST_API_KEY', SECRETS[2]);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => vi.unstubAllEnvs();
}

for (const [response, told] of [
  [{ type: 'deny', reason: `Not with ${SECRETS.join(' or ')}.` }, `Not with ${SECRETS.join(' or ')}.`],
  [{ type: 'approve', scope: 'session', rule: `deploy ${SECRETS[1]}` }, 'now approved'],
])
  sqliteTest(`a recorded "${response.type}" is stored without the session's credentials`, async () => {
    const start = restartable();
    const { id } = await leftParked(start, WITH_SECRETS);
    await (await start()).runtime.respond(id, response);
    expect(secretsIn(start.store)).toEqual([]);
    onTheHost();
    const program = await start([[MAKE, 'Built.']]);
    const { text, sessionId } = await program.run('Build', { ...WITH_SECRETS, onRequest: () => ({ type: 'deny' }) });
    expect([text, program.agent.prompts]).toEqual(['Built.', [expect.stringContaining(told)]]);
    expect(secretsIn(start.store)).toEqual([]);
    const rows = await (await program.runtime.viewSession(sessionId)).transcript();
    expect(JSON.stringify(rows.find(({ request }) => request?.id === id).response)).toContain('[redacted]');
  });

const NOT_NOW = { type: 'deny', reason: 'Not now.' };
const withOtherKey = ({ store }) => scripted([], { store, sealKey: 'b'.repeat(64) });

test('text that the program could not unseal is refused, and the request stays open for the right key', async () => {
  const start = restartable();
  const { id } = await leftParked(start);
  const { runtime } = await withOtherKey(start);
  await expect(runtime.respond(id, NOT_NOW)).rejects.toMatchObject({ code: 'seal_key' });
  expect(await runtime.listRequests()).toMatchObject([{ id, status: 'parked' }]);
  await (await start()).runtime.respond(id, NOT_NOW);
  const program = await start(['Left it.']);
  await program.run('Build', JOB);
  expect(program.agent.prompts).toEqual([expect.stringContaining('Not now.')]);
});

test('a response with no text of its own is recorded under any key', async () => {
  const start = restartable();
  const { id } = await leftParked(start);
  await (await withOtherKey(start)).runtime.respond(id, { type: 'deny' });
  expect((await (await start(['Left it.'])).run('Build', JOB)).denied).toHaveLength(1);
});

test('a program that comes back with another key is refused, and the recorded text waits for the right one', async () => {
  const start = restartable();
  const { id, sessionId } = await leftParked(start);
  await (await start()).runtime.respond(id, NOT_NOW);
  const other = await withOtherKey(start);
  await expect(other.runtime.openSession(sessionId)).rejects.toMatchObject({ code: 'seal_key' });
  const program = await start(['Left it.']);
  await program.run('Build', JOB);
  expect([other.launches, program.agent.prompts]).toEqual([[], [expect.stringContaining('Not now.')]]);
});

test('the runtimes that share a store in memory can read what one of them has recorded', async () => {
  const store = await openStore(':memory:');
  onTestFinished(() => store.close());
  const cwd = scratch();
  const start = (script = []) => scripted(script, { store, cwd });
  const { id } = await leftParked(start);
  await (await start()).runtime.respond(id, NOT_NOW);
  const program = await start(['Left it.']);
  await program.run('Build', JOB);
  expect(program.agent.prompts).toEqual([expect.stringContaining('Not now.')]);
});

sqliteTest("a response reaches a session's owner although the two have different keys", async () => {
  const start = restartable();
  const program = await start([[MAKE, 'Built.']]);
  const person = await scripted([], { store: start.store, sealKey: 'b'.repeat(64) });
  const asked = deferral(program.runtime);
  const result = program.run('Build', { ...JOB, onRequest });
  await person.runtime.respond((await asked).id, { type: 'deny', reason: 'Not now.' });
  expect((await result).denied).toMatchObject([{ reason: 'Not now.' }]);
});

sqliteTest("a response reaches another process's agent whole, and leaves no credential in the store", async () => {
  const start = restartable();
  const [program, person] = [await start([[MAKE, 'Built.']]), await start()];
  const asked = deferral(program.runtime);
  const leaveHost = onTheHost();
  const result = program.run('Build', { ...WITH_SECRETS, onRequest });
  await asked;
  leaveHost();
  const response = { type: 'deny', reason: `Not with ${SECRETS.join(' or ')}.` };
  await person.runtime.respond((await asked).id, response);
  await result;
  expect([secretsIn(start.store), program.agent.replies]).toEqual([[], [response]]);
});

test('the request of a run that will not be continued is still taken up by whoever answers', async () => {
  const start = restartable();
  const { id } = await leftParked(start, { id: 'job', permissions: 'allow-reads' });
  const { runtime } = await start([[MAKE, 'Built.']]);
  expect(await (await runtime.respond(id, { type: 'approve' })).turn.text()).toBe('Built.');
});

test('a continued run is told which tool calls had finished and which were under way, within a bound', async () => {
  const start = restartable();
  const underWay = { emit: { type: 'tool.started', data: { toolCallId: 'x', name: 'deploy', input: { to: 'prod' } } } };
  const steps = Array.from({ length: 70 }, (_, n) => command(`step ${n}`, `${n}:${'"\n'.repeat(5000)}:end`));
  const first = await start([[...steps, underWay, 'Waiting.', { hang: true }]]);
  const options = { ...JOB, permissions: 'allow-all' };
  const waiting = nextEvent(first.runtime, 'message.completed');
  const left = failure(first.run('Ship it', options));
  await waiting;
  await Promise.all([first.runtime.close(), left]);

  const { run, agent } = await start(['Shipped.']);
  await run('Ship it', options);
  const [prompt] = agent.prompts;
  const calls = prompt
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line));
  expect([calls.length, prompt.includes('last 60 of your 71'), prompt.endsWith('Ship it')]).toEqual([60, true, true]);
  expect(calls.slice(-2)).toEqual([
    { tool: 'shell', input: 'step 69', state: 'finished', result: expect.stringMatching(/^69:.{490,510}:end$/s) },
    { tool: 'deploy', input: '{"to":"prod"}', state: 'under way' },
  ]);
});
