import { ReinsError } from 'agent-reins';
import { fromSession, fromTurn, startWorkflow } from 'agent-reins/actors';
import { expect, test } from 'vitest';
import { createActor, toPromise } from 'xstate';
import { failure, newStore, scratch } from '../../support/puppet.js';
import { MAKE } from '../../support/scripted.js';
import { steps } from '../../support/spending.js';
import { childOf, nextEvent, oneStep, requestOf, restartable } from '../actors/support.js';
import { served } from '../http/support.js';

const HOUR = 3_600_000;
const WAIT = { onUsageLimit: 'wait' };
const LIMIT = { fail: new ReinsError('usage_limit', 'The limit is reached.', { resetsAt: HOUR }) };

/** Begins some work, and resolves once a session sleeps. */
async function untilAsleep({ runtime }, begin) {
  const asleep = nextEvent(runtime, 'session.asleep');
  const work = begin();
  await asleep;
  return { work };
}

const lift = ({ clock }) => clock.advance(HOUR + 15_000);
const job = ({ runtime, defaults }, input) =>
  startWorkflow(runtime, oneStep(fromTurn(runtime, defaults), input), { id: 'w' });

test('a workflow waits for a limit across a restart', async () => {
  const [start, input] = [restartable(), { prompt: 'Go', ...WAIT }];
  const first = await start([LIMIT]);
  await untilAsleep(first, () => job(first, input));
  await first.runtime.close();
  const second = await start(['Done.']);
  const { work } = await untilAsleep(second, () => job(second, input));
  await lift(second);
  expect((await toPromise(await work)).output.text).toBe('Done.');
  expect(second.agent.prompts).toEqual([expect.stringMatching(/usage limit.*Go$/s)]);
});

test("a response to a stopped workflow's request is only recorded, and the workflow carries on", async () => {
  const [start, input] = [restartable(), { prompt: 'Build', permissions: 'allow-reads' }];
  const first = await start([MAKE]);
  const { id } = await requestOf(childOf(await job(first, input)));
  await first.runtime.close();
  const person = await start();
  await person.runtime.respond(id, { type: 'approve' });
  const second = await start([[MAKE, 'Built.']]);
  expect((await toPromise(await job(second, input))).output.text).toBe('Built.');
  expect([person.launches, second.agent.replies]).toEqual([[], [{ type: 'approve' }]]);
});

test("a session's actor cancels a turn that waits", async () => {
  const host = await restartable()([LIMIT]);
  const actor = createActor(fromSession(host.runtime, { ...host.defaults, ...WAIT }), { input: {} }).start();
  await untilAsleep(host, () => actor.send({ type: 'send', prompt: 'Go' }));
  const cancelled = nextEvent(host.runtime, 'turn.cancelled');
  actor.send({ type: 'cancel' });
  expect((await cancelled).data.status).toBe('cancelled');
  actor.stop();
});

test('a stored agent makes its sessions wait', async () => {
  const host = await restartable()([LIMIT, 'Done.']);
  await host.runtime.agents.save({ name: 'night', kind: 'scripted', ...WAIT });
  const { work } = await untilAsleep(host, () => host.run('Go', { agent: 'night' }));
  await lift(host);
  expect((await work).text).toBe('Done.');
});

test('over HTTP a turn waits, and its session says so', async () => {
  const host = await served([LIMIT, 'Done.']);
  const { id } = await host.api.start();
  const turn = await host.api.prompt(id, 'Go', WAIT);
  await turn.until('turn.postponed');
  expect((await host.api.get(`/sessions/${id}`)).body.postponed).toEqual({ since: 0, resetsAt: HOUR });
  await lift(host);
  expect((await turn.until('turn.completed')).data.text).toBe('Done.');
});

test("a restarted server takes up its waiting turns, and leaves a program's and those outside its roots", async () => {
  const store = newStore();
  const first = await served(() => LIMIT, { store });
  const { id } = await first.api.start();
  const { turnId, until } = await first.api.prompt(id, 'Go', WAIT);
  await until('turn.postponed');
  for (const options of [
    { id: 'job', onInterrupted: 'continue' },
    { id: 'elsewhere', cwd: scratch() },
  ]) {
    const postponed = nextEvent(first.runtime, 'turn.postponed');
    void failure(first.run('Go', { ...options, ...WAIT }));
    await postponed;
  }
  await first.runtime.close();

  const second = await served(['Done.'], { store, cwd: first.cwd });
  const { work } = await untilAsleep(second, () => second.handler.continueWaiting());
  expect(await work).toEqual([{ id }]);
  await lift(second);
  expect((await second.api.turn(id, turnId).until('turn.completed')).data.text).toBe('Done.');
});

test.each([false, true])('what a turn has spent of its budget outlasts the wait (restart: %s)', async (restarts) => {
  const start = restartable();
  const run = (host) =>
    failure(host.run('Go', { id: 'job', permissions: 'allow-all', budget: { tokens: 350 }, ...WAIT }));
  let host = await start([[...steps(2).slice(0, 4), LIMIT], steps(9)]);
  let { work } = await untilAsleep(host, () => run(host));
  if (restarts) {
    await Promise.all([host.runtime.close(), work]);
    host = await start([steps(9)]);
    ({ work } = await untilAsleep(host, () => run(host)));
  }
  await lift(host);
  expect(await work).toMatchObject({ code: 'budget_exceeded', usage: { outputTokens: 400 } });
  expect(await host.runtime.usage({ by: ['agent'] })).toMatchObject([{ outputTokens: 400 }]);
});

test('a raise that is approved while its program is down lets the work go on, through a limit and a restart', async () => {
  const start = restartable();
  const budget = { id: 'night', tokens: 250, onExceeded: 'ask' };
  const options = { id: 'job', onInterrupted: 'continue', permissions: 'allow-all', budget, ...WAIT };
  const run = (host) => host.run('Ship it', { ...options, onRequest: () => ({ type: 'defer' }) });
  const first = await start([steps(9)]);
  const [asked, left] = [nextEvent(first.runtime, 'request.created'), failure(run(first))];
  const { id, budget: raise } = (await asked).data;
  await Promise.all([first.runtime.close(), left]);
  const person = await start();
  await person.runtime.respond(id, { type: 'approve' });

  const second = await start([LIMIT]);
  const { work: waited } = await untilAsleep(second, () => failure(run(second)));
  await Promise.all([second.runtime.close(), waited]);
  const third = await start(['Shipped.']);
  const { work } = await untilAsleep(third, () => run(third));
  await lift(third);
  expect([(await work).text, person.launches]).toEqual(['Shipped.', []]);
  expect(third.agent.prompts).toEqual([expect.stringContaining('Ship it')]);
  expect((await person.runtime.budgets.get('night')).limit).toEqual(raise.raiseTo);
});
