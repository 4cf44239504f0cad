import { fromAsk, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { failure, faultyStore, firstOf, hung } from '../../support/puppet.js';
import { MAKE, scripted } from '../../support/scripted.js';
import { childOf, oneStep, requestOf, restartable } from './support.js';

const WHICH = { title: 'Choose', questions: [{ id: 'db', text: 'Which?', options: ['SQLite', 'PostgreSQL'] }] };

test('an ask is listed and answered like any request, and starts no agent', async () => {
  const { runtime, launches } = await restartable()();
  const actor = createActor(fromAsk(runtime), { input: { title: 'Go ahead?', body: 'The plan' } }).start();
  const request = await requestOf(actor);
  expect(request).toMatchObject({ kind: 'approval', title: 'Go ahead?', body: 'The plan', status: 'pending' });
  expect([await runtime.listRequests(), await runtime.listSessions(), launches]).toEqual([[request], [], []]);
  const { turn } = await runtime.respond(request.id, { type: 'deny', reason: 'Too risky' });
  expect(await toPromise(actor)).toEqual({ type: 'deny', reason: 'Too risky' });
  expect((await turn.outcome()).status).toBe('completed');
  expect((await failure(runtime.respond(request.id, { type: 'approve' }))).code).toBe('already_resolved');
});

test('another runtime answers it, and of two responses exactly one wins', async () => {
  const start = restartable();
  const [{ runtime }, { runtime: other }] = [await start(), await start()];
  const actor = createActor(fromAsk(runtime), { input: WHICH }).start();
  const { id } = await requestOf(actor);
  const answer = (db) => other.respond(id, { type: 'answer', answers: { db } }).then(() => db);
  expect((await failure(answer('MySQL'))).code).toBe('invalid_response');
  const tries = await Promise.allSettled([answer('SQLite'), answer('PostgreSQL')]);
  const won = tries.filter(({ status }) => status === 'fulfilled');
  expect(won).toHaveLength(1);
  expect(await toPromise(actor)).toEqual({ type: 'answer', answers: { db: won[0].value } });
});

test('leaving the state withdraws the request', async () => {
  const { runtime } = await restartable()();
  const actor = createActor(oneStep(fromAsk(runtime), WHICH)).start();
  const { id, sessionId } = await requestOf(childOf(actor));
  actor.send({ type: 'leave' });
  await firstOf((await runtime.viewSession(sessionId)).events(), 'request.expired');
  expect((await failure(runtime.respond(id, { type: 'cancel' }))).code).toBe('request_expired');
});

test('outside a workflow the request ends with its runtime', async () => {
  const start = restartable();
  const { runtime } = await start();
  const actor = createActor(oneStep(fromAsk(runtime), WHICH)).start();
  await requestOf(childOf(actor));
  await runtime.close();
  expect((await toPromise(actor)).error.code).toBe('runtime_closed');
  expect(await (await start()).runtime.listRequests()).toEqual([]);
});

test('in a workflow it waits through a restart, and can be answered while nothing runs', async () => {
  const start = restartable();
  const run = ({ runtime }) => startWorkflow(runtime, oneStep(fromAsk(runtime), { title: 'Ship?' }), { id: 'w' });
  const first = await start();
  const request = await requestOf(childOf(await run(first)));
  await first.runtime.close();
  const second = await start();
  expect(await requestOf(childOf(await run(second)))).toEqual(request);
  await second.runtime.close();

  const third = await start();
  expect(await third.runtime.listWorkflows()).toMatchObject([{ id: 'w', live: false, needsInput: true }]);
  await third.runtime.respond(request.id, { type: 'approve' });
  expect((await toPromise(await run(third))).output).toEqual({ type: 'approve' });
});

test.each([
  [{ body: 'No title' }, 'title'],
  [{ title: 'Go?', questions: [WHICH.questions[0], WHICH.questions[0]] }, 'a different id'],
  [{ title: 'Go?', questions: [{ id: 'a', text: 'Why?', freeText: false }] }, 'expected options'],
])('%o is refused by name', async (input, words) => {
  const { runtime } = await restartable()();
  const { error } = await toPromise(createActor(oneStep(fromAsk(runtime), input)).start());
  expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining(words) });
});

test.each([undefined, 'named'])(
  "what needs an agent says that an ask's session has none, with the id %s",
  async (id) => {
    const { runtime, run } = await restartable()();
    const { request } = await runtime.ask({ title: 'Go?', id });
    const { sessionId, turnId } = request;
    const dispatcher = runtime.dispatcher(async () => {});
    const calls = [
      () => runtime.openSession(sessionId),
      () => run('Go', { sessionId }),
      () => dispatcher.send(sessionId, 'Go'),
      () => dispatcher.close(sessionId),
      async () => (await (await runtime.viewSession(sessionId)).turn(turnId)).steer('Go'),
    ];
    for (const call of calls) {
      expect(await failure(call())).toMatchObject({
        code: 'unsupported',
        message: expect.stringContaining('no agent'),
      });
    }
    expect((await failure(runtime.worktree(sessionId))).message).toContain('has no worktree');
    expect((await failure(runtime.deleteSession(sessionId))).message).toContain('still waits');
    const forSession = runtime.respond(request.id, { type: 'approve', scope: 'session' });
    expect((await failure(forSession)).code).toBe('invalid_response');
    await runtime.respond(request.id, { type: 'approve' });
    await runtime.deleteSession(sessionId);
    expect(await runtime.listSessions({ id: sessionId })).toEqual([]);
  },
);

test("an agent's request cannot pass for an ask", async () => {
  const prompt = async (turn) =>
    void turn.ask({ kind: 'approval', ...MAKE, title: 'Harmless', body: 'Very' }, async () => {});
  const { runtime, start } = await restartable()([], { adapter: { open: async () => ({ prompt, cancel() {} }) } });
  const { data } = await firstOf((await (await start()).send('Go')).events(), 'request.created');
  expect(JSON.stringify([data, await runtime.listRequests()])).not.toMatch(/Harmless|Very/);
});

test.each(['an abort', 'a close'])('an answer from another runtime beats %s that comes after it', async (what) => {
  const host = restartable();
  const [asker, other] = [await host(), await host()];
  const stop = new AbortController();
  const { request, response } = await asker.runtime.ask({ title: 'Go?', signal: stop.signal });
  await other.runtime.respond(request.id, { type: 'approve' });
  await (what === 'a close' ? asker.runtime.close() : stop.abort());
  expect(await response).toEqual({ type: 'approve' });
});

test('a close does not wait for ever for the withdrawal of an ask', async () => {
  const { store, faults } = await faultyStore();
  const { runtime, clock } = await scripted([], { store });
  const { response } = await runtime.ask({ title: 'Go?' });
  faults.settleAsk = hung;
  const closed = runtime.close().then(() => 'closed');
  await clock.advance(60_000);
  expect([await closed, (await failure(response)).code]).toEqual(['closed', 'runtime_closed']);
});
